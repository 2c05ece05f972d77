// SPDX-License-Identifier: GPL-2.0

//! Running on each busy CPU now and then, without ever waking one.

use crate::tracepoint::Attached;
use kernel::{
    prelude::*,
    sync::Arc, //
};

/// An observer of the task switches and timer interrupts of all CPUs.
pub trait TickObserver: Send + Sync + 'static {
    /// The current task is about to leave its CPU, or a timer has interrupted it.
    ///
    /// The scheduler's locks may be held.
    fn tick(&self);
}

/// Keeps a [`TickObserver`] attached. Dropping it waits for calls in progress, so that may sleep.
pub struct Ticks<T: TickObserver> {
    _attached: Attached<Arc<T>>,
}

impl<T: TickObserver> Ticks<T> {
    /// Attaches `observer`. Fails with `ENOSYS` if the kernel lacks one of the tracepoints.
    pub fn attach(observer: Arc<T>) -> Result<Self> {
        let probes = [
            (c"sched_switch", Self::on_switch as *mut c_void),
            (c"hrtimer_expire_entry", Self::on_timer as *mut c_void),
        ];
        Ok(Self {
            // SAFETY: Each function has its tracepoint's ABI (there is no CFI), and takes an
            // `Arc<T>`.
            _attached: unsafe { Attached::new(observer, &probes) }?,
        })
    }

    extern "C" fn on_switch(observer: &Arc<T>, _: bool, _: *mut c_void, _: *mut c_void, _: c_uint) {
        observer.tick();
    }

    extern "C" fn on_timer(observer: &Arc<T>, _timer: *mut c_void, _now: i64) {
        observer.tick();
    }
}
