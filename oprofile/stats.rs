// SPDX-License-Identifier: GPL-2.0

//! The statistics: each sample that a CPU takes is counted under exactly one [`Outcome`].
//!
//! A drain sums into [`Counts`] of its own, and then adds those to the [`Stats`] that oprofilefs
//! shows. The [`CpuTimeMeter`] tells how many samples were due in the meantime.

mod counts;
mod cpu_time;
mod totals;

pub(crate) use counts::{
    Counts,
    GapRecord,
    Metric,
    Outcome, //
};
pub(crate) use cpu_time::{
    CpuTimeMeter,
    Span, //
};
pub(crate) use totals::{
    Figure,
    Stats, //
};
