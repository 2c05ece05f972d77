// SPDX-License-Identifier: MIT OR Apache-2.0

//! Between a source's intervals and samples a second.

use crate::{event::Source, facility::Facility, intervals::out_of_step, refusal::NO_FACILITY};
use anyhow::{ensure, Context, Result};
use oprofile_stream::uapi::{OPROFILE_MAX_TIMER_NS, OPROFILE_MIN_TIMER_NS};
use std::ops::RangeInclusive;

/// What one source offers.
pub struct Rates {
    /// Not the counters, which have no rate.
    pub source: Source,
    /// The file that holds the interval.
    pub knob: &'static str,
    /// That of an interval.
    pub unit: &'static str,
    /// How many of those make a second.
    pub units_per_second: u64,
    /// Those that it can take.
    pub intervals: RangeInclusive<u64>,
}

impl Rates {
    /// The facility's file.
    pub const HARDWARE_KNOB: &str = "hwsampling/hw_interval";
    /// The timer's.
    pub const TIMER_KNOB: &str = "timer/interval_ns";

    /// Those of each source that this machine has.
    pub fn available() -> Result<impl Iterator<Item = Self>> {
        let hardware = Facility::query()?.map(|facility| Self {
            source: Source::Hardware,
            knob: Self::HARDWARE_KNOB,
            unit: "cycles",
            units_per_second: facility.cycles_per_second,
            intervals: facility.intervals,
        });
        let timer = Self {
            source: Source::Timer,
            knob: Self::TIMER_KNOB,
            unit: "ns",
            units_per_second: 1_000_000_000,
            intervals: OPROFILE_MIN_TIMER_NS.into()..=OPROFILE_MAX_TIMER_NS.into(),
        };
        Ok(hardware.into_iter().chain([timer]))
    }

    /// Fails if the machine lacks that source.
    pub fn of(source: Source) -> Result<Self> {
        ensure!(
            source != Source::Counters,
            "a counter has no rate, but a COUNT of events. Give that in -e, or choose the timer with -e TIMER"
        );
        let found = Self::available()?.find(|rates| rates.source == source);
        found.context(NO_FACILITY)
    }

    /// One that gives this rate within 1 %. Never 0, which would ask the timer for its default.
    pub fn interval(&self, hertz: u64) -> u64 {
        let ideal = self.invert(hertz).max(1);
        match self.source {
            Source::Hardware => out_of_step(ideal, self.units_per_second, &self.intervals),
            // The kernel varies the timer's period by itself.
            Source::Timer | Source::Counters => ideal,
        }
    }

    /// The whole rates that are possible.
    pub fn hertz(&self) -> RangeInclusive<u64> {
        let (shortest, longest) = self.intervals.clone().into_inner();
        self.units_per_second.div_ceil(longest)..=self.units_per_second / shortest
    }

    /// Fails unless that rate is possible.
    pub fn check(&self, hertz: u64) -> Result<()> {
        let (least, most) = self.hertz().into_inner();
        ensure!(
            self.hertz().contains(&hertz),
            "the {} cannot sample at {hertz} Hz; choose a rate from {least} to {most} Hz",
            self.source
        );
        Ok(())
    }

    /// What the kernel makes of `interval`.
    pub fn describe(&self, interval: u64) -> String {
        let interval = interval.clamp(*self.intervals.start(), *self.intervals.end());
        format!(
            "{} Hz (every {interval} {})",
            self.invert(interval),
            self.unit
        )
    }

    fn invert(&self, value: u64) -> u64 {
        (self.units_per_second + value / 2) / value.max(1)
    }
}
