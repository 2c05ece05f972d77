// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples by function.

use crate::{place::function_at, progress, Arrangement, Counts, Images, Place, SymbolFilter};
use std::{collections::BTreeMap, rc::Rc};

/// The samples of one place.
#[derive(Clone)]
pub struct Row {
    /// Where they lie.
    pub place: Place,
    /// How many there are.
    pub counts: Counts,
    /// How many at each key, if that was asked for.
    pub details: BTreeMap<u64, Counts>,
}

impl Row {
    pub(crate) fn empty(place: Place) -> Self {
        Self {
            place,
            counts: Counts::default(),
            details: BTreeMap::new(),
        }
    }
}

/// The samples of all places.
pub struct FunctionProfile {
    /// In the order of their places.
    pub rows: Vec<Row>,
    /// Their sum, which lacks what the filter has left out.
    pub total: Counts,
}

impl FunctionProfile {
    /// Adds up the samples that pass `filter`, and `with_details` those of each address too.
    pub fn new(
        arrangement: &Arrangement,
        images: &mut Images,
        filter: &SymbolFilter,
        with_details: bool,
    ) -> Self {
        let mut rows: BTreeMap<Place, Row> = BTreeMap::new();
        let files = Vec::from_iter(
            arrangement
                .files()
                .filter(|(_, file)| file.callee.is_none()),
        );
        for (column, file) in progress::over("Naming functions", files.into_iter()) {
            let code = images.of_samples(file);
            let mut samples = (file.counts())
                .map(|(key, count)| (function_at(&code, key), key, count))
                .peekable();
            // The keys are in order, so a row is looked up once for each run of them.
            while let Some(&(function, ..)) = samples.peek() {
                let place = Place {
                    image: Rc::clone(&code.0),
                    application: file.application.clone(),
                    function,
                };
                let row = rows
                    .entry(place)
                    .or_insert_with_key(|place| Row::empty(place.clone()));
                while let Some((_, key, count)) = samples.next_if(|(next, ..)| *next == function) {
                    row.counts.add(column, count);
                    if with_details {
                        row.details.entry(key).or_default().add(column, count);
                    }
                }
            }
        }

        let rows: Vec<_> = rows
            .into_values()
            .filter(|row| filter.allows(&row.place))
            .collect();
        Self {
            total: rows.iter().map(|row| &row.counts).sum(),
            rows,
        }
    }

    /// Drops the rows below `threshold` per cent. The total stays.
    pub fn apply_threshold(&mut self, threshold: f64) {
        self.rows
            .retain(|row| row.counts.reaches(threshold, &self.total));
    }
}
