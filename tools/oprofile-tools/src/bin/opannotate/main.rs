// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opannotate`: shows source or assembly, with the samples of each line.

mod options;

use anyhow::Result;
use oprofile_render::oprofile::annotate;
use oprofile_report::{Arrangement, FileScope, Selection};
use oprofile_tools::command_line;
use options::Options;
use std::{
    io::{self, BufWriter, Write},
    process::ExitCode,
};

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

    let mut out = BufWriter::new(io::stdout().lock());
    annotate::write(&mut out, &options.for_annotation(), &arrangement)?;
    out.flush()?;
    arrangement.selection.ensure_complete()
}
