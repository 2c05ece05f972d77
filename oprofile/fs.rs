// SPDX-License-Identifier: GPL-2.0

//! oprofilefs, the file system through which user space controls the profiler and reads it.

mod ioctl;
mod legacy;
mod stats;
mod tree;

pub(crate) use legacy::LegacyParameters;
pub(crate) use stats::StatsFiles;
pub(crate) use tree::tree;
