// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the command lines of the report tools share.

use crate::messages;
use anyhow::Result;
use clap::{Args, ValueEnum};
use oprofile_demangle::Demangling;
use oprofile_report::{text::printable_os, CommaList, ProfileRequest, SearchPaths, SymbolFilter};
use oprofile_store::{DEFAULT_SESSION_DIR, LOCAL_SESSION_DIR};
use std::{
    cell::RefCell,
    ffi::OsString,
    path::{Path, PathBuf},
};
use tempfile::TempDir;

/// The topics of OProfile's `--verbose`, which are the targets of our debug messages.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ReportTopic {
    All,
    Arcs,
    Bfd,
    Debug,
    Level1,
    Sfile,
    Stats,
    Xml,
}

/// Reads a threshold.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%');
    let value = if text.is_empty() {
        Some(0.0)
    } else {
        number.parse().ok()
    };
    value
        .filter(|value| (0.0..=100.0).contains(value))
        .ok_or("give a number from 0 to 100")
}

/// The path that an option gives. As in OProfile, an empty one is none.
pub fn path_of(option: &Option<OsString>) -> Option<&Path> {
    option
        .as_deref()
        .filter(|path| !path.is_empty())
        .map(Path::new)
}

// The options of every tool that reads a profile. A doc comment would become each tool's help.
#[allow(missing_docs)]
#[derive(Args)]
pub struct ProfileOptions {
    /// The session [default: ./oprofile_data if it exists, else /var/lib/oprofile]
    #[arg(long, value_name = "DIR")]
    session_dir: Option<OsString>,
    /// Where to look for modules, and for images that have moved
    #[arg(short = 'p', long, value_name = "DIRS", default_value = "")]
    pub image_path: CommaList,
    /// Look for images under this copy of the profiled machine's root
    #[arg(short = 'R', long, value_name = "DIR")]
    root: Option<OsString>,
    /// Say what is being done: all, arcs, bfd, debug, level1, sfile, stats, xml
    #[arg(short = 'V', long, value_name = "TOPICS")]
    #[arg(num_args = 0..=1, default_missing_value = "all")]
    verbose: Option<CommaList>,
    /// Images, perf:FILE, time:FROM-TO, and process:, thread:, container:, cpu:, tgid:, tid:, archive:,
    /// session:, session-exclude:, image:, image-exclude:, lib-image:, event:, group:, count: or
    /// unit-mask: with a comma list
    #[arg(value_name = "SPECIFICATION")]
    pub words: Vec<OsString>,
    /// The sessions that perf.data files have been converted into.
    #[arg(skip)]
    converted: RefCell<Vec<TempDir>>,
}

impl ProfileOptions {
    /// Sends warnings to standard error from here on, and reads the specification. Each perf.data
    /// file in it is converted into a session, which lasts as long as these options.
    pub fn begin(&self) -> Result<ProfileRequest> {
        let topics: Vec<ReportTopic> = self
            .verbose
            .clone()
            .unwrap_or_default()
            .choices("--verbose")?;
        let names = topics.iter().filter_map(ReportTopic::to_possible_value);
        messages::show_topics(names.map(|name| name.get_name().into()).collect())?;
        let mut request = ProfileRequest::parse(&self.words)?;
        for specification in request.second.iter_mut().chain([&mut request.first]) {
            if let Some(path) = specification.perf_data() {
                let session = oprofile_convert::convert(path, &self.quiet_search_paths())?;
                specification.read_from(session.path());
                self.converted.borrow_mut().push(session);
            }
        }
        Ok(request)
    }

    /// Where to look for samples and images. If the user has named no session directory, says which
    /// is taken, in a line that ends with `purpose`: OProfile's tools each have their own words for
    /// that.
    pub fn search_paths(&self, purpose: &str) -> SearchPaths {
        let paths = self.quiet_search_paths();
        let is_archive = |word: &OsString| word.as_encoded_bytes().starts_with(b"archive:");
        let is_elsewhere = self.words.iter().any(is_archive) || !self.converted.borrow().is_empty();
        if path_of(&self.session_dir).is_none() && !is_elsewhere {
            let shown = printable_os(&paths.session_dir);
            log::info!("Using {shown}/samples/ {purpose}");
        }
        paths
    }

    /// Where to look for samples and images, without saying which session directory is taken.
    pub fn quiet_search_paths(&self) -> SearchPaths {
        let session_dir =
            path_of(&self.session_dir).map_or_else(default_session_dir, PathBuf::from);
        SearchPaths {
            session_dir,
            image_path: self.image_path.iter().map(PathBuf::from).collect(),
            root: path_of(&self.root).map(PathBuf::from),
        }
    }
}

fn default_session_dir() -> PathBuf {
    let local = std::path::absolute(LOCAL_SESSION_DIR)
        .ok()
        .filter(|local| local.is_dir());
    local.unwrap_or_else(|| DEFAULT_SESSION_DIR.into())
}

// The options of the tools that name functions.
#[allow(missing_docs)]
#[derive(Args)]
pub struct SymbolOptions {
    /// Count only these functions
    #[arg(short, long, value_name = "NAMES", default_value = "")]
    pub include_symbols: CommaList,
    /// Count all but these functions
    #[arg(short, long, value_name = "NAMES", default_value = "")]
    pub exclude_symbols: CommaList,
    /// How to show C++, Rust and Java names
    #[arg(short = 'D', long, value_name = "STYLE", default_value = "normal")]
    demangle: Style,
}

#[derive(Clone, Copy, ValueEnum)]
enum Style {
    None,
    Normal,
    Smart,
}

impl SymbolOptions {
    /// The functions that count.
    pub fn filter(&self) -> SymbolFilter {
        SymbolFilter::new(&self.include_symbols, &self.exclude_symbols)
    }

    /// How to show the functions' names.
    pub fn demangling(&self) -> Demangling {
        match self.demangle {
            Style::None => Demangling::None,
            Style::Normal => Demangling::Normal,
            Style::Smart => Demangling::Smart,
        }
    }
}
