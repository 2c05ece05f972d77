// SPDX-License-Identifier: MIT OR Apache-2.0

//! Sample counts, one for each column of a report.

use std::{iter::Sum, ops::AddAssign};

/// Samples by column.
#[derive(Clone, Debug, Default)]
pub struct ColumnCounts(Vec<u64>);

impl ColumnCounts {
    /// The samples of one column.
    pub fn get(&self, column: usize) -> u64 {
        self.0.get(column).copied().unwrap_or(0)
    }

    /// Adds to one column.
    pub fn add(&mut self, column: usize, samples: u64) {
        if self.0.len() <= column {
            self.0.resize(column + 1, 0);
        }
        self.0[column] += samples;
    }

    /// The samples of all columns, which must all be of one event and interval.
    pub fn sum_of_columns(&self) -> u64 {
        self.0.iter().sum()
    }

    /// Whether no column has samples.
    pub fn is_zero(&self) -> bool {
        self.0.iter().all(|&samples| samples == 0)
    }

    /// Whether neither `column` nor any after it has samples.
    pub fn ends_before(&self, column: usize) -> bool {
        self.0.iter().skip(column).all(|&samples| samples == 0)
    }

    /// These samples' share of `total` in one column, from 0 to 1.
    pub fn share(&self, total: &Self, column: usize) -> f64 {
        match total.get(column) {
            0 => 0.0,
            total => self.get(column) as f64 / total as f64,
        }
    }

    /// These samples' share of `total` in one column, in per cent.
    pub fn percent(&self, total: &Self, column: usize) -> f64 {
        self.share(total, column) * 100.0
    }

    /// Whether these samples reach `threshold` per cent of `total` in any column.
    pub fn reaches(&self, threshold: f64, total: &Self) -> bool {
        let mut columns = 0..self.0.len().max(1);
        columns.any(|column| self.share(total, column) >= threshold / 100.0)
    }
}

impl AddAssign<&Self> for ColumnCounts {
    fn add_assign(&mut self, other: &Self) {
        for (column, &samples) in other.0.iter().enumerate() {
            self.add(column, samples);
        }
    }
}

impl<'a> Sum<&'a Self> for ColumnCounts {
    fn sum<I: Iterator<Item = &'a Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}
