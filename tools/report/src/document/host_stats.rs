// SPDX-License-Identifier: MIT OR Apache-2.0

//! What became of each host's samples, in the form that a document has.

use super::{events::title, CpuFigures, HostStats};
use crate::{gaps, text::printable};
use oprofile_record::SampleClass;
use oprofile_store::{Books, CpuStats, Machine, SourceStats};

/// The statistics of one event on one host.
pub(super) fn host_stats(machine: &Machine, source_stats: &SourceStats) -> HostStats {
    let cpu = |(&cpu, cpu_stats): (&u64, &CpuStats)| {
        let causes = |class| {
            let counts = cpu_stats
                .counts
                .iter()
                .filter(|(name, _)| SampleClass::of(name) == class);
            counts
                .map(|(name, count)| (printable(name.as_bytes()), *count))
                .collect()
        };
        CpuFigures {
            cpu,
            seconds: cpu_stats.sampled_ns as f64 / 1e9,
            taken: cpu_stats.taken(),
            recorded: cpu_stats.total(SampleClass::Recorded),
            idle: cpu_stats.total(SampleClass::Idle),
            unsampled: source_stats.unsampled_waits(cpu_stats),
            filtered: cpu_stats.total(SampleClass::Filtered),
            lost: cpu_stats.total(SampleClass::Lost),
            losses: causes(SampleClass::Lost),
            incidents: causes(SampleClass::Incident),
        }
    };
    HostStats {
        host: printable(machine.host.as_bytes()),
        machine: printable(machine.model.as_bytes()),
        kernel: printable(machine.kernel.as_bytes()),
        event: title(&source_stats.as_event()),
        interval: source_stats.interval,
        backend: printable(machine.backend.as_bytes()),
        obstacle: printable(machine.obstacle.as_bytes()),
        uncounted: Some(source_stats.total().usage)
            .filter(|usage| usage.enabled_ns > 0)
            .map_or(0.0, |usage| 1.0 - usage.share()),
        stacks: source_stats.stacks.map(|[taken, _]| taken),
        begin_ms: source_stats.begin_ns.map(|ns| ns / 1_000_000),
        end_ms: source_stats.end_ns.map(|ns| ns / 1_000_000),
        cpus: source_stats.cpus.iter().map(cpu).collect(),
        gaps: gaps::of_books(&Books(vec![source_stats.clone()])),
    }
}
