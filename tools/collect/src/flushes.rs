// SPDX-License-Identifier: MIT OR Apache-2.0

//! Flushing the back end at intervals, which tells how old the samples of a batch can be.

use oprofile_hotspot::Window;
use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

pub const SHORTEST_WAIT: Duration = Duration::from_millis(40);
/// The wait while no sample has come.
const WAIT_WHILE_IDLE: Duration = Duration::from_secs(16);
/// A read may have been under way during a flush, so only the one after it is sure to have all.
const BATCHES_THAT_ANSWER: u8 = 2;

struct Flush {
    began: Instant,
    ended: Instant,
    /// The batches that have been read since its end.
    batches: u8,
}

pub struct Flushes {
    unanswered: VecDeque<Flush>,
    /// Every sample from before this has been counted.
    counted_until: Instant,
    last: Instant,
    last_sample: Instant,
}

impl Flushes {
    /// Sampling must not have begun.
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            unanswered: VecDeque::new(),
            counted_until: now,
            last: now,
            last_sample: now,
        }
    }

    /// When the next flush is due, if one is `wanted` after so much time.
    pub fn due(&self, wanted: Duration) -> Instant {
        let idle = self.last.saturating_duration_since(self.last_sample) / 8;
        self.last + wanted.max(idle.min(WAIT_WHILE_IDLE))
    }

    pub fn note(&mut self, began: Instant) {
        self.last = Instant::now();
        self.unanswered.push_back(Flush {
            began,
            ended: self.last,
            batches: 0,
        });
    }

    pub fn note_sample(&mut self) {
        self.last_sample = Instant::now();
    }

    /// The window of the next batch, which was read at `time`.
    pub fn window_of_batch(&mut self, time: Instant) -> Window {
        let from = self.counted_until;
        for flush in self.unanswered.iter_mut().filter(|it| it.ended < time) {
            flush.batches += 1;
        }
        while let Some(flush) =
            (self.unanswered.front()).filter(|it| it.batches >= BATCHES_THAT_ANSWER)
        {
            self.counted_until = flush.began;
            self.unanswered.pop_front();
        }
        Window { from, to: time }
    }
}
