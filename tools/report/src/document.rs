// SPDX-License-Identifier: MIT OR Apache-2.0

//! A whole profile as plain data: what every output format but OProfile's own is made from.
//!
//! Serialized, a [`Document`] is the JSON of `opreport --format=json`, which
//! `Documentation/report.schema.json` describes for users.

mod builder;
mod events;
mod host_stats;
mod listings;
mod sums;
mod threads;
mod times;

pub(crate) use events::event_of;

use crate::{
    comparison::Comparison, statistics::Confidence, text::base_name, Container, FunctionRef,
};
use anyhow::{bail, Result};
use serde::Serialize;
use std::collections::BTreeMap;

/// The version of the JSON. It rises when a field goes or changes its meaning, and not when one is
/// added.
pub const VERSION: u32 = 1;

/// What a format needs of a document, beside its functions and stacks.
#[derive(Clone, Copy, Debug)]
pub struct Contents {
    /// Whether samples say which thread they are of.
    pub threads: bool,
    /// The number of different samples beyond which their CPUs are merged, or 0 for no CPUs.
    pub most_with_cpus: usize,
    /// The most steps in which samples say when they were taken, or 0.
    pub steps: u64,
    /// How many of each event's largest functions get their source and assembly. Some of the
    /// largest callers then get their source too.
    pub listed_functions: usize,
}

impl Contents {
    /// Only the functions and their stacks.
    pub const FUNCTIONS: Self = Self {
        threads: false,
        most_with_cpus: 0,
        steps: 0,
        listed_functions: 0,
    };
}

/// A profile, with its names and lines looked up.
///
/// All text is safe to show on a terminal. A `usize` is an index into the list of that name.
#[derive(Debug, Default, Serialize)]
pub struct Document {
    /// The [`VERSION`] of the format.
    pub version: u32,
    /// Whether any sample has callers.
    pub has_stacks: bool,
    /// The confidence of the bounds in per cent, if bounds were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// Whether the profile follows one command from its start to its end.
    pub is_of_command: bool,
    /// The words of the specification that have chosen among the profile's samples.
    pub filter: Vec<String>,
    /// The steps of time that samples are counted in, if they have times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Timeline>,
    /// The events that were sampled.
    pub events: Vec<EventInfo>,
    /// The paths of the programs that were sampled.
    pub processes: Vec<String>,
    /// The threads that were sampled.
    pub threads: Vec<ThreadInfo>,
    /// The containers that those ran in.
    pub containers: Vec<Container>,
    /// The images that samples or callers lie in.
    pub images: Vec<ImageInfo>,
    /// The functions that samples or callers lie in.
    pub functions: Vec<FunctionInfo>,
    /// The addresses that samples or callers lie at.
    pub locations: Vec<CodeLocation>,
    /// The samples, merged where they are equal.
    pub samples: Vec<StackSample>,
    /// What became of the samples of each host and event.
    pub books: Vec<HostStats>,
    /// The changes since an earlier profile, if two are compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    /// The source and assembly of the largest functions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listings: Vec<FunctionListing>,
    /// The directories of the profiles, which tell two runs of one command apart.
    #[serde(skip)]
    pub directories: Vec<String>,
    /// Sentences that say how to get the names that the profile lacks.
    #[serde(skip)]
    pub advice: Vec<String>,
    /// The earlier profile of a comparison, for a format that draws its stacks.
    #[serde(skip)]
    pub earlier: Option<Box<Document>>,
}

/// Equal steps of time.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Timeline {
    /// The start of the profile, from which `time:` counts, in milliseconds since 1970.
    pub start_ms: u64,
    /// When the first step begins.
    pub begin_ms: u64,
    /// When the chosen time ends. The last step may reach beyond that.
    pub end_ms: u64,
    /// The length of each step.
    pub step_ms: u64,
    /// The number of steps.
    pub steps: u64,
    /// The milliseconds that the times of 99 % of the samples are good to.
    pub exact_ms: u64,
}

/// One thread, under one set of names. A name that is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct ThreadInfo {
    /// The id of its process, unless that is not known or processes are merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u64>,
    /// The thread's id, unless that is not known or threads are merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<u64>,
    /// The thread's own name.
    pub name: String,
    /// The name of its process.
    pub process_name: String,
    /// A number that only the threads of one process under one name share. Ids are reused.
    pub process_number: usize,
    /// The container that the thread ran in, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<usize>,
}

/// One event at one interval.
#[derive(Debug, Default, Serialize)]
pub struct EventInfo {
    /// The event's name, with its group and unit mask.
    pub name: String,
    /// The distance between two samples, in `unit`.
    pub interval: u64,
    /// `nanoseconds`, `cycles` or `events`.
    pub unit: &'static str,
    /// The CPU time that one sample stands for, if it is known.
    pub nanoseconds: Option<f64>,
    /// The event's samples in all chosen functions.
    pub samples: u64,
    /// The part of the time, from 0 to 1, for which a counter that takes turns was not counting.
    pub uncounted: f64,
}

/// A program, a library, the kernel, a module or a region of anonymous memory.
#[derive(Debug, Default, Serialize)]
pub struct ImageInfo {
    /// The image's name in reports.
    pub path: String,
    /// The id of the sampled build, if the profile records it.
    pub build_id: Option<String>,
    /// Whether the image is the kernel or a module.
    pub is_kernel: bool,
}

/// One function, or all the code of an image that has no symbol.
#[derive(Debug, Default, Serialize)]
pub struct FunctionInfo {
    /// The demangled name.
    pub name: String,
    /// Where the name comes from.
    #[serde(skip)]
    pub naming: Naming,
    /// The image that holds the function.
    pub image: usize,
    /// The line at which the function begins.
    #[serde(flatten)]
    pub start: Option<SourceLine>,
    /// For each event, the samples in the function's own code.
    pub samples: Vec<u64>,
    /// For each event, the samples that have the function anywhere on their stack.
    pub with_callees: Vec<u64>,
    /// For each event, the bounds of the function's share in per cent, if asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bounds: Vec<[f64; 2]>,
}

/// Where a function's name comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Naming {
    /// A symbol has the name.
    #[default]
    Symbol,
    /// Only the function's bounds are known, so it goes by its address.
    Address,
    /// The code lies in no known function.
    Missing,
}

impl Naming {
    fn of(function: &FunctionRef) -> Self {
        match function.symbol() {
            Some(symbol) if symbol.is_named() => Self::Symbol,
            Some(_) => Self::Address,
            None => Self::Missing,
        }
    }
}

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SourceLine {
    /// The path that the compiler recorded.
    pub file: String,
    /// The line's number from 1, or 0 for code that comes from no one line.
    pub line: u32,
}

/// One address in an image.
#[derive(Debug, Default, Serialize)]
pub struct CodeLocation {
    /// The function that holds the address.
    pub function: usize,
    /// The address, as objdump shows it.
    #[serde(serialize_with = "hexadecimal")]
    pub address: u64,
    /// The inlined functions from the innermost on, and then `function`. Never empty.
    pub frames: Vec<SourceFrame>,
}

/// One function at a [`CodeLocation`], which may be inlined.
#[derive(Debug, Serialize)]
pub struct SourceFrame {
    /// The demangled name.
    pub name: String,
    /// The line that the function has reached.
    #[serde(flatten)]
    pub source: Option<SourceLine>,
}

/// Samples with the same event, task, CPU and stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct StackSample {
    /// The event that was sampled.
    pub event: usize,
    /// The program that was running.
    pub process: usize,
    /// The thread that was running, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<usize>,
    /// The process id, unless that is not known or processes are merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u64>,
    /// The thread id, unless that is not known or threads are merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<u64>,
    /// The CPU, unless that is not known or CPUs are merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<u64>,
    /// The sampled location, and then its callers from the innermost on. Never empty.
    pub stack: Vec<usize>,
    /// The number of samples.
    pub count: u64,
    /// Those that have a time: pairs of a step of the timeline and a count, by rising step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<[u64; 2]>,
}

/// What became of the samples of one event on one host.
#[derive(Debug, Default, Serialize)]
pub struct HostStats {
    /// The host's name.
    pub host: String,
    /// The machine's model.
    pub machine: String,
    /// The kernel's release.
    pub kernel: String,
    /// The event's name, as in [`EventInfo::name`].
    pub event: String,
    /// The event's interval, as in [`EventInfo::interval`].
    #[serde(skip)]
    pub interval: u64,
    /// The back end that took the samples, if that is recorded.
    #[serde(skip)]
    pub backend: String,
    /// Why the hardware could not sample, if it could not.
    #[serde(skip)]
    pub obstacle: String,
    /// The part of the time, from 0 to 1, for which a counter that takes turns was not counting.
    #[serde(skip)]
    pub uncounted: f64,
    /// If the callers are estimated, the number of a timer's stacks that they are estimated from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stacks: Option<u64>,
    /// When sampling began, in milliseconds since 1970.
    pub begin_ms: Option<u64>,
    /// When sampling ended, in milliseconds since 1970.
    pub end_ms: Option<u64>,
    /// The counts of each CPU.
    pub cpus: Vec<CpuFigures>,
    /// A sentence for each cause that interrupted sampling.
    pub gaps: Vec<String>,
}

/// What became of one CPU's samples: taken = recorded + idle + filtered + lost.
#[derive(Debug, Serialize)]
pub struct CpuFigures {
    /// The CPU's number.
    pub cpu: u64,
    /// How long the CPU was sampled.
    pub seconds: f64,
    /// All samples that the CPU took.
    pub taken: u64,
    /// The samples that the profile has.
    pub recorded: u64,
    /// The samples of an idle CPU.
    pub idle: u64,
    /// The idle samples that a shared CPU did not take while it waited.
    pub unsampled: u64,
    /// The samples that the user did not ask for.
    pub filtered: u64,
    /// The samples that were lost.
    pub lost: u64,
    /// The lost samples by cause.
    pub losses: BTreeMap<String, u64>,
    /// The counts of other faults, which cost no known number of samples.
    pub incidents: BTreeMap<String, u64>,
}

/// The code of one function.
#[derive(Debug, Serialize)]
pub struct FunctionListing {
    /// The function that is listed.
    pub function: usize,
    /// The sampled source lines, and those around them.
    pub source: Vec<ListedLine>,
    /// The function's instructions.
    pub assembly: Vec<Instruction>,
    /// Sentences that say why a part is missing or doubtful.
    pub notes: Vec<String>,
}

/// A source line with its text.
#[derive(Debug, Serialize)]
pub struct ListedLine {
    /// The line's file and number.
    #[serde(flatten)]
    pub source: SourceLine,
    /// The line's text, which is empty if the file cannot be read.
    pub text: String,
}

/// One line of disassembly.
#[derive(Debug, Serialize)]
pub struct Instruction {
    /// The instruction's address.
    #[serde(serialize_with = "hexadecimal")]
    pub address: u64,
    /// objdump's text for the instruction.
    pub text: String,
}

/// Writes an address as a string, because many readers of JSON have only 53 bits for a number.
fn hexadecimal<S: serde::Serializer>(address: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{address:#x}"))
}

/// `part` in per cent of `whole`.
pub fn percent(part: u64, whole: u64) -> f64 {
    part as f64 * 100.0 / whole.max(1) as f64
}

impl Document {
    /// Gives each function the bounds of its share.
    pub fn add_bounds(&mut self, confidence: Confidence) {
        self.confidence = Some(confidence.percent());
        let z = confidence.quantile(1);
        for function in &mut self.functions {
            let shares = function.samples.iter().zip(&self.events);
            let bounds = shares
                .map(|(part, event)| crate::statistics::share_bounds(*part, event.samples, z));
            function.bounds = bounds
                .map(|bounds| bounds.map(|share| share * 100.0))
                .collect();
        }
    }

    /// The name of a sample's process or, if that is not known, of its program's file.
    pub fn process_name(&self, sample: &StackSample) -> &str {
        let own = sample
            .thread
            .map(|index| &*self.threads[index].process_name);
        let own = own.filter(|name| !name.is_empty());
        own.unwrap_or(base_name(&self.processes[sample.process]))
    }

    /// Whether a table would have a row that reaches `threshold`.
    pub fn has_rows(&self, threshold: f64) -> bool {
        match &self.comparison {
            Some(comparison) => comparison.reaching(threshold).next().is_some(),
            None => (0..self.events.len()).any(|event| !self.ranking(event, threshold).is_empty()),
        }
    }

    /// The indices of the functions with at least `threshold` per cent of an event, the largest
    /// first.
    pub fn ranking(&self, event: usize, threshold: f64) -> Vec<usize> {
        let samples = |index: &usize| self.functions[*index].samples[event];
        let reaches =
            |samples| samples > 0 && percent(samples, self.events[event].samples) >= threshold;
        let mut ranking =
            Vec::from_iter((0..self.functions.len()).filter(|index| reaches(samples(index))));
        ranking.sort_by_key(|index| std::cmp::Reverse(samples(index)));
        ranking
    }
}

/// The only event of `events`. Fails if there are several, and says that `what` needs one.
pub fn only_event<'a>(events: &'a [EventInfo], what: &str) -> Result<&'a EventInfo> {
    if let [event] = events {
        return Ok(event);
    }
    let names = events
        .iter()
        .map(|event| format!("{}:{}", event.name, event.interval));
    bail!(
        "{what} needs one event, but there are {}; choose with event: and count:",
        Vec::from_iter(names).join(", ")
    )
}
