// SPDX-License-Identifier: GPL-2.0

//! Safe abstractions that the `kernel` crate lacks.
//!
//! Nearly all of the project's `unsafe` kernel code lives here. Nothing here knows about profiling.

pub mod cpu;
pub mod dcookie;
pub mod fs;
pub mod hotplug;
pub mod inode;
pub mod irq;
pub mod mm;
pub mod modules;
pub mod mount;
pub mod paged;
pub mod path;
#[cfg(CONFIG_PERF_EVENTS)]
pub mod perf;
pub mod probes;
pub mod rcu;
pub mod remap;
#[cfg(CONFIG_S390)]
pub mod s390;
pub mod stack;
pub mod task;
#[cfg(not(CONFIG_S390))]
pub mod thread;
pub mod ticks;
pub mod time;
mod tracepoint;
pub mod work;

#[allow(dead_code, improper_ctypes, non_camel_case_types, unreachable_pub)]
#[allow(clippy::undocumented_unsafe_blocks)]
mod shim {
    use kernel::bindings::*;

    include!(concat!(env!("OPROFILE_OBJ"), "/lib/kext/shim_generated.rs"));
}

/// The period of the scheduler's tick, in nanoseconds.
pub const TICK_NS: u64 = shim::KEXT_TICK_NSEC;
