// SPDX-License-Identifier: GPL-2.0

//! When each sample was taken. This file needs no kernel, and is tested on the host.
//!
//! An entry has no time. But a [`Mark`] ties a position to a time, and samples are at least one
//! interval apart. So counting on from the mark before a sample gives its earliest time, and
//! counting back from the mark after it gives its latest. The two differ by as long as the CPU has
//! taken no samples between those marks: in a pause, an overflow, or a wait of a shared CPU.

use core::ops::{
    DerefMut,
    Range, //
};

/// The samples of one run lie so close together, if the marks allow that.
const LONGEST_RUN_NS: u64 = 4_000_000;

/// A position, and the time at which the ring stood there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) position: u64,
    /// No earlier sample was taken after this.
    pub(crate) reached: u64,
    /// No other sample was taken before this.
    pub(crate) left: u64,
}

/// One moment, by both clocks.
#[derive(Clone, Copy)]
pub(crate) struct Now {
    pub(crate) time_of_day: u64,
    pub(crate) ns: u64,
}

impl Now {
    /// The nanoseconds of a block's timestamp, unless that lies in the future or before the boot.
    pub(crate) fn ns_of(self, timestamp: u64) -> Option<u64> {
        let age = self.time_of_day.wrapping_sub(timestamp);
        self.ns.checked_sub(age.checked_mul(125)? / 512)
    }
}

/// The marks of one ring that lie among its unread samples.
pub(crate) struct Timing<Room> {
    /// A queue, in the order of the positions, which all differ.
    marks: Room,
    first: usize,
    length: usize,
    /// The last mark that the reader has passed.
    passed: Mark,
}

impl<Room: DerefMut<Target = [Mark]>> Timing<Room> {
    /// The length of `room` is a power of two. No sample is taken before `now`.
    pub(crate) fn new(room: Room, now: u64) -> Self {
        Self {
            marks: room,
            first: 0,
            length: 0,
            passed: Mark {
                left: now,
                ..Mark::default()
            },
        }
    }

    fn slot(&mut self, index: usize) -> &mut Mark {
        let last = self.marks.len() - 1;
        &mut self.marks[(self.first + index) & last]
    }

    /// Adds a mark. Without room for it, times are only less exact.
    pub(crate) fn note(&mut self, mark: Mark) {
        if let Some(last) = self.length.checked_sub(1).map(|index| self.slot(index)) {
            if last.position == mark.position {
                last.left = last.left.max(mark.left);
            }
            if last.position >= mark.position {
                return;
            }
        }
        if self.length < self.marks.len() {
            *self.slot(self.length) = mark;
            self.length += 1;
        }
    }

    fn pass(&mut self, mark: Mark) {
        if mark.position >= self.passed.position && mark.left >= self.passed.left {
            self.passed = mark;
        }
    }

    /// The mark of a block that ends at `position`, unless its time cannot be true.
    ///
    /// The hardware may stamp a block with its last sample, or only with the next.
    pub(crate) fn of_block(&self, position: u64, time: Option<u64>) -> Option<Mark> {
        let time = time.filter(|time| *time >= self.passed.left)?;
        Some(Mark {
            position,
            reached: time,
            left: time,
        })
    }

    /// Takes a run from the start of `unread`, and returns its end and its times.
    ///
    /// `limit` lies at or after the end of `unread`. Samples are at least `spacing` apart.
    pub(crate) fn next_run(
        &mut self,
        unread: Range<u64>,
        limit: Mark,
        spacing: u64,
    ) -> (u64, Range<u64>) {
        let mut next = limit;
        while self.length > 0 {
            let mark = *self.slot(0);
            if mark.position > unread.start {
                next = mark;
                break;
            }
            self.pass(mark);
            (self.first, self.length) = (
                self.first.wrapping_add(1) % self.marks.len(),
                self.length - 1,
            );
        }
        let most = (LONGEST_RUN_NS / spacing.max(1)).max(1);
        let end = unread.end.min(next.position).min(unread.start + most);
        let latest_by = |mark: Mark| mark.reached.saturating_sub((mark.position - end) * spacing);
        let latest = latest_by(next).min(latest_by(limit));
        let earliest = self.passed.left + (unread.start - self.passed.position) * spacing;
        // The bounds cross if the CPU is faster than it says.
        let time = earliest.min(latest).max(self.passed.left)
            ..earliest.max(latest).min(next.reached.min(limit.reached));
        if end == limit.position {
            self.pass(limit);
        }
        (end, time.start.min(time.end)..time.end)
    }
}
