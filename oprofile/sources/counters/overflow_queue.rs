// SPDX-License-Identifier: GPL-2.0

//! The queue and the counts that the overflows on one CPU write to.
//!
//! An overflow may be an NMI, and may come in the middle of anything, this file included. So
//! nothing here takes a lock or allocates, once it has been made.

use super::{
    plan::PlannedEvent,
    schedule::TurnProgress, //
};
use crate::sources::queue::{
    self,
    DropCounts, //
    Queue,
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
    thread::Waker, //
};
use sample_source::{
    DrainStats,
    Mode,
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
    dropped: DropCounts,
    in_nmi: Atomic<u64>,
    throttled: Atomic<u64>,
}

#[pin_data]
pub(super) struct OverflowQueue {
    pub(super) queue: Queue,
    #[pin]
    pub(super) waker: Waker,
    request: Request,
    counts: KVVec<EventCounts>,
    /// Whether overflows are taken as samples. They are not while the groups are only being tried.
    is_open: Atomic<bool>,
    /// The queue has one writer, but the overflow of one PMU can interrupt that of another.
    is_writing: Atomic<bool>,
    needs_draining: Atomic<bool>,
    overflows_due: Atomic<i64>,
    last_overflow_ns: Atomic<u64>,
}

impl OverflowQueue {
    pub(super) fn new(events: usize, request: Request) -> Result<Arc<Self>> {
        let mut counts = KVVec::with_capacity(events, GFP_KERNEL)?;
        for _ in 0..events {
            let none = EventCounts {
                dropped: DropCounts::new(),
                in_nmi: Atomic::new(0),
                throttled: Atomic::new(0),
            };
            counts.push(none, GFP_KERNEL)?;
        }
        let queue = Queue::new(&request)?;
        let overflows = pin_init!(Self {
            queue,
            waker <- Waker::new(),
            request,
            counts,
            is_open: Atomic::new(false),
            is_writing: Atomic::new(false),
            needs_draining: Atomic::new(false),
            overflows_due: Atomic::new(0),
            last_overflow_ns: Atomic::new(0),
        });
        Arc::pin_init(overflows, GFP_KERNEL)
    }

    pub(super) fn set_open(&self, is_open: bool) {
        self.is_open.store(is_open, Relaxed);
    }

    pub(super) fn take_drain_request(&self) -> bool {
        self.needs_draining.xchg(false, Relaxed)
    }

    /// Gives the next group `due` overflows. No counter may be enabled during this call.
    pub(super) fn begin_turn(&self, due: i64) {
        self.overflows_due.store(due, Relaxed);
        self.last_overflow_ns.store(irq::now_ns(), Relaxed);
    }

    pub(super) fn progress(&self) -> TurnProgress {
        TurnProgress {
            due: self.overflows_due.load(Relaxed),
            quiet_ns: irq::now_ns().saturating_sub(self.last_overflow_ns.load(Relaxed)),
        }
    }

    /// Moves what has been counted for an event to `stats`.
    pub(super) fn take_stats(&self, event: usize, stats: &mut DrainStats) {
        if let Some(counts) = self.counts.get(event) {
            counts.dropped.take(stats);
            stats.in_nmi = counts.in_nmi.xchg(0, Relaxed);
            stats.throttled = counts.throttled.xchg(0, Relaxed);
        }
    }
}

/// Takes the samples of one event.
pub(super) struct OverflowHandler {
    overflows: Arc<OverflowQueue>,
    index: u16,
    kernel: bool,
    user: bool,
    is_trigger: bool,
}

impl OverflowHandler {
    pub(super) fn new(overflows: Arc<OverflowQueue>, index: u16, event: &PlannedEvent) -> Self {
        Self {
            overflows,
            index,
            kernel: event.perf.kernel,
            user: event.perf.user,
            is_trigger: event.is_trigger,
        }
    }

    fn take_sample(&self, frame: &Frame, dropped: &DropCounts) {
        let overflows = &*self.overflows;
        let mut sample = queue::sample_of(Some(frame), self.index);
        // The interrupt comes a little after the event, and may find the CPU on the other side.
        if (sample.mode == Mode::Kernel && !self.kernel)
            || (sample.mode == Mode::User && !self.user)
        {
            sample.mode = Mode::Filtered;
        }
        if overflows.is_writing.xchg(true, Acquire) {
            return dropped.lose_sample();
        }
        overflows.queue.push(
            sample,
            irq::now_ns(),
            Some(frame),
            &overflows.request,
            dropped,
        );
        let is_filling = overflows.queue.is_filling();
        overflows.is_writing.store(false, Release);
        if is_filling && !overflows.needs_draining.xchg(true, Relaxed) {
            overflows.waker.wake();
        }
    }
}

impl Overflow for OverflowHandler {
    fn overflow(&self, frame: &Frame, is_throttled: bool) {
        let overflows = &*self.overflows;
        let counts = overflows.counts.get(usize::from(self.index));
        let Some(counts) = counts.filter(|_| overflows.is_open.load(Relaxed)) else {
            return;
        };
        self.take_sample(frame, &counts.dropped);

        let in_nmi = irq::in_nmi();
        counts.in_nmi.add(u64::from(in_nmi), Relaxed);
        counts.throttled.add(u64::from(is_throttled), Relaxed);
        // All CPUs share this line, so it is only read once it is right.
        let seen = &DELIVERY[usize::from(!in_nmi)];
        if !seen.load(Relaxed) {
            seen.store(true, Relaxed);
        }

        if self.is_trigger {
            overflows.last_overflow_ns.store(irq::now_ns(), Relaxed);
            if overflows.overflows_due.fetch_sub(1, Relaxed) == 1 {
                overflows.waker.wake();
            }
        }
    }
}
