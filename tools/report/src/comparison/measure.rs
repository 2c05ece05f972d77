// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a comparison measures, and what one sample of each profile is worth in that measure.

use crate::{
    document::{event_of, only_event, EventInfo},
    Arrangement,
};
use anyhow::{ensure, Context, Result};
use indexmap::IndexMap;
use oprofile_store::{Books, SourceStats};
use serde::Serialize;

/// What is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// CPU time, or a counter's events
    Time,
    /// CPU time or events for each second of profiling
    TimePerSecond,
    /// The share of all samples
    Share,
}

/// What one of the two profiles says about its samples.
#[derive(Clone, Debug, Default)]
pub struct ProfileTotals {
    /// The name of the profile's one event.
    pub event: String,
    /// All of the profile's samples, in whichever function.
    pub samples: u64,
    /// The CPU time that a sample stands for, if that is known.
    pub nanoseconds: Option<f64>,
    /// The cycles or other events that a sample stands for. It is 0 if that is not known.
    pub events: f64,
    /// For how long the profile was taken, if that is known.
    pub seconds: Option<f64>,
    /// Whether the profile follows one command from its start to its end.
    pub is_of_command: bool,
}

impl ProfileTotals {
    /// Fails unless `arrangement` has one event at one interval.
    pub(crate) fn new(arrangement: &Arrangement, samples: u64) -> Result<Self> {
        let (mut events, mut kinds) = (IndexMap::new(), Vec::new());
        for (column, file) in arrangement.files() {
            let kind = event_of(file, &arrangement.columns[column]);
            let describe = |kind: &_| EventInfo::new(kind, file, &arrangement.selection);
            events.entry(kind).or_insert_with_key(describe);
            if !kinds.contains(&file.name.event) {
                kinds.push(file.name.event.clone());
            }
        }
        let events = Vec::from_iter(events.into_values());
        let event = only_event(&events, "a comparison")?;

        let selection = &arrangement.selection;
        let mut nanoseconds = 0.0;
        for (_, books) in selection.machines.values() {
            let is_chosen = |source_stats: &&SourceStats| kinds.contains(&source_stats.as_event());
            let books = Books(books.0.iter().filter(is_chosen).cloned().collect());
            // A host's CPUs are sampled side by side, so the one that was online longest gives its time.
            let all_cpus = books
                .0
                .iter()
                .flat_map(|source_stats| source_stats.cpus.values());
            let sampled = all_cpus.map(|cpu_stats| cpu_stats.sampled_ns).max();
            let chosen =
                (selection.filter.time).map_or(f64::MAX, |time| time.length() as f64 * 1e6);
            nanoseconds += chosen.min(sampled.unwrap_or(0) as f64);
        }
        Ok(Self {
            event: event.name.clone(),
            samples,
            nanoseconds: event.nanoseconds,
            events: event.events(),
            seconds: (selection.has_books && nanoseconds > 0.0).then_some(nanoseconds / 1e9),
            is_of_command: selection.is_of_command && selection.filter.time.is_none(),
        })
    }
}

/// A measure, applied to two profiles.
pub(crate) struct MeasureScale {
    pub measure: Measure,
    /// The measure's name in a sentence.
    pub title: String,
    /// Why this measure is used.
    pub reason: &'static str,
    pub unit: String,
    /// How many units one sample is, before and after.
    pub weights: [f64; 2],
}

impl MeasureScale {
    /// Applies the `wanted` measure, or else the best one that both profiles allow.
    pub fn new(sides: &[ProfileTotals; 2], wanted: Option<Measure>) -> Result<Self> {
        let [before, after] = sides;
        ensure!(
            before.event == after.event,
            "{} cannot be compared with {}; take both profiles with one event",
            before.event,
            after.event
        );
        let (what, unit, per_sample) = match before.nanoseconds.zip(after.nanoseconds) {
            Some((old, new)) => ("CPU time".into(), "ms", [old / 1e6, new / 1e6]),
            None => (
                format!("the count of {}", after.event),
                "events",
                [before.events, after.events],
            ),
        };
        let has_intervals = !per_sample.contains(&0.0);
        let seconds = before.seconds.zip(after.seconds);
        let (measure, reason) = match wanted {
            Some(measure) => (measure, "--compare asks for that"),
            None if !has_intervals => (Measure::Share, "a profile does not record its interval"),
            None if before.is_of_command && after.is_of_command => {
                (Measure::Time, "both profiles are of a command")
            }
            None if seconds.is_some() => (
                Measure::TimePerSecond,
                "a profile is not one of a whole command",
            ),
            None => (Measure::Share, "a profile does not record how long it took"),
        };
        ensure!(
            has_intervals || measure == Measure::Share,
            "a profile does not record its interval; give --compare=share"
        );
        let (title, unit, weights) = match measure {
            Measure::Time => (what, unit.into(), per_sample),
            Measure::TimePerSecond => {
                let (old, new) = seconds.context(
                    "a profile does not record how long it took; give --compare=time or --compare=share",
                )?;
                let weights = [per_sample[0] / old, per_sample[1] / new];
                (what + " per second", format!("{unit}/s"), weights)
            }
            Measure::Share => {
                let weights = sides
                    .each_ref()
                    .map(|side| 100.0 / side.samples.max(1) as f64);
                ("shares".into(), "%".into(), weights)
            }
        };
        Ok(Self {
            measure,
            title,
            reason,
            unit,
            weights,
        })
    }
}
