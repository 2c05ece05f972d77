// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a back end knows of a CPU beside its samples.

use crate::{Cause, GapCause, Source};
use std::ops::Range;

/// What has happened to one source on one CPU since its last report.
#[derive(Clone, Debug)]
pub struct CpuReport {
    /// The source that the figures are about.
    pub source: Source,
    /// The CPU's number.
    pub cpu: u64,
    /// The time that the report covers, in nanoseconds since 1970.
    pub time_ns: Range<u64>,
    /// The part of that time in which the CPU was online and profiled.
    pub sampled_ns: u64,
    /// The part of `sampled_ns` in which the hypervisor ran others.
    pub stolen_ns: u64,
    /// The part of `sampled_ns` in which the CPU had nothing to do.
    pub waited_ns: u64,
    /// The part of `sampled_ns` in which no sample was due, because only some tasks were sampled.
    pub unwatched_ns: u64,
    /// The samples that were not delivered, and the incidents.
    pub counts: Vec<(&'static Cause, u64)>,
    /// The last loss of unknown size, if there has been one.
    pub gap: Option<Gap>,
    /// The events that a counter has counted.
    pub events: u64,
    /// For how long a counter was on the PMU.
    pub running_ns: u64,
    /// For how long a counter was on the PMU, or waiting for its turn.
    pub enabled_ns: u64,
    /// How often a counter was put on the PMU.
    pub turns: u64,
    /// The samples that came in an NMI.
    pub samples_in_nmi: u64,
}

impl CpuReport {
    /// A report in which nothing has happened.
    pub fn new(source: Source, cpu: u64) -> Self {
        Self {
            source,
            cpu,
            time_ns: 0..0,
            sampled_ns: 0,
            stolen_ns: 0,
            waited_ns: 0,
            unwatched_ns: 0,
            counts: Vec::new(),
            gap: None,
            events: 0,
            running_ns: 0,
            enabled_ns: 0,
            turns: 0,
            samples_in_nmi: 0,
        }
    }
}

/// A loss of an unknown number of samples.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    /// Why the samples are missing.
    pub cause: &'static GapCause,
    /// When that was noticed, in nanoseconds since 1970.
    pub time_ns: u64,
}
