// SPDX-License-Identifier: MIT OR Apache-2.0

//! The limits that the module puts on settings.

use crate::uapi::*;

/// The most callers of one sample.
pub const MOST_CALLERS: u64 = OPROFILE_MAX_DEPTH as u64;
/// The most bytes of a stack that are copied.
pub const MOST_STACK_BYTES: u64 = OPROFILE_MAX_STACK_BYTES as u64;
/// The longest time that a quiet group of counters keeps its turn.
pub const LONGEST_GROUP_TIMEOUT_MS: u64 = OPROFILE_MAX_GROUP_TIMEOUT_MS as u64;
/// The watershed of a new mount, in words.
pub const DEFAULT_WATERSHED: u64 = OPROFILE_DEFAULT_WATERSHED as u64;

// The crates above this one cannot see the header.
const _: () = assert!(oprofile_plan::MOST_COUNTERS == OPROFILE_MAX_COUNTERS as usize);
const _: () = assert!(oprofile_plan::MOST_GROUPS == OPROFILE_MAX_GROUPS as usize);
const _: () = assert!(oprofile_record::HeldFile::MOST_IN_USE == OPROFILE_MAX_COOKIES as usize);
