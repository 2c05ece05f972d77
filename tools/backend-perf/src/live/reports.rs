// SPDX-License-Identifier: MIT OR Apache-2.0

//! What has happened on a CPU beside its samples.

use super::{
    clock,
    cpu_events::CpuEvents,
    setup::{Scope, Setup},
};
use foldhash::HashMap;
use oprofile_events::perf::Reading;
use oprofile_record::{Cause, CpuReport, Gap, GapCause, Source};
use std::fs;

/// The nanoseconds for which a CPU has waited, and for which the hypervisor has run others.
#[derive(Clone, Copy, Default)]
pub struct CpuTime {
    waited: u64,
    stolen: u64,
}

/// The times of each online CPU. The `procfs` crate drops the CPUs' numbers.
pub fn cpu_times() -> HashMap<u32, CpuTime> {
    let tick_ns = 1_000_000_000 / procfs::ticks_per_second();
    let parse = |line: &str| {
        let (cpu, ticks) = line.strip_prefix("cpu")?.split_once(' ')?;
        let ticks = Vec::from_iter(ticks.split(' ').map_while(|word| word.parse::<u64>().ok()));
        let [_, _, _, idle, in_io, _, _, stolen, ..] = ticks[..] else {
            return None;
        };
        Some((
            cpu.parse().ok()?,
            CpuTime {
                waited: (idle + in_io) * tick_ns,
                stolen: stolen * tick_ns,
            },
        ))
    };
    fs::read_to_string("/proc/stat")
        .unwrap_or_default()
        .lines()
        .filter_map(parse)
        .collect()
}

/// How things stood on one CPU at its last report.
pub struct LastReport {
    time: u64,
    cpu_time: CpuTime,
    tracker: Reading,
    samplers: Vec<Reading>,
}

impl LastReport {
    pub fn new(setup: &Setup, cpu_time: CpuTime) -> Self {
        let samplers = vec![Reading::default(); setup.events.len()];
        Self {
            time: clock::now(),
            cpu_time,
            tracker: Reading::default(),
            samplers,
        }
    }

    /// Leaves out the time in which only the tracker has been on.
    pub fn pass_over(&mut self, events: &CpuEvents) {
        self.tracker = events.tracker.read().unwrap_or_default();
    }

    /// Reports the time up to `now` for each event, without the converter's counts.
    pub fn advance(
        &mut self,
        setup: &Setup,
        cpu: u32,
        events: &CpuEvents,
        cpu_time: Option<CpuTime>,
        now: u64,
    ) -> Vec<CpuReport> {
        let (sampled_ns, cpu_time) = (
            now.saturating_sub(self.time),
            cpu_time.unwrap_or(self.cpu_time),
        );
        let tracker = events.tracker.read().unwrap_or(self.tracker);
        // The tracker needs no counter, so it runs whenever a followed task does on this CPU.
        let watched_ns = tracker.since(&self.tracker).running_ns;
        let mut reports = Vec::new();
        for ((event, sampler), last) in setup
            .events
            .iter()
            .zip(&events.samplers)
            .zip(&mut self.samplers)
        {
            let mut report = CpuReport::new(event.source, cpu.into());
            (report.time_ns, report.sampled_ns) =
                (clock::to_real(self.time)..clock::to_real(now), sampled_ns);
            if setup.scope == Scope::Machine {
                report.waited_ns = cpu_time
                    .waited
                    .saturating_sub(self.cpu_time.waited)
                    .min(sampled_ns);
                report.stolen_ns = cpu_time
                    .stolen
                    .saturating_sub(self.cpu_time.stolen)
                    .min(sampled_ns);
            } else {
                report.unwatched_ns = sampled_ns.saturating_sub(watched_ns);
            }
            let reading = sampler.read().unwrap_or(*last);
            let more = reading.since(last);
            *last = reading;
            match event.source {
                Source::Counter(_) => {
                    (report.events, report.running_ns, report.enabled_ns) =
                        (more.events, more.running_ns, watched_ns);
                }
                // Up to a millisecond passes between the switching on of the two.
                Source::Hardware { .. } if more.running_ns + 1_000_000 < watched_ns / 10 * 9 => {
                    report.counts.push((Cause::GAPS, 1));
                    report.gap = Some(Gap {
                        cause: GapCause::TAKEN_OVER,
                        time_ns: report.time_ns.end,
                    });
                }
                _ => {}
            }
            reports.push(report);
        }
        (self.time, self.cpu_time, self.tracker) = (now, cpu_time, tracker);
        reports
    }
}
