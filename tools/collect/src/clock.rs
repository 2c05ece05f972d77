// SPDX-License-Identifier: MIT OR Apache-2.0

//! From the clock of samples to that of the calendar.

use oprofile_record::TimeSpan;
use oprofile_store::log::Span;
use rustix::time::{clock_gettime, ClockId};
use std::time::Duration;

/// The nanoseconds since 1970 at which `CLOCK_MONOTONIC` was zero.
pub fn monotonic_epoch() -> u64 {
    let read = |clock| Duration::try_from(clock_gettime(clock)).unwrap_or_default();
    (read(ClockId::Realtime).saturating_sub(read(ClockId::Monotonic))).as_nanos() as u64
}

/// The milliseconds since 1970 that hold `time`, whose clock was zero at `epoch`.
pub fn span_of(time: TimeSpan, epoch: u64) -> Span {
    let [begin, end] = [time.earliest, time.latest].map(|ns| ns.wrapping_add(epoch));
    Span {
        begin: begin.min(end) / 1_000_000,
        end: end.div_ceil(1_000_000),
    }
}
