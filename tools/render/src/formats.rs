// SPDX-License-Identifier: MIT OR Apache-2.0

//! The formats of `opreport --format`. Each is one file, and is written from a [`Document`].
//!
//! To add one, write `formats/NAME.rs` with a `pub const FORMAT`, and add `NAME` to the table
//! below. `json.rs` is the smallest example.

use anyhow::Result;
use clap::{builder::PossibleValue, ValueEnum};
use oprofile_report::document::{Contents, Document};

/// Declares each format's module, and lists its `FORMAT` in [`ALL`].
macro_rules! formats {
    ($($module:ident,)*) => {
        $(pub mod $module;)*

        /// Every format, in the order of `opreport --help`.
        pub const ALL: &[Format] = &[$($module::FORMAT),*];
    };
}

formats! {
    text,
    html,
    json,
    csv,
    folded,
    pprof,
}

/// An output format: how to write it, and which of opreport's options go with it.
#[derive(Clone, Copy)]
pub struct Format {
    /// The value of `--format` that selects the format.
    pub name: &'static str,
    /// The format's line in `opreport --help`.
    pub help: &'static str,
    /// Whether the format has one row for each function. Only then does `--threshold` apply.
    pub is_table: bool,
    /// Whether the format can show a comparison, and the bounds of `--confidence`.
    pub shows_statistics: bool,
    /// Whether the output may go to a terminal.
    pub suits_terminal: bool,
    /// What the format needs in its document.
    pub contents: Contents,
    /// Returns the whole output, so that a failure leaves an earlier file as it is.
    pub encode: fn(&Document, TableOptions) -> Result<Vec<u8>>,
}

/// What the user can choose about a format that [is a table](Format::is_table).
#[derive(Clone, Copy, Debug, Default)]
pub struct TableOptions {
    /// The least share in per cent, or the least change in points, that gets a row.
    pub threshold: f64,
    /// Whether to write the headings.
    pub has_heading: bool,
}

impl ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).help(self.help))
    }
}
