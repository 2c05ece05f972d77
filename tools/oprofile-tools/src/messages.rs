// SPDX-License-Identifier: MIT OR Apache-2.0

//! Showing what the libraries log, on standard error.

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser};
use log::{Level, LevelFilter, Log, Metadata, Record};
use oprofile_report::progress;
use std::io::{self, Write};

/// Shows warnings and notes from here on.
pub fn show_warnings() -> Result<()> {
    show_topics(Vec::new())
}

/// Like [`show_warnings`], with the debug messages that have one of these targets, or `all`.
pub fn show_topics(topics: Vec<String>) -> Result<()> {
    log::set_max_level(if topics.is_empty() {
        LevelFilter::Info
    } else {
        LevelFilter::Debug
    });
    Ok(log::set_boxed_logger(Box::new(Logger { topics }))?)
}

/// Parses a topic of the daemon's `--verbose`.
pub fn daemon_topics() -> PossibleValuesParser {
    let topics = [
        ("all", "All of these"),
        ("sfile", "Each write to a sample file"),
        ("arcs", "Each caller"),
        ("samples", "Each sample"),
        ("module", "The modules' addresses"),
        ("misc", "Each read"),
    ];
    let topics = topics.map(|(name, help)| PossibleValue::new(name).help(help));
    // OProfile has a topic for its extensions, of which there are none here.
    topics
        .into_iter()
        .chain([PossibleValue::new("ext").hide(true)])
        .into()
}

struct Logger {
    topics: Vec<String>,
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let is_wanted = |topic: &String| topic == "all" || topic == metadata.target();
        metadata.level() <= Level::Info || self.topics.iter().any(is_wanted)
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let prefix = if record.level() == Level::Warn {
                "warning: "
            } else {
                ""
            };
            // One write keeps the lines of several threads apart. A full disk or a closed pipe must
            // not end the command.
            let line = format!("{prefix}{}\n", record.args());
            let _ = progress::suspended(|| io::stderr().write_all(line.as_bytes()));
        }
    }

    fn flush(&self) {}
}
