// SPDX-License-Identifier: GPL-2.0

//! The counter source: performance counters that interrupt on overflow.
//!
//! At a start, the `settings` from the `files` become a `plan`. Each CPU has `cpu_counters` for the
//! plan's events, whose overflows put samples into its `overflow_queue`. A thread switches to the
//! next group of events when the `schedule` says so, because an NMI may not.

mod cpu_counters;
mod files;
mod overflow_queue;
mod plan;
mod schedule;
mod settings;
mod source;

pub(super) use settings::Storage;
pub(super) use source::Counters;
