// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples by function: the one aggregation behind every report.

use crate::{
    progress, Arrangement, ColumnCounts, FunctionRef, ImageLoader, ImageName, SampledImage,
    SymbolFilter,
};
use indexmap::IndexMap;
use std::collections::BTreeMap;

/// The samples of one function.
#[derive(Clone)]
pub struct FunctionRow {
    /// The function that the samples lie in.
    pub function: FunctionRef,
    /// The samples in the function's own code.
    pub counts: ColumnCounts,
    /// The samples in other functions that had this one on their stack. Zero without stacks.
    pub callee_counts: ColumnCounts,
    /// The function's own samples by key. Empty unless details were asked for.
    pub details: BTreeMap<u64, ColumnCounts>,
}

impl FunctionRow {
    /// A row without callees or details.
    pub fn new(function: FunctionRef, counts: ColumnCounts) -> Self {
        Self {
            function,
            counts,
            callee_counts: ColumnCounts::default(),
            details: BTreeMap::new(),
        }
    }
}

/// Adds up samples by function, wherever they come from.
///
/// [`FunctionProfile::new`] feeds it sample files, [`Document::new`](crate::document::Document::new)
/// whole stacks, and [`LiveAggregator`](crate::LiveAggregator) counts that are held in memory.
pub(crate) struct FunctionAggregator {
    with_details: bool,
    rows: IndexMap<FunctionRef, FunctionRow>,
}

impl FunctionAggregator {
    /// With `with_details`, each row also keeps the count of each key.
    pub fn new(with_details: bool) -> Self {
        Self {
            with_details,
            rows: IndexMap::new(),
        }
    }

    /// Adds pairs of a key and a count to one column. It is fastest if the keys are sorted.
    pub fn add(
        &mut self,
        sampled: &SampledImage,
        application: &ImageName,
        column: usize,
        counts: impl Iterator<Item = (u64, u64)>,
    ) {
        let named = counts.map(|(key, count)| (sampled.symbol_index(key), key, count));
        let mut samples = named.peekable();
        // A row is looked up once for each run of keys in one function.
        while let Some(&(symbol_index, ..)) = samples.peek() {
            let index = self.row_index(FunctionRef::new(sampled, application, symbol_index));
            let row = &mut self.rows[index];
            while let Some((_, key, count)) = samples.next_if(|(next, ..)| *next == symbol_index) {
                row.counts.add(column, count);
                if self.with_details {
                    row.details.entry(key).or_default().add(column, count);
                }
            }
        }
    }

    /// The index of a function's row, which is made if it is missing.
    pub fn row_index(&mut self, function: FunctionRef) -> usize {
        let entry = self.rows.entry(function);
        let index = entry.index();
        entry.or_insert_with_key(|key| FunctionRow::new(key.clone(), ColumnCounts::default()));
        index
    }

    /// Adds samples of the row `sampled` that were taken below the rows `callers`.
    ///
    /// A function counts once, however often a recursion has put it on the stack.
    pub fn add_stack(
        &mut self,
        column: usize,
        sampled: usize,
        mut callers: Vec<usize>,
        count: u64,
    ) {
        self.rows[sampled].counts.add(column, count);
        callers.sort_unstable();
        callers.dedup();
        for caller in callers.into_iter().filter(|&caller| caller != sampled) {
            self.rows[caller].callee_counts.add(column, count);
        }
    }

    /// All rows, at the indices that [`FunctionAggregator::row_index`] has returned.
    pub fn into_rows(self) -> Vec<FunctionRow> {
        self.rows.into_values().collect()
    }

    /// The rows that pass `filter`, sorted, with their total.
    pub fn into_profile(self, filter: &SymbolFilter) -> FunctionProfile {
        let mut rows = self.into_rows();
        rows.retain(|row| filter.allows(&row.function));
        rows.sort_by(|left, right| left.function.cmp(&right.function));
        FunctionProfile {
            total: rows.iter().map(|row| &row.counts).sum(),
            rows,
        }
    }
}

/// A profile's samples by function.
pub struct FunctionProfile {
    /// The rows, sorted by image, application and address.
    pub rows: Vec<FunctionRow>,
    /// The sum of the rows. It lacks the functions that the filter has left out.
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
        let mut aggregator = FunctionAggregator::new(with_details);
        let files = Vec::from_iter(
            arrangement
                .files()
                .filter(|(_, file)| file.callee.is_none()),
        );
        for (column, file) in progress::over("Naming functions", files.into_iter()) {
            aggregator.add(
                &images.of_samples(file),
                &file.application,
                column,
                file.counts(),
            );
        }
        aggregator.into_profile(filter)
    }

    /// Drops the rows below `threshold` per cent. The total stays.
    pub fn apply_threshold(&mut self, threshold: f64) {
        self.rows
            .retain(|row| row.counts.reaches(threshold, &self.total));
    }
}
