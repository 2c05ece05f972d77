// SPDX-License-Identifier: GPL-2.0

//! A queue of samples with one writer, in an interrupt, and one reader.

use core::ops::Range;
use kernel::{
    prelude::*,
    sync::atomic::{
        Acquire,
        Atomic,
        Relaxed,
        Release, //
    }, //
};
use sample_source::{
    Caller,
    Losses,
    Mode,
    Sample,
    Sink, //
};

const MODES: [Mode; 5] = [
    Mode::User,
    Mode::Kernel,
    Mode::Idle,
    Mode::GuestUser,
    Mode::GuestKernel,
];

/// A sample, or one of its callers.
struct Slot {
    address: Atomic<u64>,
    tid: Atomic<u32>,
    /// An index into [`MODES`]. Any other value is an invalid sample.
    mode: Atomic<i16>,
    /// The slots after a sample's that hold its callers.
    callers: Atomic<i16>,
}

impl Slot {
    fn store(&self, sample: Sample) {
        let mode = MODES.iter().position(|mode| *mode == sample.mode);
        self.address.store(sample.address, Relaxed);
        self.tid.store(sample.tid, Relaxed);
        self.mode.store(mode.unwrap_or(MODES.len()) as i16, Relaxed);
    }

    fn load(&self) -> Sample {
        let mode = MODES.get(self.mode.load(Relaxed) as usize);
        Sample {
            address: self.address.load(Relaxed),
            tid: self.tid.load(Relaxed),
            mode: mode.copied().unwrap_or_default(),
        }
    }
}

pub(super) struct Queue {
    slots: KVVec<Slot>,
    written: Atomic<u64>,
    read: Atomic<u64>,
    overflow: Atomic<u64>,
    cut_traces: Atomic<u64>,
}

impl Queue {
    pub(super) fn new(length: usize) -> Result<Self> {
        if length == 0 {
            return Err(EINVAL);
        }
        let mut slots = KVVec::with_capacity(length, GFP_KERNEL)?;
        for _ in 0..length {
            let slot = Slot {
                address: Atomic::new(0),
                tid: Atomic::new(0),
                mode: Atomic::new(0),
                callers: Atomic::new(0),
            };
            slots.push(slot, GFP_KERNEL)?;
        }
        Ok(Self {
            slots,
            written: Atomic::new(0),
            read: Atomic::new(0),
            overflow: Atomic::new(0),
            cut_traces: Atomic::new(0),
        })
    }

    fn slot(&self, position: u64) -> &Slot {
        &self.slots[position as usize % self.slots.len()]
    }

    pub(super) fn position(&self) -> u64 {
        self.written.load(Acquire)
    }

    fn queued(&self) -> usize {
        (self.written.load(Relaxed) - self.read.load(Acquire)) as usize
    }

    /// Whether it is time to drain. Only the writer asks.
    pub(super) fn is_filling(&self) -> bool {
        self.queued() > self.slots.len() / 2
    }

    /// Queues `sample` once the result is dropped, or counts it as lost.
    pub(super) fn push(&self, sample: Sample) -> Option<Entry<'_>> {
        let Some(room) = (self.slots.len() - self.queued()).checked_sub(1) else {
            self.overflow.add(1, Relaxed);
            return None;
        };
        let position = self.written.load(Relaxed);
        self.slot(position).store(sample);
        Some(Entry {
            queue: self,
            position,
            callers: 0,
            room,
        })
    }

    fn callers_at(&self, position: u64) -> u64 {
        self.slot(position).callers.load(Relaxed) as u64
    }

    pub(super) fn drain(&self, sink: &mut dyn Sink) -> Losses {
        let (mut next, end) = (self.read.load(Relaxed), self.position());
        let samples = |positions: Range<u64>| positions.map(|position| self.slot(position).load());
        while next < end {
            let trace = (next..end).find(|position| self.callers_at(*position) > 0);
            sample_source::feed(sink, next, samples(next..trace.unwrap_or(end)));
            let Some(trace) = trace else { break };

            next = trace + 1 + self.callers_at(trace);
            let mut callers = samples(trace + 1..next).map(|caller| Caller {
                address: caller.address,
                kernel: caller.mode == Mode::Kernel,
            });
            sink.receive_trace(trace, self.slot(trace).load(), &mut callers);
        }
        self.read.store(end, Release);
        Losses {
            overflow: self.overflow.xchg(0, Relaxed),
            gaps: 0,
            cut_traces: self.cut_traces.xchg(0, Relaxed),
        }
    }
}

/// A sample that the reader cannot see yet, so that it sees it with all its callers.
pub(super) struct Entry<'a> {
    queue: &'a Queue,
    position: u64,
    callers: usize,
    /// For callers.
    room: usize,
}

impl Entry<'_> {
    pub(super) fn callers(&self) -> usize {
        self.callers
    }

    /// Adds the next caller, or counts the trace as cut and returns `false`.
    pub(super) fn add(&mut self, caller: Caller) -> bool {
        if self.callers == self.room {
            self.queue.cut_traces.add(1, Relaxed);
            return false;
        }
        self.callers += 1;
        let slot = self.queue.slot(self.position + self.callers as u64);
        slot.store(Sample {
            address: caller.address,
            tid: 0,
            mode: if caller.kernel {
                Mode::Kernel
            } else {
                Mode::User
            },
        });
        true
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let slot = self.queue.slot(self.position);
        slot.callers.store(self.callers as i16, Relaxed);
        let end = self.position + 1 + self.callers as u64;
        self.queue.written.store(end, Release);
    }
}
