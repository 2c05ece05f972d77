// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opannotate`: shows source or assembly, with the samples of each line.

mod assembly;
mod formatter;
mod listing;
mod options;
mod preamble;
mod source;
mod source_paths;

use anyhow::Result;
use formatter::CountFormatter;
use oprofile_report::{
    Arrangement, FileScope, FunctionProfile, FunctionRow, ImageLoader, ImageLocator, Selection,
};
use oprofile_tools::command_line;
use options::Options;
use std::{
    io::{self, BufWriter, Write},
    process::ExitCode,
};

/// What both kinds of output are made from.
pub struct Annotation<'a> {
    options: &'a Options,
    locator: &'a ImageLocator,
    preamble: String,
    formatter: CountFormatter<'a>,
    rows: &'a [FunctionRow],
}

fn main() -> ExitCode {
    oprofile_tools::finish("opannotate", run(&command_line::parse_loosely()))
}

fn run(options: &Options) -> Result<()> {
    let specification = options.profile.begin()?.single()?;
    options.check()?;
    let merged = options.merged()?;
    let scope = FileScope {
        arcs: false,
        dependents: !options.exclude_dependent,
    };
    let paths = options.profile.search_paths("for session-dir");
    let arrangement = Arrangement::new(Selection::load(&specification, &paths, scope)?, &merged);
    let preamble = preamble::text(options, &arrangement)?;

    let selection = &arrangement.selection;
    let mut images = ImageLoader::new(&selection.locator, options.functions.demangling());
    let filter = options.functions.filter();
    let profile = FunctionProfile::new(&arrangement, &mut images, &filter, true);
    filter.warn_of_unknown_names();
    let annotation = Annotation {
        options,
        locator: &selection.locator,
        preamble,
        formatter: CountFormatter {
            total: &profile.total,
            columns: arrangement.columns.len(),
        },
        rows: &profile.rows,
    };

    let mut out = BufWriter::new(io::stdout().lock());
    if options.assembly {
        assembly::write(&mut out, &annotation)?;
    } else {
        source::write(&mut out, &annotation)?;
    }
    out.flush()?;
    selection.ensure_complete()
}
