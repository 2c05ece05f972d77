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
use kext::cpu::PerCpu;
use sample_source::{
    Gap,
    Notes, //
};

#[derive(Clone, Copy)]
pub(crate) enum Fate {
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

const FATES: usize = Fate::NoCookie as usize + 1;

/// What is counted besides. Each but the last three is a number of times.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    Gap,
    /// A sample's callers did not all fit into a queue or the event buffer.
    TraceCut,
    /// One of them lies in no known file or memory.
    TraceUnmapped,
    /// From here on, as in [`Notes`].
    InNmi,
    Throttled,
    Unavailable,
    Turn,
    Counted,
    RunningNs,
    EnabledNs,
}

const EVENTS: usize = Event::EnabledNs as usize + 1;

/// A gap, as user space is told of it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct GapNote {
    pub(crate) cause: u64,
    /// In nanoseconds since 1970.
    pub(crate) time: u64,
}

impl GapNote {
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
    fates: [u64; FATES],
    events: [u64; EVENTS],
    pub(crate) last_gap: Option<GapNote>,
}

impl Counts {
    #[inline]
    pub(crate) fn add(&mut self, fate: Fate, samples: u64) {
        self.fates[fate as usize] = self.fates[fate as usize].saturating_add(samples);
    }

    pub(crate) fn note(&mut self, event: Event, times: u64) {
        self.events[event as usize] = self.events[event as usize].saturating_add(times);
    }

    pub(crate) fn add_notes(&mut self, notes: &Notes) {
        self.add(Fate::Overflow, notes.overflow);
        self.note(Event::Gap, notes.gaps);
        self.note(Event::TraceCut, notes.cut_traces);
        self.note(Event::InNmi, notes.in_nmi);
        self.note(Event::Throttled, notes.throttled);
        self.note(Event::Unavailable, notes.unavailable);
        self.note(Event::Turn, notes.turns);
        self.note(Event::Counted, notes.events);
        self.note(Event::RunningNs, notes.running_ns);
        self.note(Event::EnabledNs, notes.enabled_ns);
    }

    pub(crate) fn add_all(&mut self, more: &Self) {
        let ours = Iterator::chain(self.fates.iter_mut(), &mut self.events);
        for (count, more) in ours.zip(Iterator::chain(more.fates.iter(), &more.events)) {
            *count = count.saturating_add(*more);
        }
        self.last_gap = more.last_gap.or(self.last_gap);
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn samples(&self, fate: Fate) -> u64 {
        self.fates[fate as usize]
    }

    pub(crate) fn times(&self, event: Event) -> u64 {
        self.events[event as usize]
    }
}

/// One figure of a CPU's books.
#[derive(Clone, Copy)]
pub(crate) enum Figure {
    Taken,
    Samples(Fate),
    Events(Event),
    GapCause,
    GapTime,
}

struct Books {
    fates: [Atomic<u64>; FATES],
    events: [Atomic<u64>; EVENTS],
    gap_cause: Atomic<u64>,
    gap_time: Atomic<u64>,
}

pub(crate) struct Stats {
    books: PerCpu<Books>,
    /// Of the first source, in its unit.
    interval: Atomic<u64>,
}

impl Stats {
    pub(crate) fn new() -> Result<Self> {
        let books = |_| {
            Ok(Books {
                fates: [const { Atomic::new(0) }; FATES],
                events: [const { Atomic::new(0) }; EVENTS],
                gap_cause: Atomic::new(0),
                gap_time: Atomic::new(0),
            })
        };
        Ok(Self {
            books: PerCpu::new(GFP_KERNEL, books)?,
            interval: Atomic::new(0),
        })
    }

    /// Opens the books of a new run.
    pub(crate) fn reset(&self, interval: u64) {
        self.interval.store(interval, Relaxed);
        for books in self.books.values() {
            for counter in Iterator::chain(books.fates.iter(), &books.events) {
                counter.store(0, Relaxed);
            }
            books.gap_cause.store(0, Relaxed);
            books.gap_time.store(0, Relaxed);
        }
    }

    pub(crate) fn interval(&self) -> u64 {
        self.interval.load(Relaxed)
    }

    /// The caller serialises this for each CPU. Sums stop at the greatest number.
    pub(crate) fn add(&self, cpu: CpuId, counts: &Counts) {
        let books = &self.books[cpu];
        let fates = books.fates.iter().zip(counts.fates);
        for (counter, more) in Iterator::chain(fates, books.events.iter().zip(counts.events)) {
            if more > 0 {
                counter.store(counter.load(Relaxed).saturating_add(more), Relaxed);
            }
        }
        if let Some(gap) = counts.last_gap {
            books.gap_time.store(gap.time, Relaxed);
            books.gap_cause.store(gap.cause, Relaxed);
        }
    }

    pub(crate) fn get(&self, cpu: CpuId, figure: Figure) -> u64 {
        let books = &self.books[cpu];
        match figure {
            Figure::Taken => sum(books.fates.iter().map(|counter| counter.load(Relaxed))),
            Figure::Samples(fate) => books.fates[fate as usize].load(Relaxed),
            Figure::Events(event) => books.events[event as usize].load(Relaxed),
            Figure::GapCause => books.gap_cause.load(Relaxed),
            Figure::GapTime => books.gap_time.load(Relaxed),
        }
    }

    pub(crate) fn total(&self, figure: Figure) -> u64 {
        sum(kext::cpu::ids().map(|cpu| self.get(cpu, figure)))
    }
}

fn sum(values: impl Iterator<Item = u64>) -> u64 {
    values.fold(0, u64::saturating_add)
}
