// SPDX-License-Identifier: GPL-2.0

//! The safe abstractions that a sampling driver needs, and that the `kernel` crate lacks.
//!
//! [`cpu::PerCpu`] holds a value for each CPU, and [`cpu::run_on`] runs code on one of them. A
//! [`hotplug::Registration`] keeps something started on every online CPU. The module `s390` wraps
//! the instructions, the interruption and the pages of the sampling facility.
//!
//! On s390 this crate is linked into `hwsampler.ko`, which exports it. What only the profiler needs
//! belongs in the crate `kext`, so that the driver stays small.

pub mod cpu;
pub mod hotplug;
pub mod memory;
pub mod privilege;
#[cfg(CONFIG_S390)]
pub mod s390;
mod shim;
