// SPDX-License-Identifier: MIT OR Apache-2.0

//! Event specifications, `NAME[:COUNT[:MASK[:KERNEL[:USER]]]]`, and the source that they choose.

use crate::{
    capabilities::{Platform, NO_COUNTER_SAMPLES},
    counters::{CounterChoice, CounterSpec},
    event_parts::EventParts,
    number::parse_knob,
    source_kind::SourceKind,
};
use anyhow::{ensure, Context, Error, Result};
use std::{fmt, str::FromStr};

/// The events that a user has chosen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Events {
    /// The choice is left to the plan, which takes the best source that there is.
    #[default]
    Best,
    /// The event of the sampling facility, or that of the timer.
    Single(EventSpec),
    /// Events of performance counters.
    Counters(CounterChoice),
}

impl Events {
    /// Parses specifications. Among the events of counters, `default` stands for their default.
    pub fn parse(words: &[String], platform: Platform) -> Result<Self> {
        let is_default = |word: &String| word.trim().eq_ignore_ascii_case("default");
        let is_for_counter = |word: &String| {
            platform == Platform::Other && source_of(word.split(':').next().unwrap_or("")).is_err()
        };
        if words.iter().all(is_default) {
            return Ok(Self::Best);
        }
        if !words.iter().any(is_for_counter) {
            // A `default` here stands beside another event, which is one too many in any case.
            let events = words.iter().map(|word| match is_default(word) {
                true => Ok(EventSpec::of(SourceKind::Timer)),
                false => word.parse(),
            });
            let event = EventSpec::single(&events.collect::<Result<Vec<_>>>()?)?;
            return Ok(event.map_or(Self::Best, Self::Single));
        }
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
        let events = words.iter().map(parse).collect::<Result<_>>()?;
        Ok(Self::Counters(CounterChoice::Events(events)))
    }
}

/// The source whose only event has this name, in any letter case.
fn source_of(name: &str) -> Result<SourceKind> {
    let is_named = |source: &SourceKind| source.event_name().eq_ignore_ascii_case(name.trim());
    let source = [SourceKind::Hardware, SourceKind::Timer]
        .into_iter()
        .find(is_named);
    source.with_context(|| {
        format!("No event named {name:?} is available; there are HWSAMPLING and TIMER. {NO_COUNTER_SAMPLES}")
    })
}

/// The event of the sampling facility or the timer. As in OProfile, the timer heeds only the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventSpec {
    /// The source that the event's name stands for.
    pub source: SourceKind,
    /// Cycles between samples.
    pub count: u64,
    /// Whether samples of the kernel are wanted.
    pub kernel: bool,
    /// Whether samples of programs are wanted.
    pub user: bool,
}

impl EventSpec {
    /// The event of `source`, with everything else left to its default.
    pub fn of(source: SourceKind) -> Self {
        Self {
            source,
            count: match source {
                SourceKind::Hardware => 4_127_518,
                SourceKind::Timer | SourceKind::Counters => 0,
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
        let EventParts {
            name,
            count,
            mask,
            kernel,
            user,
        } = EventParts::of(text)?;
        let default = Self::of(source_of(name)?);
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
