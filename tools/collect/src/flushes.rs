// SPDX-License-Identifier: MIT OR Apache-2.0

//! Flushing the back end at intervals, which tells how old the samples of a batch can be.

use oprofile_hotspot::Window;
use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

const SHORTEST_WAIT: Duration = Duration::from_millis(40);
/// The wait of an always-on daemon, which is that between the hardware's own alerts.
const USUAL_WAIT: Duration = Duration::from_secs(8);
/// The wait while no work has been sampled for long.
const WAIT_WHILE_IDLE: Duration = Duration::from_secs(32);
/// A flush and the write after it give fewer samples than this, so they do not call for the next.
const SAMPLES_OF_WORK: u64 = 32;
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
    last_work: Instant,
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
            last_work: now,
        }
    }

    /// When the next flush is due. It may be `wanted` sooner than usual.
    pub fn due(&self, wanted: Option<Duration>) -> Instant {
        let idle = |since| self.last.saturating_duration_since(since);
        let (wait, idle) = match wanted {
            Some(wait) => (wait.max(SHORTEST_WAIT), idle(self.last_sample) / 8),
            None => (USUAL_WAIT, idle(self.last_work)),
        };
        self.last + wait.max(idle.min(WAIT_WHILE_IDLE))
    }

    pub fn note(&mut self, began: Instant) {
        self.last = Instant::now();
        self.unanswered.push_back(Flush {
            began,
            ended: self.last,
            batches: 0,
        });
    }

    pub fn note_samples(&mut self, count: u64) {
        if count > 0 {
            self.last_sample = Instant::now();
        }
        if count >= SAMPLES_OF_WORK {
            self.last_work = self.last_sample;
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_work_keeps_an_always_on_daemon_flushing() {
        let mut flushes = Flushes::new();
        flushes.last_work -= WAIT_WHILE_IDLE;
        let mut waits_after = |samples| {
            flushes.note_samples(samples);
            flushes.note(Instant::now());
            [None, Some(Duration::from_secs(1))]
                .map(|it| (flushes.due(it) - flushes.last).as_secs())
        };
        assert_eq!(waits_after(5), [32, 1]);
        assert_eq!(waits_after(500), [8, 1]);
    }
}
