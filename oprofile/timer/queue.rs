// SPDX-License-Identifier: GPL-2.0

//! A queue of samples with one writer, in an interrupt, and one reader.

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
    Mode,
    Sample,
    Sink, //
};

const MODES: [Mode; 3] = [Mode::User, Mode::Kernel, Mode::Idle];

struct Slot {
    address: Atomic<u64>,
    tid: Atomic<u32>,
    /// An index into [`MODES`]. Any other value is an invalid sample.
    mode: Atomic<u32>,
}

pub(super) struct Queue {
    slots: KVVec<Slot>,
    written: Atomic<u64>,
    read: Atomic<u64>,
    overflow: Atomic<u64>,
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
            };
            slots.push(slot, GFP_KERNEL)?;
        }
        Ok(Self {
            slots,
            written: Atomic::new(0),
            read: Atomic::new(0),
            overflow: Atomic::new(0),
        })
    }

    fn slot(&self, position: u64) -> &Slot {
        &self.slots[position as usize % self.slots.len()]
    }

    pub(super) fn position(&self) -> u64 {
        self.written.load(Acquire)
    }

    /// Queues `sample` or counts it as lost. Returns whether it is time to drain.
    pub(super) fn push(&self, sample: Sample) -> bool {
        let position = self.written.load(Relaxed);
        let queued = (position - self.read.load(Acquire)) as usize;
        if queued == self.slots.len() {
            self.overflow.add(1, Relaxed);
            return true;
        }
        let mode = MODES.iter().position(|mode| *mode == sample.mode);
        let slot = self.slot(position);
        slot.address.store(sample.address, Relaxed);
        slot.tid.store(sample.tid, Relaxed);
        slot.mode.store(mode.unwrap_or(MODES.len()) as u32, Relaxed);
        self.written.store(position + 1, Release);
        queued >= self.slots.len() / 2
    }

    /// Returns how many samples were lost since the last call.
    pub(super) fn drain(&self, sink: &mut dyn Sink) -> u64 {
        let (start, end) = (self.read.load(Relaxed), self.position());
        let samples = (start..end).map(|position| {
            let slot = self.slot(position);
            let mode = MODES.get(slot.mode.load(Relaxed) as usize);
            Sample {
                address: slot.address.load(Relaxed),
                tid: slot.tid.load(Relaxed),
                mode: mode.copied().unwrap_or_default(),
            }
        });
        sample_source::feed(sink, start, samples);
        self.read.store(end, Release);
        self.overflow.xchg(0, Relaxed)
    }
}
