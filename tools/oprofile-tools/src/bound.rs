// SPDX-License-Identifier: MIT OR Apache-2.0

//! The bound on the profile of a daemon that runs unattended, and does not rotate by time.

/// The daemon's option that asks for it.
pub const OPTION: &str = "--bounded";
/// The profile is closed as a period when it has this many files and directories.
pub const MOST_FILES: u64 = 10_000;
/// It is also closed when it takes this many MiB.
pub const MOST_MIB: u64 = 128;
/// The default of `--keep` for such periods.
pub const KEPT_PROFILES: u64 = 8;
