// SPDX-License-Identifier: MIT OR Apache-2.0

//! Showing names that profiled programs have chosen.

pub use oprofile_report::text::printable;
