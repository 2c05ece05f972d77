// SPDX-License-Identifier: MIT OR Apache-2.0

//! Converting between a source's intervals and samples a second.

use crate::{intervals::out_of_step, source_kind::SourceKind};
use anyhow::{ensure, Result};
use std::ops::RangeInclusive;

/// The intervals that the sampling facility or the timer offers.
pub struct Rates {
    /// The source that offers them.
    pub source: SourceKind,
    /// The name of the intervals' unit.
    pub unit: &'static str,
    /// How many of those units make a second.
    pub units_per_second: u64,
    /// The possible intervals.
    pub intervals: RangeInclusive<u64>,
    /// Whether the source varies its period around the interval.
    pub varies: bool,
}

impl Rates {
    /// An interval that gives this rate within 1 %. It is never 0, which would ask the timer for its default.
    pub fn interval(&self, hertz: u64) -> u64 {
        let ideal = self.invert(hertz).max(1);
        match self.varies {
            true => ideal,
            false => out_of_step(self.source, ideal, self.units_per_second, &self.intervals),
        }
    }

    /// The whole rates that are possible.
    pub fn hertz(&self) -> RangeInclusive<u64> {
        let (shortest, longest) = self.intervals.clone().into_inner();
        self.units_per_second.div_ceil(longest)..=self.units_per_second / shortest
    }

    /// Fails unless the rate is possible.
    pub fn check(&self, hertz: u64) -> Result<()> {
        let (least, most) = self.hertz().into_inner();
        ensure!(
            self.hertz().contains(&hertz),
            "the {} cannot sample at {hertz} Hz; choose a rate from {least} to {most} Hz",
            self.source
        );
        Ok(())
    }

    /// The rate and the interval that the kernel makes of `interval`, in words.
    pub fn describe(&self, interval: u64) -> String {
        let interval = interval.clamp(*self.intervals.start(), *self.intervals.end());
        format!(
            "{} Hz (every {interval} {})",
            self.invert(interval),
            self.unit
        )
    }

    /// The rate of an interval, or the interval of a rate.
    pub fn invert(&self, value: u64) -> u64 {
        (self.units_per_second + value / 2) / value.max(1)
    }
}
