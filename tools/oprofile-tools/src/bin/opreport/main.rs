// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opreport`: shows where the samples of a profile lie.

mod images;
mod layout;
mod losses;
mod report;
mod selection;

use anyhow::{bail, ensure, Result};
use clap::Parser;
use images::Images;
use layout::Layout;
use oprofile_store::{SessionDir, DEFAULT_SESSION_DIR};
use report::Report;
use selection::Selection;
use std::{
    ffi::OsString,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

/// Shows a profile by image or by symbol. Each source and interval has its own column.
#[derive(Parser)]
#[command(name = "opreport", version, disable_version_flag = true)]
struct Arguments {
    /// List symbols
    #[arg(short = 'l', long)]
    symbols: bool,
    /// Leave out rows below this percentage
    #[arg(short, long, value_name = "PERCENT", default_value = "0", value_parser = percentage)]
    threshold: f64,
    /// Show whole paths
    #[arg(short = 'f', long)]
    long_filenames: bool,
    /// Leave out the headings
    #[arg(short, long)]
    no_header: bool,
    /// Where to look for modules
    #[arg(short = 'p', long, value_name = "DIR", value_delimiter = ',')]
    image_path: Vec<PathBuf>,
    /// The session [default: ./oprofile_data if it exists, else /var/lib/oprofile]
    #[arg(long, value_name = "DIR")]
    session_dir: Option<PathBuf>,
    /// Show the version
    #[arg(short = 'v', long, action = clap::ArgAction::Version)]
    version: Option<bool>,
    /// What to show: an image's path or name, session:NAME, event:NAME or count:INTERVAL
    #[arg(value_name = "SPECIFICATION")]
    specification: Vec<OsString>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let value = text.trim().trim_end_matches('%').parse().ok();
    value
        .filter(|value| (0.0..=100.0).contains(value))
        .ok_or("give a number from 0 to 100")
}

fn main() -> ExitCode {
    oprofile_tools::finish("opreport", run(oprofile_tools::parse_arguments()))
}

fn run(arguments: Arguments) -> Result<()> {
    let selection = Selection::parse(&arguments.specification)?;
    let session = SessionDir::new(arguments.session_dir.unwrap_or_else(|| {
        let local = Path::new("oprofile_data");
        let directory = if local.is_dir() {
            local
        } else {
            DEFAULT_SESSION_DIR.as_ref()
        };
        eprintln!(
            "Using {}/samples/ for samples directory.",
            directory.display()
        );
        directory.into()
    }));
    let profile = session.profile(&selection.session);

    let mut images = arguments.symbols.then(|| Images::new(arguments.image_path));
    let mut report = Report::default();
    let (mut found, mut damaged) = (0, 0);
    for file in profile.files() {
        found += 1;
        match file {
            Ok((name, file)) if selection.includes(&name) => {
                let symbols = images
                    .as_mut()
                    .map(|images| images.symbols(&name.image, &file.header));
                report.add(name, &file, symbols);
            }
            Ok(_) => {}
            Err(error) => {
                eprintln!("warning: {error}");
                damaged += 1;
            }
        }
    }
    for warning in losses::warnings(&profile.stats()) {
        eprintln!("warning: {warning}");
    }
    if found == 0 {
        bail!(
            "No sample file found in {:?}. Run opcontrol --start, then a program, then \
             opcontrol --dump; an idle machine gives no samples",
            profile.path()
        );
    }
    ensure!(
        !report.is_empty() || damaged > 0,
        "no sample files found: profile specification too strict ?"
    );

    let layout = Layout {
        threshold: arguments.threshold,
        long_names: arguments.long_filenames,
        header: !arguments.no_header,
    };
    let mut out = io::BufWriter::new(io::stdout().lock());
    if arguments.symbols {
        layout.symbols(&mut out, &report)?;
    } else {
        layout.summary(&mut out, &report)?;
    }
    out.flush()?;
    ensure!(
        damaged == 0,
        "{damaged} sample files could not be read, and are left out"
    );
    Ok(())
}
