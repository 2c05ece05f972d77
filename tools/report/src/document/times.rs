// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counting a document's samples in steps of time.

use super::{StackSample, Timeline};
use crate::{Exactness, Selection, Steps};
use oprofile_store::log::Span;

/// Beyond so many pairs of a sample and a step, the steps get longer.
const MOST_PAIRS: usize = 2 << 20;

pub(super) struct Times {
    steps: Steps,
    start: u64,
    end: u64,
    /// For each sample, pairs of a step and a count, by rising step.
    counts: Vec<Vec<[u64; 2]>>,
    pairs: usize,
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
            counts: Vec::new(),
            pairs: 0,
            limit: MOST_PAIRS,
            exactness: Exactness::default(),
        })
    }

    /// The step of samples with this `time`. It holds until the next call.
    pub fn step_of(&mut self, time: Span) -> u64 {
        if self.pairs >= self.limit {
            self.steps.length *= 2;
            self.steps.count = self.steps.count.div_ceil(2);
            for pairs in &mut self.counts {
                pairs.iter_mut().for_each(|[step, _]| *step /= 2);
                pairs.dedup_by(|[step, count], [kept, sum]| {
                    *sum = sum.saturating_add(*count * u64::from(step == kept));
                    step == kept
                });
            }
            self.pairs = self.counts.iter().map(Vec::len).sum();
            // Samples that all differ stay as many, however long the steps.
            self.limit = MOST_PAIRS.max(self.pairs / 2 * 3);
        }
        self.steps.index(time)
    }

    #[inline]
    pub fn add(&mut self, sample: usize, step: u64, count: u64) {
        if self.counts.len() <= sample {
            self.counts
                .resize_with(sample + 1, || Vec::with_capacity(1));
        }
        let pairs = &mut self.counts[sample];
        match pairs.binary_search_by_key(&step, |[step, _]| *step) {
            Ok(index) => pairs[index][1] = pairs[index][1].saturating_add(count),
            Err(index) => {
                pairs.insert(index, [step, count]);
                self.pairs += 1;
            }
        }
    }

    /// Gives each sample the index that `indices` has for it.
    pub fn renumber(&mut self, indices: &[usize]) {
        self.pairs = 0;
        for (pairs, &sample) in std::mem::take(&mut self.counts).into_iter().zip(indices) {
            (pairs.into_iter()).for_each(|[step, count]| self.add(sample, step, count));
        }
    }

    /// Gives `samples` their times.
    pub fn finish(self, samples: &mut [StackSample]) -> Timeline {
        for (sample, pairs) in samples.iter_mut().zip(self.counts) {
            sample.times = pairs;
        }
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
