// SPDX-License-Identifier: MIT OR Apache-2.0

//! Showing what the libraries log.

use anyhow::Result;
use clap::ValueEnum;
use log::{Level, LevelFilter, Log, Metadata, Record};
use oprofile_report::progress;
use std::io::{self, Write};

/// Sends warnings to standard error from here on.
pub fn show_warnings() -> Result<()> {
    show_topics(Vec::new())
}

pub(crate) fn show_topics(topics: Vec<Topic>) -> Result<()> {
    log::set_boxed_logger(Box::new(Messages(topics)))?;
    log::set_max_level(LevelFilter::Debug);
    Ok(())
}

/// OProfile's topics, which are the targets of our debug messages.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Topic {
    All,
    Arcs,
    Bfd,
    Debug,
    Level1,
    Sfile,
    Stats,
    Xml,
}

struct Messages(Vec<Topic>);

impl Log for Messages {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Info
            || self.0.contains(&Topic::All)
            || Topic::from_str(metadata.target(), false).is_ok_and(|topic| self.0.contains(&topic))
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let prefix = if record.level() == Level::Warn {
                "warning: "
            } else {
                ""
            };
            // A report does not fail for want of a reader of its warnings.
            let _ = progress::suspended(|| writeln!(io::stderr(), "{prefix}{}", record.args()));
        }
    }

    fn flush(&self) {}
}
