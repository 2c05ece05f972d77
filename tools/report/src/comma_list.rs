// SPDX-License-Identifier: MIT OR Apache-2.0

//! The comma lists and the wildcards of the command line.

use anyhow::{anyhow, Result};
use clap::ValueEnum;
use std::{
    ffi::{OsStr, OsString},
    ops::Deref,
    os::unix::ffi::{OsStrExt, OsStringExt},
};

/// Words between commas. `\,` is a comma within a word.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommaList(Vec<OsString>);

impl From<&OsStr> for CommaList {
    fn from(text: &OsStr) -> Self {
        let mut words = Vec::new();
        let mut word = Vec::new();
        for &byte in text.as_bytes() {
            match (word.last_mut(), byte) {
                (Some(last @ b'\\'), b',') => *last = b',',
                (_, b',') => words.push(std::mem::take(&mut word)),
                _ => word.push(byte),
            }
        }
        words.push(word);
        words.retain(|word| !word.is_empty());
        Self(words.into_iter().map(OsString::from_vec).collect())
    }
}

impl Deref for CommaList {
    type Target = [OsString];

    fn deref(&self) -> &[OsString] {
        &self.0
    }
}

impl CommaList {
    /// Reads each word as one of the choices of `option`.
    pub fn choices<T: ValueEnum>(&self, option: &str) -> Result<Vec<T>> {
        let unknown = |word: &OsString| {
            let known = T::value_variants().iter().filter_map(T::to_possible_value);
            let known: Vec<_> = known.map(|value| value.get_name().to_owned()).collect();
            anyhow!(
                "unknown {option} option {word:?}; there are {}",
                known.join(", ")
            )
        };
        self.iter()
            .map(|word| T::from_str(&word.to_string_lossy(), false).map_err(|_| unknown(word)))
            .collect()
    }
}

/// A name that may hold `*`, `?` and `[...]`, all of which match slashes too.
#[derive(Clone, Debug)]
pub struct Glob {
    text: OsString,
    pattern: Option<glob::Pattern>,
}

impl Glob {
    /// Makes a pattern. Even text that is no valid pattern matches itself.
    pub fn new(text: &OsStr) -> Self {
        let pattern = text.to_str().and_then(|text| {
            // The `glob` crate spells negation only as `[!`, and gives `**` a meaning of its own.
            let mut text = text.replace("[^", "[!");
            while text.contains("**") {
                text = text.replace("**", "*");
            }
            glob::Pattern::new(&text).ok()
        });
        Self {
            text: text.into(),
            pattern,
        }
    }

    /// Whether the pattern is just `text`, wildcards aside.
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    /// Whether the pattern matches the whole of `name`.
    pub fn matches(&self, name: impl AsRef<OsStr>) -> bool {
        let name = name.as_ref();
        let fits = |pattern: &glob::Pattern| pattern.matches(&name.to_string_lossy());
        self.text == name || self.pattern.as_ref().is_some_and(fits)
    }
}
