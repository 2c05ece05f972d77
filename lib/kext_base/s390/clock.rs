// SPDX-License-Identifier: GPL-2.0

//! The machine's time-of-day clock, and Linux's monotonic one.

use crate::shim;
use kernel::bindings;

/// The time by `CLOCK_MONOTONIC`, in nanoseconds.
pub fn now_ns() -> u64 {
    // SAFETY: It only reads the clock.
    unsafe { bindings::ktime_get() as u64 }
}

/// The time-of-day clock, in which a microsecond is 4096.
pub fn time_of_day() -> u64 {
    // SAFETY: It only reads the clock.
    unsafe { shim::kext_tod_clock() }
}
