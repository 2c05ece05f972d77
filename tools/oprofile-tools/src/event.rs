// SPDX-License-Identifier: MIT OR Apache-2.0

//! Event specifications: `NAME[:COUNT[:MASK[:KERNEL[:USER]]]]`.

use crate::{
    counters::{CounterSpec, CAN_OVERFLOW, NO_OVERFLOW},
    event_parts::Parts,
    number::parse_knob,
};
use anyhow::{ensure, Context, Error, Result};
use oprofile_store::Event;
use std::{fmt, str::FromStr};

/// What takes the samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Source {
    /// The sampling facility
    #[value(alias = "hw", alias = "hwsampling")]
    Hardware,
    /// A timer interrupt
    Timer,
    /// Performance counters, on machines other than IBM Z
    #[value(alias = "counter")]
    Counters,
}

impl Source {
    /// The name of its default event.
    pub fn event_name(self) -> &'static str {
        match self {
            Self::Hardware => Event::HARDWARE,
            Self::Timer => Event::TIMER,
            Self::Counters => "CPU_CYCLES",
        }
    }

    /// The inverse of [`Source::event_name`], in any letter case.
    fn of_event(name: &str) -> Result<Self> {
        let is_named = |source: &Self| source.event_name().eq_ignore_ascii_case(name.trim());
        let source = [Self::Hardware, Self::Timer].into_iter().find(is_named);
        source.with_context(|| {
            format!("No event named {name:?} is available; there are HWSAMPLING and TIMER. {NO_OVERFLOW}")
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Hardware => "hardware",
            Self::Timer => "timer",
            Self::Counters => "counters",
        })
    }
}

/// Whether `word` specifies the event of a counter, as far as this architecture has any.
pub fn is_for_counter(word: &str) -> bool {
    CAN_OVERFLOW && Source::of_event(word.split(':').next().unwrap_or_default()).is_err()
}

/// Whether `word` leaves the choice of the event to us.
pub fn is_default(word: &str) -> bool {
    word.trim().eq_ignore_ascii_case("default")
}

/// The counters that `words` specify. Fails if one names another source.
pub fn parse_counters(words: &[String]) -> Result<Vec<CounterSpec>> {
    let parse = |word: &String| {
        ensure!(
            is_for_counter(word),
            "{word} cannot be sampled along with a counter; choose one of them"
        );
        match is_default(word) {
            true => Ok(CounterSpec::default()),
            false => word.parse(),
        }
    };
    words.iter().map(parse).collect()
}

/// One event, as the user has asked for it. As in OProfile, the timer heeds only the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventSpec {
    /// What the name stands for.
    pub source: Source,
    /// Cycles between samples.
    pub count: u64,
    /// Whether samples of the kernel are wanted.
    pub kernel: bool,
    /// Whether those of programs are.
    pub user: bool,
}

impl EventSpec {
    /// The event of `source`, with everything else left to its default.
    pub fn of(source: Source) -> Self {
        Self {
            source,
            count: match source {
                Source::Hardware => 4_127_518,
                Source::Timer | Source::Counters => 0,
            },
            kernel: true,
            user: true,
        }
    }

    /// The one event of `list`. Fails if there are several, since a run has one source.
    pub fn single(list: &[Self]) -> Result<Option<Self>> {
        ensure!(
            list.len() <= 1,
            "{} events are chosen, but only one can be sampled at a time; choose one",
            list.len()
        );
        Ok(list.first().copied())
    }
}

impl FromStr for EventSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Parts {
            name,
            count,
            mask,
            kernel,
            user,
        } = Parts::of(text)?;
        let default = Self::of(Source::of_event(name)?);
        let count = count.map_or(Ok(default.count), parse_knob);
        let event = Self {
            count: count.context("Invalid count")?,
            kernel,
            user,
            ..default
        };
        ensure!(
            mask.is_none_or(|mask| parse_knob(mask).is_ok_and(|mask| mask == 0)),
            "Invalid unit mask in {text:?}; the only one is 0"
        );
        Ok(event)
    }
}

impl fmt::Display for EventSpec {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kernel, user) = (u8::from(self.kernel), u8::from(self.user));
        let name = self.source.event_name();
        write!(out, "{name}:{}:0:{kernel}:{user}", self.count)
    }
}
