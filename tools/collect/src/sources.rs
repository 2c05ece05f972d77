// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a profile calls each source, in its books and in its sample files.

use crate::{config::Config, machine};
use oprofile_events::{CounterEvent, Encoding};
use oprofile_record::{CpuReport, Source};
use oprofile_store::{Books, CounterUsage, CpuStats, Event, Header, SourceStats};

/// The books of a source, with nothing in them yet.
pub fn empty_stats(config: &Config, source: Source) -> SourceStats {
    let plain = |event: &str, interval, units_per_us| SourceStats {
        event: event.into(),
        interval,
        units_per_us,
        ..SourceStats::default()
    };
    match source {
        Source::Timer { nanoseconds } | Source::StackTimer { nanoseconds } => {
            plain(Event::TIMER, nanoseconds, 1000)
        }
        Source::Hardware {
            cycles,
            cycles_per_us,
        } => plain(Event::HARDWARE, cycles, cycles_per_us),
        Source::Counter(counter) => {
            let encoding = Encoding {
                kind: counter.kind,
                config: counter.config,
                config1: 0,
            };
            let named = config.counter_events.get(&counter).cloned();
            let event = named.unwrap_or_else(|| CounterEvent::unnamed(encoding));
            SourceStats {
                group: (counter.group > 0).then_some(counter.group.into()),
                unit_mask: event.unit_mask,
                description: event.description,
                ..plain(&event.name, counter.count, 0)
            }
        }
    }
}

/// The figures that `books` have for one source on one CPU.
pub fn cpu_stats<'a>(
    books: &'a mut Books,
    config: &Config,
    source: Source,
    cpu: u64,
) -> &'a mut CpuStats {
    books
        .source_like(&empty_stats(config, source))
        .cpus
        .entry(cpu)
        .or_default()
}

/// Adds a back end's report to `books`.
pub fn add_report(books: &mut Books, config: &Config, report: &CpuReport) {
    let mut later = CpuStats {
        core: config
            .recorded
            .is_none()
            .then(|| machine::core_of(report.cpu))
            .flatten(),
        sampled_ns: report.sampled_ns,
        stolen_ns: report.stolen_ns,
        waited_ns: report.waited_ns,
        unwatched_ns: report.unwatched_ns,
        usage: CounterUsage {
            events: report.events,
            running_ns: report.running_ns,
            enabled_ns: report.enabled_ns,
            turns: report.turns,
            in_nmi: report.samples_in_nmi,
        },
        ..CpuStats::default()
    };
    for (cause, count) in &report.counts {
        later.count(cause, *count);
    }
    report.gap.into_iter().for_each(|gap| later.note_gap(gap));
    let stats = books.source_like(&empty_stats(config, report.source));
    if report.sampled_ns > 0 {
        stats.cover(Some(report.time_ns.start), Some(report.time_ns.end));
    }
    stats.cpus.entry(report.cpu).or_default().add(&later);
}

/// What a sample file's header says of its source.
pub fn header(source: Source, event: &Event) -> Header {
    let (cpu_type, code, mhz) = match source {
        Source::Timer { .. } | Source::StackTimer { .. } => (Header::CPU_TIMER, 0, 0),
        Source::Hardware { cycles_per_us, .. } => (Header::CPU_IBM_Z, 0, cycles_per_us),
        // Under any other type, OProfile's own reports refuse an event that they do not know.
        Source::Counter(counter) => (Header::CPU_TIMER, counter.config as u32, 0),
    };
    Header {
        cpu_type,
        event: code,
        unit_mask: event.unit_mask as u32,
        count: event.count.try_into().unwrap_or(u32::MAX),
        mhz: mhz as f64,
        ..Header::default()
    }
}
