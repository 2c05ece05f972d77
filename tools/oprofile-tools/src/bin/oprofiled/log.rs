// SPDX-License-Identifier: MIT OR Apache-2.0

//! `oprofiled.log`.

use crate::filing::Outcome;
use anyhow::{Context, Result};
use oprofile_store::SessionDir;
use oprofile_tools::{daemon::Topic, oprofilefs};
use std::{
    fmt,
    fs::File,
    io::{self, Write},
};

/// For a daemon that closes periods, and so may run for ever.
const LONGEST_LOG: u64 = 8 << 20;

/// Scripts look for OProfile's labels of these files in `stats`.
const MACHINE_FIGURES: [(&str, &str); 4] = [
    ("samples lost due to buffer overflow", "event_lost_overflow"),
    ("samples lost due to no mapping", "sample_lost_no_mapping"),
    (
        "backtraces skipped due to no file mapping",
        "bt_lost_no_mapping",
    ),
    ("samples lost due to no mm", "sample_lost_no_mm"),
];
const CPU_FIGURES: [(&str, &str); 4] = [
    ("samples lost cpu buffer overflow", "sample_lost_overflow"),
    ("samples received", "sample_received"),
    ("backtrace aborted", "backtrace_aborted"),
    ("samples lost invalid pc", "sample_invalid_eip"),
];

pub fn open(session: &SessionDir) -> Result<File> {
    let path = session.log_file();
    let file = session.tree().append(&path, 0o644);
    file.with_context(|| format!("cannot open {path:?}"))
}

/// Begins a new log if it has grown long, and keeps the one before.
pub fn shorten(session: &SessionDir) -> Result<()> {
    let path = session.log_file();
    if path.symlink_metadata()?.len() > LONGEST_LOG {
        session
            .tree()
            .rename(&path, &path.with_extension("log.old"))?;
        redirect(open(session)?)?;
    }
    Ok(())
}

/// Sends standard error to `file`.
pub fn redirect(file: File) -> Result<()> {
    Ok(rustix::stdio::dup2_stderr(file)?)
}

/// Adds a line. A full disk must not end the daemon, as `eprintln!` would.
pub fn log(message: fmt::Arguments<'_>) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

pub struct Verbosity(pub Vec<Topic>);

impl Verbosity {
    pub fn log(&self, topic: Topic, message: fmt::Arguments<'_>) {
        if self.wants(topic) {
            log(message);
        }
    }

    pub fn wants(&self, topic: Topic) -> bool {
        self.0.contains(&topic) || self.0.contains(&Topic::All)
    }
}

/// What the daemon has seen. All but the first count samples.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub reads: u64,
    pub samples: u64,
    pub kernel: u64,
    pub filtered: u64,
    pub unwritten: u64,
}

impl Totals {
    pub fn add(&mut self, filing: Outcome) {
        self.filtered += filing.filtered;
        self.unwritten += filing.unwritten;
    }
}

pub fn statistics(totals: Totals) {
    log(format_args!("\n-- OProfile Statistics --"));
    let line = |label: &str, value: u64| log(format_args!("Nr. {label}: {value}"));
    line("sample dumps", totals.reads);
    line("non-backtrace samples", totals.samples);
    line("kernel samples", totals.kernel);
    line("samples of other images", totals.filtered);
    line(
        "samples lost due to sample file open failure",
        totals.unwritten,
    );
    let figures = |directory: &str, figures: &[(&str, &str)]| {
        for (label, file) in figures {
            if let Ok(value) = oprofilefs::read(&format!("{directory}/{file}")) {
                line(label, value);
            }
        }
    };
    figures("stats", &MACHINE_FIGURES);
    for cpu in oprofilefs::cpus() {
        log(format_args!("\n---- Statistics for cpu : {cpu}"));
        figures(&format!("stats/cpu{cpu}"), &CPU_FIGURES);
    }
}
