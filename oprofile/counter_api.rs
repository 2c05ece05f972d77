// SPDX-License-Identifier: GPL-2.0

//! The counter API, which lends performance counters to other modules.
//!
//! The `c_api` has the functions of `oprofile_counter.h`. The `registry` gives each caller a token,
//! which stands for a `count` of one event on all CPUs. Starting and stopping work its `stopwatch`.

mod c_api;
mod count;
mod header;
mod hotplug;
mod registry;
mod stopwatch;

pub(crate) use registry::Service;
