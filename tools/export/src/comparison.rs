// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which shares have changed between two profiles by more than chance.

use crate::{
    document::percent,
    statistics::{growth_bounds, Confidence},
    Document,
};
use anyhow::{ensure, Result};
use oprofile_report::text::base_name;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// What can be said of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The share is larger.
    Grown,
    /// It is smaller.
    Shrunk,
    /// Sampling alone could have made the difference.
    Noise,
}

impl Verdict {
    /// As in the JSON.
    pub fn word(self) -> &'static str {
        match self {
            Self::Grown => "grown",
            Self::Shrunk => "shrunk",
            Self::Noise => "noise",
        }
    }
}

/// One function in both profiles.
#[derive(Debug, Serialize)]
pub struct Change {
    /// The function's.
    pub name: String,
    /// That of its image, without the directory, in which two builds often differ.
    pub image: String,
    /// Before and after.
    pub samples: [u64; 2],
    /// The same in per cent.
    pub shares: [f64; 2],
    /// The difference of those.
    pub points: f64,
    /// Of the true difference. They hold for all functions at once.
    pub bounds: [f64; 2],
    /// Whether those leave out 0.
    pub verdict: Verdict,
}

/// Two profiles.
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// In per cent.
    pub confidence: f64,
    /// Before and after.
    pub samples: [u64; 2],
    /// From the largest growth to the largest fall.
    pub changes: Vec<Change>,
}

/// What stays the same from one run to the next: no directory, process id, address or build id.
fn lasting_name(image: &crate::Image) -> &str {
    let name = base_name(&image.path);
    let name = name.split_once(" (tgid:").map_or(name, |(label, _)| label);
    match (name.rsplit_once('@'), &image.build_id) {
        (Some((stem, mark)), Some(id)) if id.starts_with(mark) => stem,
        _ => name,
    }
}

/// Those that have samples, but none in a known function.
fn nameless_images(document: &Document) -> BTreeSet<&str> {
    let images = |is_nameless| {
        let functions = document.functions.iter();
        let functions = functions.filter(|it| it.is_nameless == is_nameless && it.samples[0] > 0);
        BTreeSet::from_iter(functions.map(|function| function.image))
    };
    let nameless = &images(true) - &images(false);
    let names = nameless
        .iter()
        .map(|image| lasting_name(&document.images[*image]));
    names.collect()
}

impl Comparison {
    /// Both need the same event, but not the same interval.
    pub fn new(before: &Document, after: &Document, confidence: Confidence) -> Result<Self> {
        let (old, new) = (
            before.only_event("a comparison")?,
            after.only_event("a comparison")?,
        );
        ensure!(
            old.name == new.name,
            "{} cannot be compared with {}; take both profiles with one event",
            old.name,
            new.name
        );
        // Otherwise the names that only one side has would seem to have grown from nothing.
        let whole = &nameless_images(before) | &nameless_images(after);
        let mut both = BTreeMap::<_, [u64; 2]>::new();
        for (side, document) in [before, after].into_iter().enumerate() {
            for function in document
                .functions
                .iter()
                .filter(|function| function.samples[0] > 0)
            {
                let image = lasting_name(&document.images[function.image]);
                let name = if whole.contains(image) {
                    image
                } else {
                    &function.name
                };
                both.entry((image, name)).or_default()[side] += function.samples[0];
            }
        }
        // The share of one function among itself could never grow.
        let totals = [old, new].map(|event| event.samples + event.left_out);
        let z = confidence.quantile(both.len());
        let change = |((image, name), samples): ((&str, &str), [u64; 2])| {
            let shares = [0, 1].map(|side| percent(samples[side], totals[side]));
            let [low, high] = growth_bounds((samples[0], totals[0]), (samples[1], totals[1]), z);
            Change {
                name: name.into(),
                image: image.into(),
                samples,
                shares,
                points: shares[1] - shares[0],
                bounds: [low * 100.0, high * 100.0],
                verdict: match (low > 0.0, high < 0.0) {
                    (true, _) => Verdict::Grown,
                    (_, true) => Verdict::Shrunk,
                    _ => Verdict::Noise,
                },
            }
        };
        let mut changes = Vec::from_iter(both.into_iter().map(change));
        changes.sort_by(|left, right| right.points.total_cmp(&left.points));
        Ok(Self {
            confidence: confidence.percent(),
            samples: totals,
            changes,
        })
    }

    /// Those that have grown by more than `points`, and by more than chance.
    pub fn grown_past(&self, points: f64) -> impl Iterator<Item = &Change> {
        self.changes
            .iter()
            .filter(move |change| change.verdict == Verdict::Grown && change.points > points)
    }

    /// Those that have moved by at least so many points.
    pub fn reaching(&self, points: f64) -> impl Iterator<Item = &Change> {
        self.changes
            .iter()
            .filter(move |change| change.points.abs() >= points)
    }
}
