// SPDX-License-Identifier: MIT OR Apache-2.0

//! What was profiled, for how long and how, in a user's words.

use super::words::{duration, list, whole};
use foldhash::HashMap;
use indexmap::IndexSet;
use oprofile_report::{
    document::{percent, Document, EventInfo, HostStats},
    text::timestamp,
};
use oprofile_store::Event;
use std::cmp::Reverse;

const MOST_NAMES: usize = 3;
/// The share, in per cent, from which a program is named in the title.
const LEAST_SHARE: f64 = 5.0;

/// The names of the processes with their samples, the largest first.
pub fn programs(document: &Document) -> Vec<(&str, u64)> {
    let mut counts = HashMap::<_, u64>::default();
    for sample in &document.samples {
        let count = counts.entry(document.process_name(sample)).or_default();
        *count = count.saturating_add(sample.count);
    }
    let mut programs = Vec::from_iter(counts);
    programs.sort_by_key(|&(name, count)| (Reverse(count), name));
    programs
}

/// The main programs. A profile does not record their arguments, which may hold secrets.
pub fn title(document: &Document) -> String {
    let programs = programs(document);
    let all = programs
        .iter()
        .fold(0, |sum, (_, count)| count.saturating_add(sum));
    let large = programs
        .iter()
        .filter(|(_, count)| percent(*count, all) >= LEAST_SHARE);
    let named = programs.iter().take(large.count().clamp(1, MOST_NAMES));
    let mut names = Vec::from_iter(named.map(|(name, _)| name.to_string()));
    match programs.len() - names.len() {
        0 => {}
        1 => names.push("1 other program".into()),
        others => names.push(format!("{} other programs", whole(others as u64))),
    }
    list(&names)
}

fn seconds(document: &Document, books: &[&HostStats]) -> Option<f64> {
    let cpus = books.iter().flat_map(|stats| &stats.cpus);
    let sampled = cpus.map(|cpu| cpu.seconds).reduce(f64::max);
    let chosen = (document.timeline).map(|it| it.end_ms.saturating_sub(it.begin_ms) as f64 / 1e3);
    let known = sampled
        .into_iter()
        .chain(chosen)
        .filter(|seconds| *seconds > 0.0);
    known.reduce(f64::min)
}

fn source(event: &EventInfo, books: &[&HostStats]) -> String {
    let source = match &*event.name {
        Event::TIMER => "timer".into(),
        Event::HARDWARE => "hardware sampling".into(),
        name => format!("event {name}"),
    };
    match books.iter().any(|stats| stats.backend.contains("perf")) {
        true => format!("{source} through perf"),
        false => source,
    }
}

fn amount(event: &EventInfo) -> String {
    let samples = format!("{} samples", whole(event.samples));
    match (event.nanoseconds, event.interval) {
        (Some(nanoseconds), _) => {
            let hertz = match 1e9 / nanoseconds {
                hertz if hertz < 10.0 => format!("{hertz:.1}"),
                hertz => whole(hertz.round() as u64),
            };
            let time = duration(event.samples as f64 * nanoseconds / 1e9);
            format!("{samples} at {hertz} Hz, {time} of CPU time")
        }
        (None, 0) => samples,
        (None, interval) => format!("{samples}, one in {} {}", whole(interval), event.unit),
    }
}

/// The short phrases below the title. What the profile does not record is left out.
pub fn facts(document: &Document, event: &EventInfo, books: &[&HostStats]) -> Vec<String> {
    let is_whole_run = document.is_of_command && document.filter.is_empty();
    let verb = if is_whole_run { "Ran" } else { "Sampled" };
    let length = seconds(document, books).map(|it| format!("{verb} for {}", duration(it)));
    // The kernel calls a host without a name "(none)".
    let hosts = books.iter().map(|stats| stats.host.clone());
    let hosts = IndexSet::<_>::from_iter(hosts.filter(|host| !["", "(none)"].contains(&&**host)));
    let hosts = match hosts.len() {
        0 => None,
        1..=MOST_NAMES => Some(format!("on {}", list(&Vec::from_iter(hosts)))),
        many => Some(format!("on {many} hosts")),
    };
    let begin = books.iter().filter_map(|stats| stats.begin_ms).min();
    let begin = begin.map(|ms| {
        timestamp(ms.saturating_mul(1_000_000))
            .replace('T', " ")
            .replace('Z', " UTC")
    });
    let facts = [
        length,
        Some(amount(event)),
        Some(source(event, books)),
        hosts,
        begin,
    ];
    facts.into_iter().flatten().collect()
}
