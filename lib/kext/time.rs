// SPDX-License-Identifier: GPL-2.0

//! Clocks as plain numbers, to compare with the times of files and processes.

use crate::shim;

/// Nanoseconds since the boot, by the clock that dates processes.
pub fn boot_ns() -> u64 {
    // SAFETY: It only reads the clock.
    unsafe { shim::kext_boot_ns() }
}

/// Nanoseconds since 1970, by the clock that dates files.
pub fn real_ns() -> u64 {
    // SAFETY: It only reads the clock.
    unsafe { shim::kext_real_ns() }
}
