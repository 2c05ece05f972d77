// SPDX-License-Identifier: MIT OR Apache-2.0

//! `oparchive`: copies a profile, with all that its reports need, into one directory.

use anyhow::{ensure, Result};
use clap::Parser;
use oprofile_report::{text::printable_os, FileScope, Selection};
use oprofile_store::DEFAULT_SESSION_DIR;
use oprofile_tools::{
    command_line,
    report_options::{path_of, ProfileOptions},
};
use std::{
    ffi::OsString,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

/// Copies a profile and its images into a directory, which reports read as archive:DIR.
#[derive(Parser)]
#[command(name = "oparchive")]
struct Options {
    /// Put each file at its own path under this directory
    #[arg(short, long, value_name = "DIR")]
    output_directory: Option<OsString>,
    /// Name the files, and copy nothing
    #[arg(short, long)]
    list_files: bool,
    /// Leave out the libraries and the kernel of each application
    #[arg(short = 'x', long)]
    exclude_dependent: bool,
    #[command(flatten)]
    profile: ProfileOptions,
}

fn main() -> ExitCode {
    oprofile_tools::finish("oparchive", run(&command_line::parse_loosely()))
}

fn run(options: &Options) -> Result<()> {
    let specification = options.profile.begin()?.single()?;
    let directory = path_of(&options.output_directory).filter(|_| !options.list_files);
    ensure!(
        directory.is_some() || options.list_files,
        "give --output-directory=DIR, or --list-files"
    );
    let scope = FileScope {
        arcs: true,
        dependents: !options.exclude_dependent,
    };
    let paths = options.profile.search_paths("for session-dir");
    let selection = Selection::load(&specification, &paths, scope)?;
    let members = oprofile_archive::members(&selection)?;

    if let Some(directory) = directory {
        oprofile_archive::copy_into(directory, &members)?;
        let session = oprofile_archive::archived_session(&selection);
        if session != Path::new(DEFAULT_SESSION_DIR)
            && oprofile_report::only_session(directory).is_none()
        {
            log::info!(
                "To read this archive, give --session-dir={}",
                printable_os(session)
            );
        }
    } else {
        let mut out = io::stdout().lock();
        for member in &members {
            writeln!(out, "{}", printable_os(&member.path))?;
        }
    }
    selection.ensure_complete()
}
