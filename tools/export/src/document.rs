// SPDX-License-Identifier: MIT OR Apache-2.0

//! The contents of the JSON. `Documentation/report.schema.json` says what each field means.
#![allow(missing_docs)]

use crate::{statistics::Confidence, Comparison};
use anyhow::{bail, Result};
use serde::Serialize;
use std::collections::BTreeMap;

/// It rises when a field goes or changes its meaning, and not when one is added.
pub const VERSION: u32 = 1;

/// All text is safe to show on a terminal. A `usize` is an index into the list of that name.
#[derive(Debug, Default, Serialize)]
pub struct Document {
    pub version: u32,
    pub has_stacks: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    pub events: Vec<EventInfo>,
    pub processes: Vec<String>,
    pub images: Vec<ImageInfo>,
    pub functions: Vec<FunctionInfo>,
    pub locations: Vec<CodeLocation>,
    pub samples: Vec<StackSample>,
    pub books: Vec<HostStats>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listings: Vec<FunctionListing>,
}

#[derive(Debug, Default, Serialize)]
pub struct EventInfo {
    pub name: String,
    pub interval: u64,
    pub unit: &'static str,
    pub nanoseconds: Option<f64>,
    pub samples: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct ImageInfo {
    pub path: String,
    pub build_id: Option<String>,
    pub is_kernel: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct FunctionInfo {
    pub name: String,
    pub image: usize,
    #[serde(flatten)]
    pub start: Option<SourceLine>,
    pub samples: Vec<u64>,
    pub with_callees: Vec<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bounds: Vec<[f64; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

#[derive(Debug, Default, Serialize)]
pub struct CodeLocation {
    pub function: usize,
    #[serde(serialize_with = "hexadecimal")]
    pub address: u64,
    /// There is at least one.
    pub frames: Vec<SourceFrame>,
}

#[derive(Debug, Serialize)]
pub struct SourceFrame {
    pub name: String,
    #[serde(flatten)]
    pub source: Option<SourceLine>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct StackSample {
    pub event: usize,
    pub process: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<u64>,
    /// There is at least one.
    pub stack: Vec<usize>,
    pub count: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct HostStats {
    pub host: String,
    pub machine: String,
    pub kernel: String,
    pub event: String,
    pub begin_ms: Option<u64>,
    pub end_ms: Option<u64>,
    pub cpus: Vec<CpuStats>,
    pub gaps: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct CpuStats {
    pub cpu: u64,
    pub seconds: f64,
    pub taken: u64,
    pub recorded: u64,
    pub idle: u64,
    /// The idle samples that a shared CPU has not taken.
    pub unsampled: u64,
    pub filtered: u64,
    pub lost: u64,
    pub losses: BTreeMap<String, u64>,
    pub incidents: BTreeMap<String, u64>,
}

#[derive(Debug, Serialize)]
pub struct FunctionListing {
    pub function: usize,
    pub source: Vec<ListedLine>,
    pub assembly: Vec<Instruction>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ListedLine {
    #[serde(flatten)]
    pub source: SourceLine,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct Instruction {
    #[serde(serialize_with = "hexadecimal")]
    pub address: u64,
    pub text: String,
}

/// Many readers of JSON have only 53 bits for a number.
fn hexadecimal<S: serde::Serializer>(address: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{address:#x}"))
}

/// `part` in per cent.
pub(crate) fn percent(part: u64, whole: u64) -> f64 {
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

    /// The functions with at least `threshold` per cent of an event, from the largest on.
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

/// The one event of `events`, for `what`, which has no room for more.
pub(crate) fn only_event<'a>(events: &'a [EventInfo], what: &str) -> Result<&'a EventInfo> {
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
