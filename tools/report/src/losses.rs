// SPDX-License-Identifier: MIT OR Apache-2.0

//! Warnings about samples that a profile lacks.

use crate::{gaps, text::printable};
use oprofile_store::{Event, Keeper, Manifest, Page, Profile, SessionDir};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// Each statistic that counts a loss, with the words that follow its number in a warning.
const CAUSES: [(&str, &str); 11] = [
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
        "samples were lost because there were too many files at once",
    ),
    ("sample_invalid_eip", "samples were invalid"),
    ("sample_guest", "samples of virtual machines are not shown"),
    (
        "sampling_gaps",
        "gaps of unknown size interrupted sampling",
    ),
    (
        "counter_throttled",
        "times the kernel throttled a counter, which misses events; raise its count, or kernel.perf_event_max_sample_rate",
    ),
    (
        "counter_unavailable",
        "times an event found no free counter, because others had pinned theirs",
    ),
    (
        Page::UNWRITTEN,
        "samples could not be stored; oprofiled.log says why",
    ),
];

/// The statistics of losses that affect only a call graph, each with the words of its warning.
const CALL_GRAPH_CAUSES: [(&str, &str); 3] = [
    (
        Page::CUT_SHORT,
        "stacks were cut short by the depth, the size of the copy or code without .eh_frame",
    ),
    (
        "bt_lost_no_mapping",
        "call chains were cut short at an address that lies in no mapping",
    ),
    (
        "backtrace_aborted",
        "call chains were lost to a full buffer or a stack that could not be read",
    ),
];

pub(crate) fn warn(profile: &Profile, manifest: Option<&Manifest>, is_call_graph: bool) {
    // Prefer the books, which cover the whole profile. The statistics files cover only the last
    // start.
    let stats = match manifest.map(|manifest| manifest.books.total().counts) {
        Some(counts) => counts
            .into_iter()
            .map(|(name, count)| (name.into(), count))
            .collect(),
        None => profile.stats(),
    };
    for (name, value) in &stats {
        log::debug!(target: "stats", "{name:?} is {value}");
    }
    let call_graph_causes = CALL_GRAPH_CAUSES.iter().filter(|_| is_call_graph);
    for (name, text) in CAUSES.iter().chain(call_graph_causes) {
        let of_all_cpus = stats.get(Path::new(name)).copied();
        let total = of_all_cpus.unwrap_or_else(|| sum(&stats, |path| path.ends_with(name)));
        if total > 0 {
            log::warn!("{total} {text}");
        }
    }

    manifest.into_iter().for_each(warn_of_gaps_and_fallback);
    let session = profile.session();
    let is_current = |session: &SessionDir| session.current().path() == profile.path();
    if session.is_some_and(|session| is_current(&session) && session.keeper() == Keeper::Dead) {
        log::warn!("{}", gaps::DAEMON_IS_DEAD);
    }

    let is_operfs = |path: &Path| path.to_string_lossy().starts_with("lost_");
    if let total @ 1.. = sum(&stats, is_operfs) {
        log::warn!("{total} samples were lost by operf; operf.log says why");
    }
    if profile.stats_directory().join("throttled").is_dir() {
        log::warn!("the kernel throttled sampling; give operf a larger count");
    }
}

fn warn_of_gaps_and_fallback(Manifest { books, machine, .. }: &Manifest) {
    for gap in gaps::of_books(books) {
        log::warn!("{gap}");
    }
    let has_timer = books.0.iter().any(|account| account.event == Event::TIMER);
    if has_timer && !machine.obstacle.is_empty() {
        let obstacle = printable(machine.obstacle.as_bytes());
        log::warn!("the timer stood in for the hardware: {obstacle}");
    }
}

fn sum(stats: &BTreeMap<PathBuf, u64>, is_wanted: impl Fn(&Path) -> bool) -> u64 {
    let wanted = stats.iter().filter(|(path, _)| is_wanted(path));
    wanted.fold(0, |sum, (_, &value)| sum.saturating_add(value))
}
