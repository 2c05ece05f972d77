// SPDX-License-Identifier: GPL-2.0

//! Moving samples from a source's queues to the event buffer.
//!
//! A [`Run`] lasts from a start to its stop. Its `pipeline` drains one CPU at a time, in that CPU's
//! `workspace`: equal samples `merge`, and each distinct one is looked up by the `resolver`. The
//! `recorder` feeds that history from the kernel's tracepoints, and the `sweep` keeps it short.

mod image;
mod merge;
mod moves;
mod pipeline;
mod recorder;
mod resolver;
mod run;
mod stack_copy;
mod sweep;
mod workspace;

pub(crate) use run::Run;
