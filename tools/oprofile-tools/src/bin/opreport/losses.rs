// SPDX-License-Identifier: MIT OR Apache-2.0

//! Warnings about samples that a profile lacks.

use oprofile_store::Profile;
use std::{collections::BTreeMap, path::PathBuf};

/// Each statistic, with the words that follow its number.
const CAUSES: [(&str, &str); 9] = [
    (
        "sample_lost_overflow",
        "samples were lost to a full CPU buffer; raise hw_sdbt_blocks or cpu_buffer_size",
    ),
    (
        "event_lost_overflow",
        "samples were lost to a full event buffer; raise buffer_size",
    ),
    (
        "sample_lost_no_mm",
        "samples were lost because their address space is not known",
    ),
    (
        "sample_lost_no_mapping",
        "samples were lost because they lie in no mapping",
    ),
    (
        "sample_lost_no_cookie",
        "samples were lost because there were too many files; restart the daemon",
    ),
    ("sample_invalid_eip", "samples were invalid"),
    ("sample_guest", "samples of virtual machines are not shown"),
    (
        "sampling_gaps",
        "gaps of unknown size interrupted sampling; the kernel log says why",
    ),
    (
        Profile::UNWRITTEN,
        "samples could not be stored; oprofiled.log says why",
    ),
];

pub fn warnings(stats: &BTreeMap<PathBuf, u64>) -> impl Iterator<Item = String> + '_ {
    CAUSES.iter().filter_map(|(name, text)| {
        let per_cpu = || {
            stats
                .iter()
                .filter(|(path, _)| path.ends_with(name))
                .fold(0u64, |sum, (_, value)| sum.saturating_add(*value))
        };
        let total = stats
            .get(&PathBuf::from(name))
            .copied()
            .unwrap_or_else(per_cpu);
        (total > 0).then(|| format!("{total} {text}"))
    })
}
