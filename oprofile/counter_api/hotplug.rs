// SPDX-License-Identifier: GPL-2.0

//! Keeping a token's counters on the CPUs that are online.
//!
//! s390's PMUs take the hotplug lock to make an event and to free one, so a worker does both.

use super::count::SharedCount;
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
use kext::work::{
    Job,
    Work, //
};
use kext_base::hotplug::Hotplug;

struct SyncJob(Arc<SharedCount>);

impl Job for SyncJob {
    fn run(&self, _: &Work<Self>) {
        // The count has noted the gap, and a counter is no reason to keep a CPU offline.
        let _ = self.0.sync_counters();
    }
}

pub(super) struct CountHotplug {
    count: Arc<SharedCount>,
    sync_counters: Pin<KBox<Work<SyncJob>>>,
    /// Whether the first counters have been made. Until then, the work is never queued.
    has_started: Atomic<bool>,
}

impl CountHotplug {
    pub(super) fn new(count: Arc<SharedCount>) -> Result<Arc<Self>> {
        let hotplug_handler = Self {
            sync_counters: kext::new_work!(SyncJob(count.clone()))?,
            count,
            has_started: Atomic::new(false),
        };
        Ok(Arc::new(hotplug_handler, GFP_KERNEL)?)
    }

    /// Makes the first counters, once this handler has been registered.
    pub(super) fn start(&self) -> Result {
        self.count.sync_counters()?;
        self.has_started.xchg(true, Full);
        // A CPU may have come meanwhile.
        self.sync_counters.queue(0);
        Ok(())
    }

    fn changed(&self, cpu: CpuId) {
        self.count.note_hotplug(cpu);
        if self.has_started.load(Relaxed) {
            self.sync_counters.queue(0);
        }
    }
}

impl Hotplug for CountHotplug {
    fn online(&self, cpu: CpuId) -> Result {
        self.changed(cpu);
        Ok(())
    }

    fn offline(&self, cpu: CpuId) {
        self.changed(cpu);
    }
}
