// SPDX-License-Identifier: GPL-2.0

//! The books: each sample that a CPU takes meets exactly one fate.

use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::atomic::{
        Atomic,
        Relaxed, //
    }, //
};
use kext::cpu::PerCpu;

#[derive(Clone, Copy)]
pub(crate) enum Fate {
    Recorded,
    Idle,
    Guest,
    Invalid,
    /// The source's own queue was full.
    Overflow,
    BufferFull,
    /// The address space is not known.
    NoSpace,
    NoMapping,
    NoCookie,
}

const FATES: usize = Fate::NoCookie as usize + 1;

/// What one drain adds to the books.
#[derive(Default)]
pub(crate) struct Counts {
    fates: [u64; FATES],
    pub(crate) gaps: u64,
}

impl Counts {
    #[inline]
    pub(crate) fn add(&mut self, fate: Fate, samples: u64) {
        self.fates[fate as usize] = self.fates[fate as usize].saturating_add(samples);
    }
}

/// One figure of a CPU's books.
#[derive(Clone, Copy)]
pub(crate) enum Figure {
    Taken,
    Samples(Fate),
    Gaps,
}

struct Books {
    fates: [Atomic<u64>; FATES],
    gaps: Atomic<u64>,
}

pub(crate) struct Stats(PerCpu<Books>);

impl Stats {
    pub(crate) fn new() -> Result<Self> {
        let books = |_| {
            Ok(Books {
                fates: [const { Atomic::new(0) }; FATES],
                gaps: Atomic::new(0),
            })
        };
        Ok(Self(PerCpu::new(GFP_KERNEL, books)?))
    }

    pub(crate) fn reset(&self) {
        for books in self.0.values() {
            for counter in &books.fates {
                counter.store(0, Relaxed);
            }
            books.gaps.store(0, Relaxed);
        }
    }

    pub(crate) fn add(&self, cpu: CpuId, counts: &Counts) {
        let books = &self.0[cpu];
        for (counter, samples) in books.fates.iter().zip(counts.fates) {
            counter.add(samples, Relaxed);
        }
        books.gaps.add(counts.gaps, Relaxed);
    }

    pub(crate) fn get(&self, cpu: CpuId, figure: Figure) -> u64 {
        let books = &self.0[cpu];
        match figure {
            Figure::Taken => sum(books.fates.iter().map(|counter| counter.load(Relaxed))),
            Figure::Samples(fate) => books.fates[fate as usize].load(Relaxed),
            Figure::Gaps => books.gaps.load(Relaxed),
        }
    }

    pub(crate) fn total(&self, figure: Figure) -> u64 {
        sum(kext::cpu::ids().map(|cpu| self.get(cpu, figure)))
    }
}

fn sum(values: impl Iterator<Item = u64>) -> u64 {
    values.fold(0, u64::saturating_add)
}
