// SPDX-License-Identifier: GPL-2.0

//! What can become of a sample, what else is counted, and the counts of one drain.

use crate::uapi::*;
use sample_source::{
    DrainStats, //
    Gap,
};

/// What has become of a sample.
#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    /// The sample is in the event buffer.
    Recorded,
    /// The CPU was waiting.
    Idle,
    /// The sample is a virtual machine's, and the reader would not understand that.
    Guest,
    /// The sample is of a mode or a process that the user has not asked for.
    Filtered,
    /// The source could not tell what was running.
    Invalid,
    /// The source's own queue was full.
    Overflow,
    /// The event buffer was full.
    BufferFull,
    /// The address space is not known.
    NoSpace,
    /// The address lies in no executable mapping.
    NoMapping,
    /// The reader has yet to take too many files.
    NoCookie,
}

pub(super) const OUTCOMES: usize = Outcome::NoCookie as usize + 1;

/// What is counted apart from samples. Each but the last three is a number of occasions.
#[derive(Clone, Copy)]
pub(crate) enum Metric {
    /// An unknown number of samples went missing.
    Gap,
    /// A sample's callers did not all fit into a queue or the event buffer.
    TraceCut,
    /// A caller lies in no known file or memory.
    TraceUnmapped,
    /// This metric and those after it are the fields of [`DrainStats`] for counters.
    InNmi,
    Throttled,
    Unavailable,
    Turn,
    Counted,
    RunningNs,
    EnabledNs,
}

pub(super) const METRICS: usize = Metric::EnabledNs as usize + 1;

/// A gap, as user space is told of it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct GapRecord {
    pub(crate) cause: u64,
    /// When the gap was noticed, in nanoseconds since 1970.
    pub(crate) time: u64,
}

impl GapRecord {
    pub(crate) fn new(gap: Gap, time: u64) -> Self {
        let cause = match gap {
            Gap::Dropped => OPROFILE_GAP_DROPPED,
            Gap::BrokenRing => OPROFILE_GAP_BROKEN_RING,
            Gap::Unauthorized => OPROFILE_GAP_UNAUTHORIZED,
            Gap::TakenOver => OPROFILE_GAP_TAKEN_OVER,
            Gap::Refused => OPROFILE_GAP_REFUSED,
            Gap::NoMemory => OPROFILE_GAP_NO_MEMORY,
        };
        Self {
            cause: cause.into(),
            time,
        }
    }
}

/// What one drain adds to the statistics of one source.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Counts {
    pub(super) outcomes: [u64; OUTCOMES],
    pub(super) metrics: [u64; METRICS],
    pub(crate) last_gap: Option<GapRecord>,
}

impl Counts {
    #[inline]
    pub(crate) fn add(&mut self, outcome: Outcome, samples: u64) {
        self.outcomes[outcome as usize] = self.outcomes[outcome as usize].saturating_add(samples);
    }

    pub(crate) fn add_metric(&mut self, metric: Metric, amount: u64) {
        self.metrics[metric as usize] = self.metrics[metric as usize].saturating_add(amount);
    }

    pub(crate) fn add_drain_stats(&mut self, stats: &DrainStats) {
        self.add(Outcome::Overflow, stats.overflow);
        self.add_metric(Metric::Gap, stats.gaps);
        self.add_metric(Metric::TraceCut, stats.cut_traces);
        self.add_metric(Metric::InNmi, stats.in_nmi);
        self.add_metric(Metric::Throttled, stats.throttled);
        self.add_metric(Metric::Unavailable, stats.unavailable);
        self.add_metric(Metric::Turn, stats.turns);
        self.add_metric(Metric::Counted, stats.events);
        self.add_metric(Metric::RunningNs, stats.running_ns);
        self.add_metric(Metric::EnabledNs, stats.enabled_ns);
    }

    pub(crate) fn add_all(&mut self, more: &Self) {
        let ours = Iterator::chain(self.outcomes.iter_mut(), &mut self.metrics);
        for (count, more) in ours.zip(Iterator::chain(more.outcomes.iter(), &more.metrics)) {
            *count = count.saturating_add(*more);
        }
        self.last_gap = more.last_gap.or(self.last_gap);
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn samples(&self, outcome: Outcome) -> u64 {
        self.outcomes[outcome as usize]
    }

    pub(crate) fn metric(&self, metric: Metric) -> u64 {
        self.metrics[metric as usize]
    }
}
