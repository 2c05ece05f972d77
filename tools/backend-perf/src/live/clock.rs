// SPDX-License-Identifier: MIT OR Apache-2.0

//! The clock of perf's records, and how it lies to the others.

use rustix::time::{clock_gettime, ClockId};

fn read(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The present time of the records.
pub fn now() -> u64 {
    read(ClockId::Monotonic)
}

/// A record's time, in nanoseconds since 1970.
pub fn to_real(time: u64) -> u64 {
    (read(ClockId::Realtime) + time).saturating_sub(now())
}

/// Nanoseconds since 1970, as a record's time.
pub fn from_real(time: u64) -> u64 {
    time.saturating_sub(to_real(0))
}

/// A record's time, in nanoseconds since the boot.
pub fn to_boot(time: u64) -> u64 {
    (read(ClockId::Boottime) + time).saturating_sub(now())
}
