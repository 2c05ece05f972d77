// SPDX-License-Identifier: GPL-2.0

//! Clocks as plain numbers, to compare with the times of files and processes.

use crate::shim;
use kernel::{
    bindings,
    cpu::CpuId,
    cpumask::Cpumask, //
};

/// The period of the scheduler's tick, in nanoseconds.
pub const TICK_NS: u64 = shim::KEXT_TICK_NSEC;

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

/// One moment, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Clocks {
    /// The time since the boot.
    pub monotonic: u64,
    /// The time since 1970.
    pub real: u64,
    /// For how long the hypervisor has kept one CPU waiting.
    pub stolen: u64,
    /// For how long that CPU has had nothing to do.
    pub waited: u64,
}

/// Reads the clocks for `cpu`, from any CPU. Returns `None` for one that cannot exist.
pub fn cpu_clocks(cpu: CpuId) -> Option<Clocks> {
    // SAFETY: The mask is a static of the kernel.
    if !unsafe { Cpumask::from_raw(&raw const bindings::__cpu_possible_mask) }.test(cpu) {
        return None;
    }
    let mut now = shim::kext_clocks::default();
    // SAFETY: A possible CPU has its statistics, and `now` is valid for writes.
    unsafe { shim::kext_cpu_clocks(cpu.as_u32(), &mut now) };
    Some(Clocks {
        monotonic: now.monotonic,
        real: now.real,
        stolen: now.stolen,
        waited: now.waited,
    })
}
