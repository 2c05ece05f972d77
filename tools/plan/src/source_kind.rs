// SPDX-License-Identifier: MIT OR Apache-2.0

//! The kinds of source that can take samples.

use anyhow::{bail, Error, Result};
use oprofile_store::Event;
use std::{fmt, str::FromStr};

/// What takes the samples. A run has one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// IBM Z's sampling facility.
    Hardware,
    /// A timer interrupt.
    Timer,
    /// Performance counters that interrupt, which IBM Z's do not.
    Counters,
}

impl SourceKind {
    /// The name of the source's default event.
    pub fn event_name(self) -> &'static str {
        match self {
            Self::Hardware => Event::HARDWARE,
            Self::Timer => Event::TIMER,
            Self::Counters => "CPU_CYCLES",
        }
    }
}

impl FromStr for SourceKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "hardware" | "hw" | "hwsampling" => Self::Hardware,
            "timer" => Self::Timer,
            "counters" | "counter" => Self::Counters,
            _ => bail!("the modes are hardware, counters and timer"),
        })
    }
}

impl fmt::Display for SourceKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Hardware => "hardware",
            Self::Timer => "timer",
            Self::Counters => "counters",
        })
    }
}
