// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opgprof`: writes the profile of one image as a file for gprof.

use anyhow::{Context, Result};
use clap::Parser;
use oprofile_render::oprofile::gprof::GprofProfile;
use oprofile_report::{FileScope, Selection};
use oprofile_tools::{
    command_line,
    report_options::{percentage, ProfileOptions},
};
use std::{
    fs::File,
    io::{BufWriter, Write},
    path::PathBuf,
    process::ExitCode,
};

/// Writes the profile of one image as a file for gprof.
#[derive(Parser)]
#[command(name = "opgprof")]
struct Options {
    /// Write to this file
    #[arg(short, long, value_name = "FILE", default_value = "gmon.out")]
    output_filename: PathBuf,
    /// Leave out functions below this percentage
    #[arg(short, long, value_name = "PERCENT", default_value = "0", value_parser = percentage)]
    threshold: f64,
    #[command(flatten)]
    profile: ProfileOptions,
}

fn main() -> ExitCode {
    oprofile_tools::finish("opgprof", run(&command_line::parse_loosely()))
}

fn run(options: &Options) -> Result<()> {
    let specification = options.profile.begin()?.single()?;
    let scope = FileScope {
        arcs: true,
        dependents: true,
    };
    let selection = Selection::load(&specification, &options.profile.quiet_search_paths(), scope)?;
    let profile = GprofProfile::new(selection, options.threshold)?;

    let path = &options.output_filename;
    let write = || {
        let mut out = BufWriter::new(File::create(path)?);
        profile.write(&mut out)?;
        out.flush()
    };
    write().with_context(|| format!("cannot write {path:?}"))?;
    profile.selection().ensure_complete()
}
