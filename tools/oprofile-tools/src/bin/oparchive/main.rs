// SPDX-License-Identifier: MIT OR Apache-2.0

//! `oparchive`: copies a profile, with all that its reports need, into one directory.

mod contents;

use anyhow::{ensure, Context, Result};
use clap::Parser;
use contents::ArchiveMember;
use oprofile_report::{text::printable_os, FileScope, OutputTree, Selection};
use oprofile_store::DEFAULT_SESSION_DIR;
use oprofile_tools::{
    command_line,
    report_options::{path_of, ProfileOptions},
};
use std::{
    ffi::OsString,
    fs::File,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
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
    ensure!(
        selection.locator.archives().len() <= 1,
        "each archive has its own machine's files; copy them one by one"
    );
    let members = contents::list(&selection)?;

    if let Some(directory) = directory {
        copy_all(&OutputTree::create(directory)?, &members)?;
        let session = contents::archived_session(&selection);
        if session != Path::new(DEFAULT_SESSION_DIR) {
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

/// A file that cannot be read does not keep the others out.
fn copy_all(tree: &OutputTree, members: &[ArchiveMember]) -> Result<()> {
    let mut unread = 0;
    for ArchiveMember { path, archive_path } in members {
        match File::open(path) {
            Ok(file) => {
                copy(tree, file, archive_path).with_context(|| format!("copying {path:?}"))?
            }
            Err(error) => {
                log::warn!("cannot read {path:?}: {error}");
                unread += 1;
            }
        }
    }
    ensure!(
        unread == 0,
        "the archive lacks {unread} files; run oparchive as a user who can read them"
    );
    Ok(())
}

fn copy(tree: &OutputTree, mut original: File, archive_path: &Path) -> Result<()> {
    let metadata = original.metadata()?;
    // The copy has another owner, whose rights a set-user-ID bit would hand out.
    let mode = metadata.permissions().mode() & 0o777;
    tree.write(archive_path, mode, |copy| {
        io::copy(&mut original, copy)?;
        // Reports know a build by its time.
        copy.set_modified(metadata.modified()?)
    })
}
