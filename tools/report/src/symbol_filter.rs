// SPDX-License-Identifier: MIT OR Apache-2.0

//! Choosing functions by name: `--include-symbols` and `--exclude-symbols`.

use crate::{
    text::{printable, printable_os},
    CommaList, FunctionRef,
};
use oprofile_demangle::Demangling;
use std::{cell::Cell, ffi::OsString, os::unix::ffi::OsStrExt};

/// Which functions count. A name may be given as the file has it, or as any report shows it.
#[derive(Debug, Default)]
pub struct SymbolFilter {
    included: SymbolNames,
    excluded: SymbolNames,
}

impl SymbolFilter {
    /// If any functions are `included`, only those count. The `excluded` never do.
    pub fn new(included: &CommaList, excluded: &CommaList) -> Self {
        Self {
            included: SymbolNames::new(included),
            excluded: SymbolNames::new(excluded),
        }
    }

    /// Whether the samples of `function` count.
    pub fn allows(&self, function: &FunctionRef) -> bool {
        if self.included.0.is_empty() && self.excluded.0.is_empty() {
            return true;
        }
        let spellings = spellings(function);
        let [is_included, is_excluded] = [&self.included, &self.excluded].map(|names| {
            let found = spellings.iter().filter(|name| names.find(name));
            found.count() > 0
        });
        !is_excluded && (is_included || self.included.0.is_empty())
    }

    /// Warns of each name that has matched no function so far.
    pub fn warn_of_unknown_names(&self) {
        for (option, names) in [("include", &self.included), ("exclude", &self.excluded)] {
            for name in names.unknown() {
                log::warn!(
                    "--{option}-symbols: no sampled function is called \"{name}\"; give its whole \
                     name, as opreport -l shows it"
                );
            }
        }
    }
}

/// The names that `function` has in the file and in reports.
fn spellings(function: &FunctionRef) -> Vec<Vec<u8>> {
    let Some(symbol) = function.symbol().filter(|symbol| symbol.is_named()) else {
        return vec![function.name().as_bytes().into()];
    };
    let mut names = Vec::from_iter(symbol.raw_names().map(Vec::from));
    for style in [Demangling::None, Demangling::Normal, Demangling::Smart] {
        let shown = symbol
            .raw_names()
            .map(|name| oprofile_symbols::demangle(name, style));
        let shown = shown.chain((!symbol.folded.is_empty()).then(|| symbol.name(style)));
        names.extend(shown.map(|name| printable(&name).into_bytes()));
    }
    names
}

/// A word, and whether it has been part of a function's name.
type Word = (OsString, Cell<bool>);

/// The words of a comma list.
///
/// Commas also lie within names, and no rule of brackets holds for every language. So any run of
/// words can be one name.
#[derive(Debug, Default)]
struct SymbolNames(Vec<Word>);

impl SymbolNames {
    fn new(list: &CommaList) -> Self {
        let words = list.iter().map(|word| (word.clone(), Cell::new(false)));
        Self(words.collect())
    }

    /// Whether some run of words spells `name`. Marks those words.
    fn find(&self, name: &[u8]) -> bool {
        let mut is_found = false;
        for run in (0..self.0.len()).filter_map(|first| self.run_from(first, name)) {
            run.iter().for_each(|(_, is_used)| is_used.set(true));
            is_found = true;
        }
        is_found
    }

    fn run_from(&self, first: usize, mut name: &[u8]) -> Option<&[Word]> {
        for (last, (word, _)) in self.0.iter().enumerate().skip(first) {
            match name.strip_prefix(word.as_bytes())? {
                [] => return Some(&self.0[first..=last]),
                rest => name = rest.strip_prefix(b",")?,
            }
        }
        None
    }

    /// Each run of words that has not been marked.
    fn unknown(&self) -> impl Iterator<Item = String> + '_ {
        let runs = self.0.split(|(_, is_used)| is_used.get());
        runs.filter(|run| !run.is_empty())
            .map(|run| Vec::from_iter(run.iter().map(|(word, _)| printable_os(word))).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};
    use std::ffi::OsStr;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(390), ..Default::default() })]

        #[test]
        fn any_names_are_found_in_the_list_that_joins_them(
            names in prop::collection::vec("[ab](,?[ab <>()*?\\[\\]]){0,8}", 1..5),
        ) {
            let list = SymbolNames::new(&OsStr::new(&names.join(",")).into());
            prop_assert!(!list.find(b"c"));
            prop_assert_eq!(Vec::from_iter(list.unknown()), [names.join(",")]);
            prop_assert!(names.iter().all(|name| list.find(name.as_bytes())));
            prop_assert_eq!(list.unknown().count(), 0);
        }
    }
}
