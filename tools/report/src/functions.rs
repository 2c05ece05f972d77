// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples by function.

use crate::{
    function_ref::function_at, progress, Arrangement, ColumnCounts, FunctionRef, ImageLoader,
    SymbolFilter,
};
use std::{collections::BTreeMap, rc::Rc};

/// The samples of one place.
#[derive(Clone)]
pub struct FunctionRow {
    /// Where they lie.
    pub function: FunctionRef,
    /// How many there are.
    pub counts: ColumnCounts,
    /// How many at each key, if that was asked for.
    pub details: BTreeMap<u64, ColumnCounts>,
}

impl FunctionRow {
    pub(crate) fn empty(function: FunctionRef) -> Self {
        Self {
            function,
            counts: ColumnCounts::default(),
            details: BTreeMap::new(),
        }
    }
}

/// The samples of all places.
pub struct FunctionProfile {
    /// In the order of their places.
    pub rows: Vec<FunctionRow>,
    /// Their sum, which lacks what the filter has left out.
    pub total: ColumnCounts,
}

impl FunctionProfile {
    /// Adds up the samples that pass `filter`, and `with_details` those of each address too.
    pub fn new(
        arrangement: &Arrangement,
        images: &mut ImageLoader,
        filter: &SymbolFilter,
        with_details: bool,
    ) -> Self {
        let mut rows: BTreeMap<FunctionRef, FunctionRow> = BTreeMap::new();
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
            while let Some(&(symbol_index, ..)) = samples.peek() {
                let function = FunctionRef {
                    image: Rc::clone(&code.0),
                    application: file.application.clone(),
                    symbol_index,
                };
                let row = rows
                    .entry(function)
                    .or_insert_with_key(|function| FunctionRow::empty(function.clone()));
                while let Some((_, key, count)) =
                    samples.next_if(|(next, ..)| *next == symbol_index)
                {
                    row.counts.add(column, count);
                    if with_details {
                        row.details.entry(key).or_default().add(column, count);
                    }
                }
            }
        }

        let rows: Vec<_> = rows
            .into_values()
            .filter(|row| filter.allows(&row.function))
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
