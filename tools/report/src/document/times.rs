// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counting a document's samples in steps of time.

use super::{StackSample, Timeline};
use crate::{Exactness, Selection, Steps};
use foldhash::HashMap;
use oprofile_store::log::Span;

/// Beyond so many pairs of a sample and a step, the steps get longer.
const MOST_PAIRS: usize = 2 << 20;

pub(super) struct Times {
    steps: Steps,
    start: u64,
    end: u64,
    /// By a sample's index and a step's.
    counts: HashMap<(u32, u32), u64>,
    /// The number of pairs at which the steps get longer next.
    limit: usize,
    pub exactness: Exactness,
}

impl Times {
    /// Returns `None` if the samples have no times, or if no steps are wanted.
    pub fn new(selection: &Selection, most_steps: u64) -> Option<Self> {
        let time = selection.time().filter(|_| most_steps > 0)?;
        Some(Self {
            steps: Steps::covering(time, most_steps, selection.kept_step),
            start: selection.whole_time?.begin,
            end: time.end,
            counts: HashMap::default(),
            limit: MOST_PAIRS,
            exactness: Exactness::default(),
        })
    }

    /// The step of samples with this `time`. It holds until the next call.
    pub fn step_of(&mut self, time: Span) -> u32 {
        if self.counts.len() >= self.limit {
            self.steps.length *= 2;
            self.steps.count = self.steps.count.div_ceil(2);
            for ((sample, step), count) in std::mem::take(&mut self.counts) {
                self.add(sample, step / 2, count);
            }
            // Samples that all differ stay as many, however long the steps.
            self.limit = MOST_PAIRS.max(self.counts.len() / 2 * 3);
        }
        self.steps.index(time) as u32
    }

    pub fn add(&mut self, sample: u32, step: u32, count: u64) {
        let sum = self.counts.entry((sample, step)).or_default();
        *sum = sum.saturating_add(count);
    }

    /// Gives each sample the index that `indices` has for it.
    pub fn renumber(&mut self, indices: &[u32]) {
        for ((sample, step), count) in std::mem::take(&mut self.counts) {
            self.add(indices[sample as usize], step, count);
        }
    }

    /// Gives `samples` their times.
    pub fn finish(self, samples: &mut [StackSample]) -> Timeline {
        for ((sample, step), count) in self.counts {
            samples[sample as usize].times.push([step.into(), count]);
        }
        samples
            .iter_mut()
            .for_each(|sample| sample.times.sort_unstable());
        Timeline {
            start_ms: self.start,
            begin_ms: self.steps.begin,
            end_ms: self.end,
            step_ms: self.steps.length,
            steps: self.steps.count,
            exact_ms: self.exactness.usual(),
        }
    }
}
