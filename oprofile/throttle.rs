// SPDX-License-Identifier: GPL-2.0

//! Bounding how often ordinary users can make us interrupt every CPU.

use kernel::{
    prelude::*,
    sync::{
        new_mutex,
        Mutex, //
    },
    time::{
        delay::fsleep,
        Delta, //
    }, //
};
use kext::time::boot_ns;

const LEAST_GAP_NS: u64 = 250_000_000;

/// Runs one kind of job at most four times a second. Those who wait together share one run.
#[pin_data]
pub(crate) struct Throttle {
    /// When the last run began.
    #[pin]
    last: Mutex<u64>,
}

impl Throttle {
    pub(crate) fn new() -> impl PinInit<Self> {
        pin_init!(Self { last <- new_mutex!(0) })
    }

    /// Returns once a run of the job, this `job` or another's, has begun and ended since the call.
    pub(crate) fn run(&self, job: impl FnOnce()) {
        let asked = boot_ns();
        let mut last = self.last.lock();
        if *last > asked {
            return;
        }
        if let Some(early @ 1..) = (*last + LEAST_GAP_NS).checked_sub(boot_ns()) {
            fsleep(Delta::from_nanos(early as i64));
        }
        *last = boot_ns();
        job();
    }
}
