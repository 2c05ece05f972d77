// SPDX-License-Identifier: MIT OR Apache-2.0

//! The module's own counts since the last start, in the directory `stats`.

use crate::{files, reports::gap_of};
use anyhow::Result;
use oprofile_record::Gap;
use std::{fs, path::PathBuf};

/// The name of the count of all samples that a CPU has taken, up to the last drain.
pub const TAKEN: &str = "sample_received";

/// The directory of the statistics. A profile keeps a copy of it for OProfile's own reports.
pub fn directory() -> PathBuf {
    files::path("stats")
}

/// The CPUs that have statistics, in rising order.
pub fn cpus() -> Vec<u64> {
    let entries = fs::read_dir(directory()).into_iter().flatten().flatten();
    let number = |entry: fs::DirEntry| {
        entry
            .file_name()
            .to_str()?
            .strip_prefix("cpu")?
            .parse()
            .ok()
    };
    let mut cpus: Vec<u64> = entries.filter_map(number).collect();
    cpus.sort_unstable();
    cpus
}

/// One CPU's count with this name, or `None` if the module keeps no such count.
pub fn of_cpu(cpu: u64, name: &str) -> Option<u64> {
    files::read(&format!("stats/cpu{cpu}/{name}")).ok()
}

/// The sum of a count over all CPUs.
pub fn total(name: &str) -> u64 {
    let counts = cpus().into_iter().filter_map(|cpu| of_cpu(cpu, name));
    counts.fold(0, u64::saturating_add)
}

/// The interval of the last start. Its knob may already hold that of the next.
pub fn interval() -> Result<u64> {
    files::read("stats/interval")
}

/// The last gap of each CPU that has had one.
pub fn gaps() -> Vec<(u64, Gap)> {
    let last = |cpu| {
        Some((
            cpu,
            gap_of(of_cpu(cpu, "gap_cause")?, of_cpu(cpu, "gap_time")?)?,
        ))
    };
    cpus().into_iter().filter_map(last).collect()
}
