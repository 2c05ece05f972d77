// SPDX-License-Identifier: MIT OR Apache-2.0

//! opannotate's output: source or assembly, with the samples of each line in its margin.

mod assembly;
mod formatter;
mod listing;
mod preamble;
mod printable;
mod source;
mod source_paths;

use anyhow::Result;
use formatter::CountFormatter;
use oprofile_demangle::Demangling;
use oprofile_report::{
    Arrangement, CommaList, FunctionProfile, FunctionRow, ImageLoader, ImageLocator, SymbolFilter,
};
use std::{ffi::OsString, io::Write, path::PathBuf};

/// What to annotate, and where to find the source.
pub struct AnnotateOptions {
    /// The whole command line, which the output repeats.
    pub command_line: Vec<OsString>,
    /// Show source files or, with `assembly`, mix their lines in.
    pub source: bool,
    /// Show instructions.
    pub assembly: bool,
    /// Write each source file to its own path under this directory, and nothing to the stream.
    pub output_dir: Option<PathBuf>,
    /// The directories to search for source files first.
    pub search_dirs: CommaList,
    /// The directories to take off a source file's path for that search.
    pub base_dirs: CommaList,
    /// Patterns for the source files to show. An empty list shows all.
    pub include_file: CommaList,
    /// Patterns for the source files to leave out.
    pub exclude_file: CommaList,
    /// More arguments for objdump.
    pub objdump_arguments: Vec<OsString>,
    /// Leave out files, or with `assembly` functions, below this percentage.
    pub threshold: f64,
    /// The functions that count.
    pub filter: SymbolFilter,
    /// How to show the functions' names.
    pub demangling: Demangling,
}

/// What both annotated source and annotated assembly are made from.
struct Annotation<'a> {
    options: &'a AnnotateOptions,
    locator: &'a ImageLocator,
    preamble: String,
    formatter: CountFormatter<'a>,
    rows: &'a [FunctionRow],
}

/// Annotates the code that `arrangement` has samples in.
pub fn write(
    out: &mut impl Write,
    options: &AnnotateOptions,
    arrangement: &Arrangement,
) -> Result<()> {
    let preamble = preamble::text(options, arrangement)?;
    let locator = &arrangement.selection.locator;
    let mut images = ImageLoader::new(locator, options.demangling);
    let profile = FunctionProfile::new(arrangement, &mut images, &options.filter, true);
    options.filter.warn_of_unknown_names();
    let annotation = Annotation {
        options,
        locator,
        preamble,
        formatter: CountFormatter {
            total: &profile.total,
            columns: arrangement.columns.len(),
        },
        rows: &profile.rows,
    };
    if options.assembly {
        assembly::write(out, &annotation)
    } else {
        source::write(out, &annotation)
    }
}
