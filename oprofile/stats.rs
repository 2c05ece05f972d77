// SPDX-License-Identifier: GPL-2.0

//! The books: each sample that a CPU takes meets exactly one fate.

use crate::uapi::*;
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::atomic::{
        Atomic,
        Relaxed, //
    }, //
};
use kext_base::cpu::PerCpu;
use sample_source::{
    DrainStats, //
    Gap,
};

#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Recorded,
    Idle,
    /// It is a virtual machine's, and the reader would not understand that.
    Guest,
    Filtered,
    Invalid,
    /// The source's own queue was full.
    Overflow,
    BufferFull,
    /// The address space is not known.
    NoSpace,
    NoMapping,
    NoCookie,
}

const OUTCOMES: usize = Outcome::NoCookie as usize + 1;

/// What is counted besides. Each but the last three is a number of times.
#[derive(Clone, Copy)]
pub(crate) enum Metric {
    Gap,
    /// A sample's callers did not all fit into a queue or the event buffer.
    TraceCut,
    /// One of them lies in no known file or memory.
    TraceUnmapped,
    /// From here on, as in [`DrainStats`].
    InNmi,
    Throttled,
    Unavailable,
    Turn,
    Counted,
    RunningNs,
    EnabledNs,
}

const METRICS: usize = Metric::EnabledNs as usize + 1;

/// A gap, as user space is told of it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct GapRecord {
    pub(crate) cause: u64,
    /// In nanoseconds since 1970.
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

/// What one drain adds to the books of one source.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Counts {
    outcomes: [u64; OUTCOMES],
    metrics: [u64; METRICS],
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

/// One figure of a CPU's books.
#[derive(Clone, Copy)]
pub(crate) enum Figure {
    Taken,
    Samples(Outcome),
    Metric(Metric),
    GapCause,
    GapTime,
}

struct AtomicCounts {
    outcomes: [Atomic<u64>; OUTCOMES],
    metrics: [Atomic<u64>; METRICS],
    gap_cause: Atomic<u64>,
    gap_time: Atomic<u64>,
}

pub(crate) struct Stats {
    cpus: PerCpu<AtomicCounts>,
    /// Of the first source, in its unit.
    interval: Atomic<u64>,
}

impl Stats {
    pub(crate) fn new() -> Result<Self> {
        let zeroed = |_| {
            Ok(AtomicCounts {
                outcomes: [const { Atomic::new(0) }; OUTCOMES],
                metrics: [const { Atomic::new(0) }; METRICS],
                gap_cause: Atomic::new(0),
                gap_time: Atomic::new(0),
            })
        };
        Ok(Self {
            cpus: PerCpu::new(GFP_KERNEL, zeroed)?,
            interval: Atomic::new(0),
        })
    }

    /// Opens the books of a new run.
    pub(crate) fn reset(&self, interval: u64) {
        self.interval.store(interval, Relaxed);
        for own in self.cpus.values() {
            for counter in Iterator::chain(own.outcomes.iter(), &own.metrics) {
                counter.store(0, Relaxed);
            }
            own.gap_cause.store(0, Relaxed);
            own.gap_time.store(0, Relaxed);
        }
    }

    pub(crate) fn interval(&self) -> u64 {
        self.interval.load(Relaxed)
    }

    /// The caller serialises this for each CPU. Sums stop at the greatest number.
    pub(crate) fn add(&self, cpu: CpuId, counts: &Counts) {
        let own = &self.cpus[cpu];
        let outcomes = own.outcomes.iter().zip(counts.outcomes);
        for (counter, more) in Iterator::chain(outcomes, own.metrics.iter().zip(counts.metrics)) {
            if more > 0 {
                counter.store(counter.load(Relaxed).saturating_add(more), Relaxed);
            }
        }
        if let Some(gap) = counts.last_gap {
            own.gap_time.store(gap.time, Relaxed);
            own.gap_cause.store(gap.cause, Relaxed);
        }
    }

    pub(crate) fn get(&self, cpu: CpuId, figure: Figure) -> u64 {
        let own = &self.cpus[cpu];
        match figure {
            Figure::Taken => sum(own.outcomes.iter().map(|counter| counter.load(Relaxed))),
            Figure::Samples(outcome) => own.outcomes[outcome as usize].load(Relaxed),
            Figure::Metric(metric) => own.metrics[metric as usize].load(Relaxed),
            Figure::GapCause => own.gap_cause.load(Relaxed),
            Figure::GapTime => own.gap_time.load(Relaxed),
        }
    }

    pub(crate) fn total(&self, figure: Figure) -> u64 {
        sum(kext_base::cpu::ids().map(|cpu| self.get(cpu, figure)))
    }
}

fn sum(values: impl Iterator<Item = u64>) -> u64 {
    values.fold(0, u64::saturating_add)
}
