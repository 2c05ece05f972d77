// SPDX-License-Identifier: GPL-2.0

//! What the overflows on one CPU write to.
//!
//! An overflow may be an NMI, and may come in the middle of anything, this file included. So
//! nothing here takes a lock or allocates, once it has been made.

use super::{
    plan::Event,
    schedule::Progress, //
};
use crate::queue::{
    self,
    Queue,
    Shortfall, //
};
use kernel::{
    prelude::*,
    sync::{
        atomic::{
            Acquire,
            Atomic,
            Relaxed,
            Release, //
        },
        Arc, //
    }, //
};
use kext::{
    irq::{
        self,
        Frame, //
    },
    perf::Overflow,
    thread::Bell, //
};
use sample_source::{
    Mode,
    Notes,
    Request, //
};

/// Whether a sample has come in an NMI since the last start, and whether in an interrupt.
static DELIVERY: [Atomic<bool>; 2] = [const { Atomic::new(false) }; 2];

pub(super) fn delivery() -> (bool, bool) {
    (DELIVERY[0].load(Relaxed), DELIVERY[1].load(Relaxed))
}

pub(super) fn forget_delivery() {
    DELIVERY.iter().for_each(|seen| seen.store(false, Relaxed));
}

struct EventCounts {
    shortfall: Shortfall,
    in_nmi: Atomic<u64>,
    throttled: Atomic<u64>,
}

#[pin_data]
pub(super) struct Inbox {
    pub(super) queue: Queue,
    #[pin]
    pub(super) bell: Bell,
    request: Request,
    counts: KVVec<EventCounts>,
    /// Not while the groups are only being tried.
    is_open: Atomic<bool>,
    /// The queue has one writer, but the overflow of one PMU can interrupt that of another.
    is_writing: Atomic<bool>,
    calls_for_drain: Atomic<bool>,
    overflows_due: Atomic<i64>,
    last_overflow_ns: Atomic<u64>,
}

impl Inbox {
    pub(super) fn new(events: usize, request: Request) -> Result<Arc<Self>> {
        let mut counts = KVVec::with_capacity(events, GFP_KERNEL)?;
        for _ in 0..events {
            let none = EventCounts {
                shortfall: Shortfall::new(),
                in_nmi: Atomic::new(0),
                throttled: Atomic::new(0),
            };
            counts.push(none, GFP_KERNEL)?;
        }
        let queue = Queue::new(request.queue_length)?;
        let inbox = pin_init!(Self {
            queue,
            bell <- Bell::new(),
            request,
            counts,
            is_open: Atomic::new(false),
            is_writing: Atomic::new(false),
            calls_for_drain: Atomic::new(false),
            overflows_due: Atomic::new(0),
            last_overflow_ns: Atomic::new(0),
        });
        Arc::pin_init(inbox, GFP_KERNEL)
    }

    pub(super) fn set_open(&self, is_open: bool) {
        self.is_open.store(is_open, Relaxed);
    }

    pub(super) fn take_call_for_drain(&self) -> bool {
        self.calls_for_drain.xchg(false, Relaxed)
    }

    /// No counter may be enabled.
    pub(super) fn begin_turn(&self, overflows: i64) {
        self.overflows_due.store(overflows, Relaxed);
        self.last_overflow_ns.store(irq::now_ns(), Relaxed);
    }

    pub(super) fn progress(&self) -> Progress {
        Progress {
            due: self.overflows_due.load(Relaxed),
            quiet_ns: irq::now_ns().saturating_sub(self.last_overflow_ns.load(Relaxed)),
        }
    }

    /// Moves what has been counted for an event to `notes`.
    pub(super) fn take_notes(&self, event: usize, notes: &mut Notes) {
        if let Some(counts) = self.counts.get(event) {
            counts.shortfall.take(notes);
            notes.in_nmi = counts.in_nmi.xchg(0, Relaxed);
            notes.throttled = counts.throttled.xchg(0, Relaxed);
        }
    }
}

/// Takes the samples of one event.
pub(super) struct Sampler {
    inbox: Arc<Inbox>,
    index: u16,
    kernel: bool,
    user: bool,
    is_trigger: bool,
}

impl Sampler {
    pub(super) fn new(inbox: Arc<Inbox>, index: u16, event: &Event) -> Self {
        Self {
            inbox,
            index,
            kernel: event.perf.kernel,
            user: event.perf.user,
            is_trigger: event.is_trigger,
        }
    }

    fn take_sample(&self, frame: &Frame, shortfall: &Shortfall) {
        let inbox = &*self.inbox;
        let mut sample = queue::sample_of(Some(frame), self.index);
        // The interrupt comes a little after the event, and may find the CPU on the other side.
        if (sample.mode == Mode::Kernel && !self.kernel)
            || (sample.mode == Mode::User && !self.user)
        {
            sample.mode = Mode::Filtered;
        }
        if inbox.is_writing.xchg(true, Acquire) {
            return shortfall.lose_sample();
        }
        inbox
            .queue
            .push(sample, Some(frame), &inbox.request, shortfall);
        let is_filling = inbox.queue.is_filling();
        inbox.is_writing.store(false, Release);
        if is_filling && !inbox.calls_for_drain.xchg(true, Relaxed) {
            inbox.bell.ring();
        }
    }
}

impl Overflow for Sampler {
    fn overflow(&self, frame: &Frame, is_throttled: bool) {
        let inbox = &*self.inbox;
        let counts = inbox.counts.get(usize::from(self.index));
        let Some(counts) = counts.filter(|_| inbox.is_open.load(Relaxed)) else {
            return;
        };
        self.take_sample(frame, &counts.shortfall);

        let in_nmi = irq::in_nmi();
        counts.in_nmi.add(u64::from(in_nmi), Relaxed);
        counts.throttled.add(u64::from(is_throttled), Relaxed);
        // All CPUs share this line, so it is only read once it is right.
        let seen = &DELIVERY[usize::from(!in_nmi)];
        if !seen.load(Relaxed) {
            seen.store(true, Relaxed);
        }

        if self.is_trigger {
            inbox.last_overflow_ns.store(irq::now_ns(), Relaxed);
            if inbox.overflows_due.fetch_sub(1, Relaxed) == 1 {
                inbox.bell.ring();
            }
        }
    }
}
