// SPDX-License-Identifier: MIT OR Apache-2.0

//! The heading of a report: on which CPU the profile was taken, and with which events.

use super::numbers::rounded;
use crate::counter_usage;
use oprofile_report::{text::printable, Arrangement, Axis, Column};
use oprofile_store::{Event, Header, SourceStats, Version};

/// The event number that OProfile's daemon gives the timer on an IBM Z.
const TIMER_AS_EVENT: u32 = u32::MAX;

/// A kind of CPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuType {
    /// The CPU's name in a text report.
    pub description: String,
    /// The CPU's name in XML, as in oprofilefs' `cpu_type`.
    pub name: String,
}

impl CpuType {
    /// The CPU that `header` names. The two versions of the format number them differently.
    pub fn of(header: &Header) -> Self {
        use Version::{V0x12, V0x13};
        let (description, name) = match (header.version, header.cpu_type) {
            (_, Header::CPU_TIMER) => ("CPU with timer interrupt", "timer"),
            (V0x12, 73) | (V0x13, 61) => ("IBM System z10", "s390/z10"),
            (V0x12, 74) | (V0x13, 62) => ("IBM zEnterprise z196", "s390/z196"),
            // Only our daemon records the speed, and it uses this one CPU type for every machine.
            (V0x12, Header::CPU_IBM_Z) if header.mhz > 0.0 => {
                ("IBM zEnterprise EC12 or later", "s390/zEC12")
            }
            (V0x12, Header::CPU_IBM_Z) | (V0x13, 68) => ("IBM zEnterprise EC12", "s390/zEC12"),
            (V0x13, 83) => ("IBM z13", "s390/z13"),
            (_, number) => {
                return Self {
                    description: format!("OProfile CPU type {number}"),
                    name: format!("unknown/type{number}"),
                }
            }
        };
        Self {
            description: description.into(),
            name: name.into(),
        }
    }
}

/// Whether a column's samples are the timer's, and are not described as those of an event.
pub fn is_timer(column: &Column, header: &Header) -> bool {
    header.cpu_type == Header::CPU_TIMER
        && [Event::TIMER, Event::HARDWARE].contains(&&*column.event)
        || column.event == Event::TIMER && (header.event != TIMER_AS_EVENT || column.count == "0")
}

/// The lines above a table: the CPU, and then what each column counts.
pub fn lines(arrangement: &Arrangement, axis: Axis) -> Vec<String> {
    let header = arrangement.header(0);
    let selection = &arrangement.selection;
    let all_sources = &selection.counters.0;
    let event_line = |column, header: &Header| event_line(column, header, all_sources);
    let mut cpu = match (&all_sources[..], &*selection.processor) {
        ([], _) => format!("CPU: {}", CpuType::of(&header).description),
        (_, "") => "CPU: CPU with performance counters".into(),
        (_, processor) => format!("CPU: {}", printable(processor.as_bytes())),
    };
    if header.mhz > 0.0 {
        cpu += &format!(", speed {} MHz (estimated)", rounded(header.mhz));
    }

    let mut lines = vec![cpu];
    if axis != Axis::Event {
        lines.push(event_line(&arrangement.columns[0], &header));
    }
    let columns = arrangement.columns.iter().enumerate();
    lines.extend(columns.map(|(index, column)| match axis {
        Axis::Event => event_line(column, &arrangement.header(index)),
        Axis::Tgid => format!("Processes with a thread group ID of {}", column.tgid),
        Axis::Tid => format!("Processes with a thread ID of {}", column.tid),
        Axis::Cpu => format!("Samples on CPU {}", column.cpu),
    }));
    // Only the modules know in which kind of interrupt a sample has come.
    let is_of_modules = selection
        .machines
        .values()
        .all(|(machine, _)| machine.backend.is_empty());
    lines.extend(counter_usage::lines(all_sources, is_of_modules));
    lines
}

/// The short name of a column.
pub fn label(column: &Column, axis: Axis) -> String {
    match axis {
        Axis::Event => format!("{}:{}", column.title(), column.count),
        Axis::Tgid => format!("tgid:{}", column.tgid),
        Axis::Tid => format!("tid:{}", column.tid),
        Axis::Cpu => format!("cpu:{}", column.cpu),
    }
}

fn event_line(column: &Column, header: &Header, all_sources: &[SourceStats]) -> String {
    let count = &column.count;
    if is_timer(column, header) {
        let rate = count.parse().ok().map(|interval: f64| 1e9 / interval);
        let rate = rate.filter(|hertz| hertz.is_finite());
        let rate = rate.map(|hertz| format!(", every {count} ns ({hertz:.0} Hz)"));
        return format!(
            "Profiling through timer interrupt{}",
            rate.unwrap_or_default()
        );
    }

    let description = match column.event.as_str() {
        Event::HARDWARE => "Sampling using Basic Mode Hardware Sampling".into(),
        Event::TIMER => "Timer based sampling".into(),
        name => match all_sources
            .iter()
            .find(|source_stats| source_stats.event == name)
        {
            Some(source_stats) => printable(source_stats.description.as_bytes()),
            None => format!("event {:#04x}", header.event),
        },
    };
    let mask = header.unit_mask;
    let group = column
        .group
        .map(|group| format!(" in group {group}"))
        .unwrap_or_default();
    format!(
        "Counted {} events ({description}) with a unit mask of {mask:#04x} ({}) count {count}{group}",
        printable(column.event.as_bytes()),
        if mask == 0 {
            "No unit mask"
        } else {
            "multiple flags"
        },
    )
}
