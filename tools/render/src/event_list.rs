// SPDX-License-Identifier: MIT OR Apache-2.0

//! ophelp's lists of CPU types and events, as text.

use oprofile_events::{oprofile_cpus, Catalogue};
use oprofile_store::Event;

/// Descriptions are wrapped before this column.
const WIDTH: usize = 72;

pub(crate) const FACILITY: &str = "IBM System z CPU Measurement Facility";

/// One of the two events that an IBM Z can sample.
pub(crate) struct SamplingSource {
    pub name: &'static str,
    pub description: &'static str,
    pub least_count: u64,
}

pub(crate) fn sampling_sources(least_interval: u64) -> [SamplingSource; 2] {
    [
        SamplingSource {
            name: Event::HARDWARE,
            description: "Sampling using Basic Mode Hardware Sampling",
            least_count: least_interval,
        },
        SamplingSource {
            name: Event::TIMER,
            description: "Timer based sampling",
            least_count: 0,
        },
    ]
}

/// A line for each value that `--cpu-type` takes.
pub fn cpu_types() -> String {
    let line = |name: &str, description: &str| format!("{name:<24} {description}\n");
    let sampling = oprofile_cpus::all().map(|(name, description)| line(name, description));
    let counting = Catalogue::processors().into_iter();
    sampling
        .chain(counting.map(|cpu| line(&cpu.name, &cpu.description)))
        .collect()
}

/// The events that the IBM Z called `machine` can sample, at `least_interval` cycles or more.
pub fn sampling_events(machine: &str, least_interval: u64) -> String {
    let mut text =
        format!("oprofile: available events for CPU type \"{machine}\"\n\n{FACILITY}\n\n");
    for (counter, event) in sampling_sources(least_interval).iter().enumerate() {
        let name = event.name;
        text += &format!(
            "{name}: (counter: {counter})\n\t{} (min count: {})\n",
            event.description, event.least_count
        );
    }
    text
}

fn wrapped(text: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines
            .last_mut()
            .filter(|line| line.len() + word.len() < WIDTH)
        {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into()),
        }
    }
    lines
        .iter()
        .map(|line| format!("{indent}{line}\n"))
        .collect()
}

/// The events of the CPU called `name`, with their unit masks.
pub fn counter_events(name: &str, catalogue: &Catalogue) -> String {
    let mut text = format!("oprofile: available events for CPU type \"{name}\"\n\n");
    if let Some(why) = catalogue.why_generic_only() {
        text += &wrapped(&format!("Only generic events are listed: {why}."), "");
        text += "\n";
    }
    for entry in catalogue.entries() {
        text += &format!("{}: (counter: all)\n", entry.name);
        text += &wrapped(&entry.description, "\t");
        if !entry.masks.is_empty() {
            text += "\tUnit masks\n\t----------\n";
        }
        for mask in &entry.masks {
            text += &format!("\t{:#04x}: (name={})\n", mask.code, mask.name);
            text += &wrapped(&mask.description, "\t      ");
        }
    }
    text
}
