// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where events are counted: in tasks, or on CPUs.

use anyhow::{ensure, Context, Result};
use procfs::process::Process;
use std::{fs, ops::RangeInclusive};

/// What one counter watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CountTarget {
    /// Each program that this process goes on to run.
    Children,
    /// Whatever runs on the CPU with this number.
    Cpu(i32),
    /// The thread with this id.
    Thread(i32),
}

impl CountTarget {
    /// The threads that a process has now.
    pub fn threads_of(pid: i32) -> Result<Vec<Self>> {
        let threads = Process::new(pid).and_then(|process| process.tasks());
        let threads = threads.with_context(|| format!("there is no process {pid}"))?;
        Ok(threads
            .flatten()
            .map(|thread| Self::Thread(thread.tid))
            .collect())
    }

    /// The `wanted` CPUs, which must be online. An empty list stands for all that are online.
    pub fn cpus(wanted: &[RangeInclusive<i32>]) -> Result<Vec<Self>> {
        let list =
            fs::read_to_string("/sys/devices/system/cpu/online").context("cannot list the CPUs")?;
        let online = list
            .split(',')
            .map(parse_cpus)
            .collect::<Result<Vec<_>>>()?;
        let wanted = if wanted.is_empty() { &online } else { wanted };
        let target = |cpu| {
            let is_online = online.iter().any(|range| range.contains(&cpu));
            ensure!(
                is_online,
                "CPU {cpu} is not online; these are: {}",
                list.trim()
            );
            Ok(Self::Cpu(cpu))
        };
        wanted.iter().cloned().flatten().map(target).collect()
    }
}

/// Reads one CPU's number, or a range such as `2-5`.
pub fn parse_cpus(text: &str) -> Result<RangeInclusive<i32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let number = |text: &str| text.trim().parse::<u16>().ok().map(i32::from);
    let range = number(first)
        .zip(number(last))
        .map(|(first, last)| first..=last);
    range
        .filter(|range| !range.is_empty())
        .context("give numbers and ranges, such as 0,2-5")
}
