// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which functions have changed between two profiles by more than chance.
//!
//! [`FunctionPairs`] matches the functions of the two profiles. A [`Comparison`] gives each pair
//! its [`Growth`] in one [`Measure`], with bounds that tell a change from sampling noise.

mod function_pairs;
mod image_pairs;
mod measure;
mod renaming;

pub use function_pairs::{FunctionPair, FunctionPairs};
pub use measure::{Measure, ProfileTotals};
pub use renaming::Renaming;

use crate::{
    document::percent,
    statistics::{amount_growth_bounds, growth_bounds, Confidence},
    Arrangement, ColumnCounts,
};
use anyhow::Result;
use measure::MeasureScale;
use serde::Serialize;

/// The name of an image's only row, if just one profile has its symbols.
pub const WHOLE_IMAGE: &str = "(whole image)";
/// The name of the row for an image's code that cannot be paired by name.
pub const NO_SYMBOLS: &str = "(no symbols)";

/// What can be said of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The later figure is larger.
    Grown,
    /// The later figure is smaller.
    Shrunk,
    /// Sampling alone could have made the difference.
    Noise,
}

impl Verdict {
    /// The verdict as the JSON spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Grown => "grown",
            Self::Shrunk => "shrunk",
            Self::Noise => "noise",
        }
    }
}

/// The samples of one function in both profiles.
pub struct ComparedFunction {
    /// The function's name.
    pub name: String,
    /// The name of the function's image.
    pub image: String,
    /// The function's samples before and after.
    pub samples: [u64; 2],
}

/// How a function, or the total, has changed.
#[derive(Debug, Serialize)]
pub struct Growth {
    /// The samples before and after.
    pub samples: [u64; 2],
    /// The samples before and after, in per cent of their profiles.
    pub shares: [f64; 2],
    /// The samples before and after, in the comparison's unit.
    pub amounts: [f64; 2],
    /// The difference of the amounts, in per cent of the whole earlier profile.
    pub points: f64,
    /// The bounds of the true difference. They hold for all functions at once.
    pub bounds: [f64; 2],
    /// Whether the bounds leave out 0.
    pub verdict: Verdict,
}

impl Growth {
    fn new(samples: [u64; 2], totals: [u64; 2], scale: &MeasureScale, z: f64) -> Self {
        let weighted = [0, 1].map(|side| (samples[side], scale.weights[side]));
        let amounts = weighted.map(|(samples, weight)| samples as f64 * weight);
        let whole = totals[0].max(1) as f64 * scale.weights[0];
        let [low, high] = match scale.measure {
            Measure::Share => growth_bounds((samples[0], totals[0]), (samples[1], totals[1]), z),
            _ => amount_growth_bounds(weighted[0], weighted[1], z).map(|bound| bound / whole),
        };
        Self {
            samples,
            shares: [0, 1].map(|side| percent(samples[side], totals[side])),
            amounts,
            points: (amounts[1] - amounts[0]) * 100.0 / whole,
            bounds: [low * 100.0, high * 100.0],
            verdict: match (low > 0.0, high < 0.0) {
                (true, _) => Verdict::Grown,
                (_, true) => Verdict::Shrunk,
                _ => Verdict::Noise,
            },
        }
    }

    /// Whether this is growth of more than `points`, and of more than chance.
    pub fn exceeds(&self, points: f64) -> bool {
        self.verdict == Verdict::Grown && self.points > points
    }
}

/// One function in both profiles.
#[derive(Debug, Serialize)]
pub struct FunctionChange {
    /// The function's name.
    pub name: String,
    /// The name of the function's image.
    pub image: String,
    /// How much the function has changed.
    #[serde(flatten)]
    pub growth: Growth,
}

/// The changes from one profile to another.
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// What is compared.
    pub measure: Measure,
    /// The unit of all amounts.
    pub unit: String,
    /// Sentences that give the total's verdict, and say what is compared and why.
    pub summary: Vec<String>,
    /// The change of all chosen functions together. Shares have none, since they always add up to
    /// the whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<Growth>,
    /// The confidence of the bounds, in per cent.
    pub confidence: f64,
    /// All samples of the earlier and of the later profile.
    pub samples: [u64; 2],
    /// Each function's change, from the largest growth to the largest fall.
    pub changes: Vec<FunctionChange>,
    /// How many units one sample is, before and after.
    #[serde(skip)]
    pub weights: [f64; 2],
    /// A sentence that says what is compared, and why.
    #[serde(skip)]
    pub basis: String,
    /// What the comparison calls the images and the functions of each profile.
    #[serde(skip)]
    pub renamings: [Renaming; 2],
}

impl Comparison {
    /// Compares the `pairs` of two profiles. Both need the same event, but not the same interval.
    pub fn of_profiles(
        profiles: [&Arrangement; 2],
        pairs: FunctionPairs,
        measure: Option<Measure>,
        confidence: Confidence,
    ) -> Result<Self> {
        let side =
            |side: usize| ProfileTotals::new(profiles[side], pairs.totals[side].sum_of_columns());
        let sides = [side(0)?, side(1)?];
        let functions = pairs.pairs.into_iter().map(|pair| ComparedFunction {
            name: match pair.function.symbol_index {
                Some(_) => pair.function.name().into(),
                None if pair.is_whole_image => WHOLE_IMAGE.into(),
                None => NO_SYMBOLS.into(),
            },
            image: pair.image,
            samples: pair.counts.each_ref().map(ColumnCounts::sum_of_columns),
        });
        Ok(Self {
            renamings: pairs.renamings,
            ..Self::new(&sides, functions.collect(), measure, confidence)?
        })
    }

    /// Compares `functions` by `measure`, or else by the best measure that both `sides` allow.
    pub fn new(
        sides: &[ProfileTotals; 2],
        functions: Vec<ComparedFunction>,
        measure: Option<Measure>,
        confidence: Confidence,
    ) -> Result<Self> {
        let scale = MeasureScale::new(sides, measure)?;
        let totals = sides.each_ref().map(|side| side.samples);
        let has_total = scale.measure != Measure::Share;
        let z = confidence.quantile(functions.len() + usize::from(has_total));
        let chosen = [0, 1].map(|side| functions.iter().map(|it| it.samples[side]).sum());
        let total = has_total.then(|| Growth::new(chosen, totals, &scale, z));
        let mut changes = Vec::from_iter(functions.into_iter().map(|function| FunctionChange {
            growth: Growth::new(function.samples, totals, &scale, z),
            name: function.name,
            image: function.image,
        }));
        changes.sort_by(|left, right| right.growth.points.total_cmp(&left.growth.points));

        let (
            MeasureScale {
                title,
                reason,
                unit,
                ..
            },
            confidence,
        ) = (&scale, confidence.percent());
        let mut summary = Vec::from_iter(total.iter().map(|total| {
            let (subject, step) = match chosen == totals {
                true => ("Total", "%"),
                false => ("Total of the chosen functions", "points"),
            };
            let ([before, after], [low, high]) = (total.amounts, total.bounds);
            format!(
                "{subject}: {}, {:+.2} {step} ({low:+.2} to {high:+.2}), from {before:.2} {unit} to \
                 {after:.2} {unit}.",
                total.verdict.word(),
                total.points
            )
        }));
        let basis = format!("This compares {title}, because {reason}.");
        summary.push(basis.clone());
        summary.push(format!(
            "There are {} samples before and {} after, and all bounds hold together at \
             {confidence} % confidence.",
            totals[0], totals[1]
        ));
        Ok(Self {
            measure: scale.measure,
            unit: scale.unit,
            summary,
            total,
            confidence,
            samples: totals,
            changes,
            weights: scale.weights,
            basis,
            renamings: Default::default(),
        })
    }

    /// A sentence for the total and for each function, if it has grown by more than `points`.
    pub fn growth_beyond(&self, points: f64) -> Vec<String> {
        let total = self.total.iter().map(|total| ("the total".into(), total));
        let functions = self.changes.iter();
        let functions = functions.map(|it| (format!("{} in {}", it.name, it.image), &it.growth));
        let grown = total
            .chain(functions)
            .filter(|(_, growth)| growth.exceeds(points));
        let sentence = |(subject, growth): (String, &Growth)| {
            let ([before, after], unit) = (growth.amounts, &self.unit);
            format!("{subject} has grown from {before:.2} {unit} to {after:.2} {unit}")
        };
        grown.map(sentence).collect()
    }

    /// The functions that have changed by at least `points`.
    pub fn reaching(&self, points: f64) -> impl Iterator<Item = &FunctionChange> {
        self.changes
            .iter()
            .filter(move |change| change.growth.points.abs() >= points)
    }
}
