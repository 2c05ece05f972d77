// SPDX-License-Identifier: GPL-2.0

//! The counts of each CPU since the last start, which can be read without a lock.

use super::counts::{
    Counts,
    Metric,
    Outcome,
    METRICS,
    OUTCOMES, //
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::atomic::{
        Atomic,
        Relaxed, //
    }, //
};
use kext_base::cpu::PerCpu;

/// One figure of a CPU's statistics.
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
    /// The interval of the first source, in that source's unit.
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

    /// Sets all counts to zero for a new run.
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
