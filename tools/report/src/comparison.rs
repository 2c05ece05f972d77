// SPDX-License-Identifier: MIT OR Apache-2.0

//! How each function's share has changed between two profiles.

use crate::{FunctionProfile, ImageName, Row};
use std::collections::{BTreeMap, VecDeque};

/// What became of a function.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Only the second profile has it.
    New,
    /// Only the first has it.
    Gone,
    /// For each column, by how many per cent of itself its share has grown.
    Relative(Vec<f64>),
}

/// A function of either profile.
pub struct Difference {
    /// Its samples in the second or, if it has gone, in the first.
    pub row: Row,
    /// How they compare.
    pub change: Change,
}

/// Pairs functions by image, application and name, since their addresses differ between builds.
///
/// Leaves out those that have changed by less than `threshold` per cent in the first column.
pub fn compare(
    first: FunctionProfile,
    second: FunctionProfile,
    columns: usize,
    threshold: f64,
) -> Vec<Difference> {
    let mut earlier: BTreeMap<_, VecDeque<Row>> = BTreeMap::new();
    for row in first.rows {
        earlier.entry(identity(&row)).or_default().push_back(row);
    }

    let mut differences = Vec::new();
    for row in second.rows {
        let old = earlier
            .get_mut(&identity(&row))
            .and_then(VecDeque::pop_front);
        let change = old.map_or(Change::New, |old| {
            let growth = |column| match old.counts.share(&first.total, column) {
                0.0 => 0.0,
                before => (row.counts.share(&second.total, column) - before) / before * 100.0,
            };
            Change::Relative((0..columns).map(growth).collect())
        });
        differences.push(Difference { row, change });
    }
    differences.extend(earlier.into_values().flatten().map(|row| Difference {
        row,
        change: Change::Gone,
    }));
    differences.retain(|difference| match &difference.change {
        Change::Relative(growth) => growth.first().is_some_and(|first| first.abs() >= threshold),
        Change::New | Change::Gone => true,
    });
    differences
}

fn identity(row: &Row) -> (ImageName, ImageName, Option<Vec<u8>>) {
    let place = &row.place;
    let name = place.symbol().map(|symbol| symbol.raw_name.clone());
    (place.image.name.clone(), place.application.clone(), name)
}
