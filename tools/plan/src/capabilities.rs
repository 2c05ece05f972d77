// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a machine can do, as a back end finds it at run time.

use crate::{rates::Rates, source_kind::SourceKind};
use anyhow::{bail, Result};
use std::ops::RangeInclusive;

/// What to say to somebody who asks IBM Z's counters for samples.
pub const NO_COUNTER_SAMPLES: &str =
    "IBM Z's counters cannot interrupt, so they give no samples and need \
    no groups. Use hardware sampling, with --event=HWSAMPLING:CYCLES, or count events with ocount";

/// The kinds of machine, which differ in the source that they have beside the timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// It may have the sampling facility, and its counters cannot interrupt.
    IbmZ,
    /// It may have counters that interrupt.
    Other,
}

impl Platform {
    /// Asks the running kernel. That needs no back end and no privileges.
    pub fn current() -> Self {
        match rustix::system::uname()
            .machine()
            .to_bytes()
            .starts_with(b"s390")
        {
            true => Self::IbmZ,
            false => Self::Other,
        }
    }

    /// Fails, with the remedy, unless this kind of machine can sample by counters.
    pub fn require_counters(self) -> Result<()> {
        match self {
            Self::IbmZ => bail!(NO_COUNTER_SAMPLES),
            Self::Other => Ok(()),
        }
    }
}

/// Whether a machine offers one kind of source.
#[derive(Clone, Debug)]
pub enum Support<T> {
    /// The source can be used, within these limits.
    Available(T),
    /// Such machines can have the source, but this one does not. The text has the remedy.
    Unavailable(&'static str),
    /// No machine of this kind has the source.
    NotOnPlatform,
}

impl<T> Support<T> {
    /// The source's limits, if it can be used.
    pub fn available(&self) -> Option<&T> {
        match self {
            Self::Available(limits) => Some(limits),
            _ => None,
        }
    }

    /// What keeps this machine from a source that others of its kind have.
    pub fn obstacle(&self) -> Option<&'static str> {
        match self {
            Self::Unavailable(obstacle) => Some(obstacle),
            _ => None,
        }
    }
}

/// What the sampling facility offers.
#[derive(Clone, Debug)]
pub struct Facility {
    /// The numbers of cycles that can lie between two samples.
    pub intervals: RangeInclusive<u64>,
    /// The speed of the CPUs.
    pub cycles_per_second: u64,
}

/// The sources that a machine offers.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// IBM Z's sampling facility.
    pub hardware: Support<Facility>,
    /// Performance counters that interrupt.
    pub counters: Support<()>,
    /// The timer's possible intervals, in nanoseconds.
    pub timer_intervals: RangeInclusive<u64>,
    /// Whether the timer varies its period by itself, so that it keeps step with no program.
    pub timer_varies: bool,
}

impl Capabilities {
    /// The kind of machine that these are of.
    pub fn platform(&self) -> Platform {
        match self.hardware {
            Support::NotOnPlatform => Platform::Other,
            _ => Platform::IbmZ,
        }
    }

    /// The rates of a source. Fails if the machine lacks it, or if it has no rates.
    pub fn rates(&self, source: SourceKind) -> Result<Rates> {
        let (unit, units_per_second, intervals) = match (source, &self.hardware) {
            (SourceKind::Timer, _) => ("ns", 1_000_000_000, &self.timer_intervals),
            (SourceKind::Hardware, Support::Available(facility)) => {
                ("cycles", facility.cycles_per_second, &facility.intervals)
            }
            (SourceKind::Hardware, Support::Unavailable(obstacle)) => bail!(
                "this machine offers no hardware sampling: {obstacle}. Choose the timer with -e TIMER"
            ),
            (SourceKind::Hardware, Support::NotOnPlatform) => {
                bail!("only IBM Z has hardware sampling. Choose -e default, or -e TIMER")
            }
            (SourceKind::Counters, _) => bail!(
                "a counter has no rate, but a COUNT of events. Give that in -e, or choose the timer \
                 with -e TIMER"
            ),
        };
        Ok(Rates {
            source,
            unit,
            units_per_second,
            intervals: intervals.clone(),
            varies: source == SourceKind::Timer && self.timer_varies,
        })
    }
}
