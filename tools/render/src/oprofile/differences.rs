// SPDX-License-Identifier: MIT OR Apache-2.0

//! OProfile's comparison: how much each function's share has changed, relative to its earlier
//! share.

use oprofile_report::{comparison::FunctionPair, ColumnCounts, FunctionRow};

/// How a function's share has changed.
pub enum ShareChange {
    /// Only the second profile has the function.
    New,
    /// Only the first profile has the function.
    Gone,
    /// For each column, the growth in per cent. It is infinite where the function is new.
    Relative(Vec<f64>),
}

pub struct Difference {
    /// The function's samples in the second profile or, if it has gone, in the first.
    pub row: FunctionRow,
    pub change: ShareChange,
}

/// The functions that have changed by `threshold` per cent in any column, and the later total.
pub fn of(
    pairs: Vec<FunctionPair>,
    columns: usize,
    threshold: f64,
) -> (Vec<Difference>, ColumnCounts) {
    // As in OProfile, shares are of the functions that have been chosen.
    let [old_total, total]: [ColumnCounts; 2] =
        [0, 1].map(|side| pairs.iter().map(|pair| &pair.counts[side]).sum());
    let difference = |FunctionPair {
                          function, counts, ..
                      }| {
        let [old, new]: [ColumnCounts; 2] = counts;
        let growth = |column| match (old.share(&old_total, column), new.share(&total, column)) {
            (0.0, 0.0) => 0.0,
            (before, after) => (after - before) / before * 100.0,
        };
        let (change, counts) = match (old.is_zero(), new.is_zero()) {
            (true, _) => (ShareChange::New, new),
            (_, true) => (ShareChange::Gone, old),
            _ => (
                ShareChange::Relative((0..columns).map(growth).collect()),
                new,
            ),
        };
        Difference {
            row: FunctionRow::new(function, counts),
            change,
        }
    };
    let mut differences = Vec::from_iter(pairs.into_iter().map(difference));
    differences.retain(|difference| match &difference.change {
        ShareChange::Relative(growth) => growth.iter().any(|growth| growth.abs() >= threshold),
        ShareChange::New | ShareChange::Gone => true,
    });
    (differences, total)
}
