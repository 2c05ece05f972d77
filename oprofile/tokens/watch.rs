// SPDX-License-Identifier: GPL-2.0

//! Keeping a token's counters on the CPUs that are online.
//!
//! s390's PMUs take the hotplug lock to make an event and to free one, so a worker does both.

use super::tally::Tally;
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Full,
            Relaxed, //
        },
        Arc, //
    }, //
};
use kext::{
    hotplug::Hotplug,
    work::{
        Job,
        Work, //
    }, //
};

struct Refit(Arc<Tally>);

impl Job for Refit {
    fn run(&self, _: &Work<Self>) {
        // The tally has noted the gap, and a counter is no reason to keep a CPU offline.
        let _ = self.0.refit();
    }
}

pub(super) struct Watch {
    tally: Arc<Tally>,
    refit: Pin<KBox<Work<Refit>>>,
    /// Until then, the work is never queued.
    is_established: Atomic<bool>,
}

impl Watch {
    pub(super) fn new(tally: Arc<Tally>) -> Result<Arc<Self>> {
        let watch = Self {
            refit: Work::new(Refit(tally.clone()))?,
            tally,
            is_established: Atomic::new(false),
        };
        Ok(Arc::new(watch, GFP_KERNEL)?)
    }

    /// Once it is registered: makes the first counters.
    pub(super) fn establish(&self) -> Result {
        self.tally.refit()?;
        self.is_established.xchg(true, Full);
        // A CPU may have come meanwhile.
        self.refit.queue(0);
        Ok(())
    }

    fn changed(&self, cpu: CpuId) {
        self.tally.note_hotplug(cpu);
        if self.is_established.load(Relaxed) {
            self.refit.queue(0);
        }
    }
}

impl Hotplug for Watch {
    fn online(&self, cpu: CpuId) -> Result {
        self.changed(cpu);
        Ok(())
    }

    fn offline(&self, cpu: CpuId) {
        self.changed(cpu);
    }
}
