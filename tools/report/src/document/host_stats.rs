// SPDX-License-Identifier: MIT OR Apache-2.0

//! What became of each host's samples, in the form that a document has.

use super::{events::title, CpuFigures, HostStats};
use crate::{gaps, text::printable};
use oprofile_record::SampleClass;
use oprofile_store::{Books, CpuStats, Machine, SourceStats};

/// The statistics of one event on one host.
pub(super) fn host_stats(machine: &Machine, account: &SourceStats) -> HostStats {
    let cpu = |(&cpu, page): (&u64, &CpuStats)| {
        let causes = |class| {
            let counts = page
                .counts
                .iter()
                .filter(|(name, _)| SampleClass::of(name) == class);
            counts
                .map(|(name, count)| (printable(name.as_bytes()), *count))
                .collect()
        };
        CpuFigures {
            cpu,
            seconds: page.sampled_ns as f64 / 1e9,
            taken: page.taken(),
            recorded: page.total(SampleClass::Recorded),
            idle: page.total(SampleClass::Idle),
            unsampled: account.unsampled_waits(page),
            filtered: page.total(SampleClass::Filtered),
            lost: page.total(SampleClass::Lost),
            losses: causes(SampleClass::Lost),
            incidents: causes(SampleClass::Incident),
        }
    };
    HostStats {
        host: printable(machine.host.as_bytes()),
        machine: printable(machine.model.as_bytes()),
        kernel: printable(machine.kernel.as_bytes()),
        event: title(&account.as_event()),
        begin_ms: account.begin_ns.map(|ns| ns / 1_000_000),
        end_ms: account.end_ns.map(|ns| ns / 1_000_000),
        cpus: account.cpus.iter().map(cpu).collect(),
        gaps: gaps::of_books(&Books(vec![account.clone()])),
    }
}
