// SPDX-License-Identifier: MIT OR Apache-2.0

//! How far a share or a count of samples may lie from the true value.
//!
//! Samples are assumed to be independent. The bounds say nothing of how much two runs of a program
//! differ.

use std::{f64::consts::SQRT_2, str::FromStr};

/// How often bounds are to hold the true value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Confidence(f64);

impl Default for Confidence {
    fn default() -> Self {
        Self(95.0)
    }
}

impl FromStr for Confidence {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let percent = text.trim().trim_end_matches('%').parse().ok();
        let percent = percent.filter(|percent| (50.0..=99.9999).contains(percent));
        percent
            .map(Self)
            .ok_or("give a percentage from 50 to 99.9999, such as 95")
    }
}

impl Confidence {
    /// The confidence in per cent, from 50 to under 100.
    pub fn percent(self) -> f64 {
        self.0
    }

    /// How many standard deviations make the bounds of all `estimates` hold together at this
    /// confidence (Bonferroni).
    pub fn quantile(self, estimates: usize) -> f64 {
        let outside = (1.0 - self.0 / 100.0) / estimates.max(1) as f64;
        let (mut low, mut high) = (0.0, 40.0);
        for _ in 0..60 {
            let middle = (low + high) / 2.0;
            match libm::erfc(middle / SQRT_2) > outside {
                true => low = middle,
                false => high = middle,
            }
        }
        high
    }
}

/// Wilson's bounds of `part / whole`, at `z` standard deviations. They hold for few samples too.
pub fn share_bounds(part: u64, whole: u64, z: f64) -> [f64; 2] {
    if whole == 0 {
        return [0.0, 1.0];
    }
    let (part, whole, square) = (part as f64, whole as f64, z * z);
    let spread = z * (part * (whole - part) / whole + square / 4.0).sqrt();
    [-spread, spread].map(|step| ((part + square / 2.0 + step) / (whole + square)).clamp(0.0, 1.0))
}

/// Newcombe's bounds of the growth from one share to another. Each is a part and its whole.
pub fn growth_bounds(before: (u64, u64), after: (u64, u64), z: f64) -> [f64; 2] {
    // Half a sample more on each side keeps a lone one from counting beside a far larger profile.
    let margins = |(part, whole): (u64, u64)| {
        let (size, [low, high]) = (whole.max(1) as f64, share_bounds(part, whole, z));
        let share = part as f64 / size;
        (
            share,
            share - (low - 0.5 / size).max(0.0),
            (high + 0.5 / size).min(1.0) - share,
        )
    };
    let ((old, below_old, above_old), (new, below_new, above_new)) =
        (margins(before), margins(after));
    [
        new - old - below_new.hypot(above_old),
        new - old + above_new.hypot(below_old),
    ]
}

/// The bounds of the growth from one amount to another. Each is a count and what one sample is worth.
///
/// Each count has Byar's bounds of a Poisson mean, which hold for few samples too. They are combined
/// as Newcombe's are.
pub fn amount_growth_bounds(before: (u64, f64), after: (u64, f64), z: f64) -> [f64; 2] {
    let bound = |count: f64, z: f64| {
        let root = 1.0 - 1.0 / (9.0 * count) + z / (3.0 * count.sqrt());
        count * root.max(0.0).powi(3)
    };
    let margins = |(count, weight): (u64, f64)| {
        let count = count as f64;
        let (low, high) = (bound(count, -z), bound(count + 1.0, z));
        [count, count - low, high - count].map(|samples| samples * weight)
    };
    let ([old, below_old, above_old], [new, below_new, above_new]) =
        (margins(before), margins(after));
    [
        new - old - below_new.hypot(above_old),
        new - old + above_new.hypot(below_old),
    ]
}
