// SPDX-License-Identifier: MIT OR Apache-2.0

//! Sampling the running kernel.
//!
//! Each CPU has a ring for each sampled event, and one more for the records of processes and their
//! mappings. So a count of lost samples is exact, and a flood of samples costs no mapping.

mod backend;
mod capabilities;
mod clock;
mod cpu_events;
mod files;
mod host;
mod hotplug;
mod refusals;
mod reports;
mod ring;
mod run;
mod setup;
mod tasks;

pub use backend::PerfEvents;
pub use capabilities::{capabilities, may_sample_kernel};
pub use setup::{SampledEvent, Scope, Setup};
