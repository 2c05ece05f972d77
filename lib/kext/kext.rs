// SPDX-License-Identifier: GPL-2.0

//! The safe abstractions that a profiler needs, and that the `kernel` crate lacks.
//!
//! This crate and `kext_base` hold nearly all of the project's `unsafe` code and C, and no policy.
//! It is linked into `oprofile.ko`, and exports nothing.
//!
//! - [`fs::Registration`] serves a tree of [`fs::File`]s as a file system.
//! - [`probes::Probes`] reports forks, exits, execs and unmounts, and each change of an address
//!   space, which it shows as a [`mm::LockedMm`].
//! - [`path::MappedFile`] holds a file that is mapped there, and [`inode::Inode`] tells its state.
//! - [`irq::Frame`] is the code that an interrupt has interrupted, and [`stack`] finds its callers.
//! - [`work::Work`], `thread::Thread` and `perf::Counter` run work later, on one CPU, or at each
//!   overflow of a counter.
//!
//! A type that registers a callback unregisters it when it is dropped, and waits for running calls.

pub mod cgroup;
pub mod dcookie;
pub mod fs;
pub mod inode;
pub mod irq;
pub mod mapping;
pub mod mm;
pub mod modules;
pub mod mount;
pub mod number_file;
pub mod path;
#[cfg(CONFIG_PERF_EVENTS)]
pub mod perf;
pub mod probes;
pub mod rcu;
pub mod remap;
mod shim;
pub mod stack;
pub mod task;
#[cfg(not(CONFIG_S390))]
pub mod thread;
pub mod ticks;
pub mod time;
mod tracepoint;
pub mod words;
pub mod work;
