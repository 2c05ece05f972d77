// SPDX-License-Identifier: MIT OR Apache-2.0

//! When a sample of IBM Z's sampling facility was taken.
//!
//! perf gives it the time at which its block was drained, which can be 126 intervals later. But the
//! samples of one CPU are in order, and at least one interval apart. Counting on from the drain
//! before gives the earliest time, and counting back from its own drain the latest.

use std::ops::RangeInclusive;

/// A pause of this length between two records lies between two drains. A drain can also leave
/// behind the samples that were taken this long before it.
const DRAIN_GAP_NS: u64 = 1_000_000;
/// Between two followed tasks, the kernel may switch without a drain. That takes less than this.
const DIRECT_SWITCH_NS: u64 = 50_000;

/// The samples of one CPU that wait for the end of their drain.
pub struct LateSamples<T> {
    interval_ns: u64,
    /// The earliest time of the next sample.
    earliest: u64,
    last_written: u64,
    /// When a followed task has last left the CPU.
    switched_out: u64,
    waiting: Vec<(RangeInclusive<u64>, T)>,
}

impl<T> LateSamples<T> {
    pub fn new(interval_ns: u64) -> Self {
        Self {
            interval_ns,
            earliest: 0,
            last_written: 0,
            switched_out: 0,
            waiting: Vec::new(),
        }
    }

    /// Notes that every later record is of a sample that was taken after `time`.
    pub fn resume(&mut self, time: u64) {
        self.earliest = self.earliest.max(time);
    }

    /// Notes that a followed task has left the CPU, or has come to it.
    pub fn switch(&mut self, time: u64, is_out: bool) {
        if is_out {
            self.switched_out = time;
        } else if self.last_written >= self.switched_out
            || time.saturating_sub(self.switched_out) > DIRECT_SWITCH_NS
        {
            self.resume(time);
        }
    }

    /// Adds a sample whose record has the time `written`.
    pub fn push(&mut self, written: u64, sample: T) {
        if written.saturating_sub(self.last_written) > DRAIN_GAP_NS {
            self.resume(self.last_written.saturating_sub(DRAIN_GAP_NS));
        }
        self.waiting.push((self.earliest..=written, sample));
        self.earliest = self.earliest.saturating_add(self.interval_ns).min(written);
        self.last_written = written;
    }

    /// Takes the samples, each with the times at which it can have been taken. None has waited for
    /// longer than `most_ns`.
    pub fn take(&mut self, most_ns: u64) -> Vec<(RangeInclusive<u64>, T)> {
        let mut limit = u64::MAX;
        for (window, _) in self.waiting.iter_mut().rev() {
            let (oldest, latest) = (
                window.end().saturating_sub(most_ns),
                limit.min(*window.end()),
            );
            // A drain that was interrupted can pass for two, and then its bounds cross.
            let earliest = Some(*window.start()).filter(|earliest| *earliest <= latest);
            *window = earliest.unwrap_or(0).max(oldest).min(latest)..=latest;
            limit = latest.saturating_sub(self.interval_ns);
        }
        std::mem::take(&mut self.waiting)
    }

    /// When anything was last heard of this CPU.
    pub fn last_news(&self) -> u64 {
        self.last_written.max(self.earliest).max(self.switched_out)
    }
}
