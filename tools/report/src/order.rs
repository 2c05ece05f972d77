// SPDX-License-Identifier: MIT OR Apache-2.0

//! The order of rows.

use crate::{text::base_name, FunctionRef, FunctionRow};
use clap::ValueEnum;
use std::cmp::Ordering;

/// Something to sort rows by. In the order of declaration, the keys also settle ties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum SortKey {
    /// The first column, largest first.
    Sample,
    /// The image's name.
    Image,
    /// The application's name.
    AppName,
    /// The function's name.
    Symbol,
    /// The function's source file and line.
    Debug,
    /// The function's address.
    Vma,
}

/// How to sort rows.
#[derive(Clone, Debug, Default)]
pub struct RowOrder {
    /// The keys that the user has asked for. They come before the default keys.
    pub keys: Vec<SortKey>,
    /// Whether every key is turned round.
    pub is_reversed: bool,
    /// Whether whole paths are compared, and not only their last parts.
    pub by_long_names: bool,
    /// Whether [`SortKey::Debug`] may read debug information.
    pub by_lines: bool,
}

impl RowOrder {
    /// Sorts `items` by their rows.
    pub fn sort<T>(&self, items: &mut [T], row: impl Fn(&T) -> &FunctionRow) {
        items.sort_by(|left, right| {
            let keys = self.keys.iter().chain(SortKey::value_variants());
            let mut orderings = keys.map(|&key| self.compare(key, row(left), row(right)));
            match orderings.find(|ordering| ordering.is_ne()) {
                Some(ordering) if self.is_reversed => ordering.reverse(),
                ordering => ordering.unwrap_or(Ordering::Equal),
            }
        });
    }

    fn compare(&self, key: SortKey, left: &FunctionRow, right: &FunctionRow) -> Ordering {
        let (one, other, long) = (&left.function, &right.function, self.by_long_names);
        match key {
            SortKey::Sample => right.counts.get(0).cmp(&left.counts.get(0)),
            SortKey::Image => one.image.name.part(long).cmp(other.image.name.part(long)),
            SortKey::AppName => one.application.part(long).cmp(other.application.part(long)),
            SortKey::Symbol => one.name().cmp(&other.name()),
            SortKey::Debug => self.line(one).cmp(&self.line(other)),
            SortKey::Vma => one.address().cmp(&other.address()),
        }
    }

    fn line(&self, function: &FunctionRef) -> Option<(String, u32)> {
        let location = self.by_lines.then(|| function.location())??;
        let file = if self.by_long_names {
            location.file
        } else {
            base_name(&location.file).into()
        };
        Some((file, location.line))
    }
}
