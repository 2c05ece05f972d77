// SPDX-License-Identifier: MIT OR Apache-2.0

//! Formatting the counts and percentages beside an annotated line.

use crate::oprofile::numbers::percent;
use oprofile_report::{ColumnCounts, FunctionRow};

/// The width of a count, a space and a percentage.
const COLUMN_WIDTH: usize = 14;

pub struct CountFormatter<'a> {
    pub total: &'a ColumnCounts,
    pub columns: usize,
}

impl CountFormatter<'_> {
    pub fn of(&self, counts: &ColumnCounts) -> String {
        let column = |column| {
            let share = percent(counts.percent(self.total, column));
            // A count that fills its field would run into the share before it.
            let gap = if column > 0 { " " } else { "" };
            format!("{:>6} {share}", format!("{gap}{}", counts.get(column)))
        };
        (0..self.columns).map(column).collect()
    }

    /// The text that precedes a line. It is blank for a line without samples.
    pub fn margin(&self, counts: &ColumnCounts) -> String {
        let figures = if counts.is_zero() {
            " ".repeat(COLUMN_WIDTH * self.columns)
        } else {
            self.of(counts)
        };
        // OProfile puts the gaps that belong between the columns after the last.
        format!("{figures}{} :", "  ".repeat(self.columns - 1))
    }

    /// The comment that follows the line at which `functions` begin.
    pub fn totals(&self, functions: &[&FunctionRow]) -> String {
        let parts: String = match functions {
            [] => return String::new(),
            [only] => format!("{} ", only.function.name()),
            several => (several.iter())
                .map(|row| format!("{} {}, ", row.function.name(), self.of(&row.counts)))
                .collect(),
        };
        let sum = functions.iter().map(|row| &row.counts).sum();
        format!(" /* {parts}total: {} */", self.of(&sum))
    }
}
