// SPDX-License-Identifier: MIT OR Apache-2.0

//! Choosing between the modules and perf's events.

use anyhow::{bail, ensure, Error, Result};
use oprofile_backend_oprofilefs::{has_reader, mount, sampling};
use oprofile_plan::Capabilities;
use std::{fmt, str::FromStr};

/// The back end that the user has asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BackendChoice {
    /// The modules where they can be had, and otherwise perf's events.
    #[default]
    Auto,
    /// The modules, or an error.
    Modules,
    /// perf's events, or an error.
    Perf,
}

impl FromStr for BackendChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "auto" => Self::Auto,
            "modules" => Self::Modules,
            "perf" => Self::Perf,
            _ => bail!("the back ends are modules, perf and auto"),
        })
    }
}

impl fmt::Display for BackendChoice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Auto => "auto",
            Self::Modules => "modules",
            Self::Perf => "perf",
        })
    }
}

/// The back end that is to be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// The modules, whose file system is mounted.
    Modules,
    /// perf's events, for this reason.
    Perf(&'static str),
}

impl BackendChoice {
    /// Chooses for opcontrol, and loads and mounts what is needed.
    pub fn for_daemon(self) -> Result<Backend> {
        match self {
            Self::Perf => Ok(Backend::Perf("--backend asks for them")),
            Self::Modules => mount().map(|()| Backend::Modules),
            Self::Auto => Ok(mount()
                .map_or(Backend::Perf("this kernel lacks the modules"), |()| {
                    Backend::Modules
                })),
        }
    }

    /// Chooses for one recording of so many `processes`, which can run beside others.
    pub fn for_recording(self, processes: usize) -> Result<Backend> {
        let unless_forced = |reason, remedy| {
            ensure!(
                self != Self::Modules,
                "{reason}; {remedy}, or leave out --backend"
            );
            Ok(Backend::Perf(reason))
        };
        if self != Self::Perf && !rustix::process::geteuid().is_root() {
            return unless_forced("only root can use the modules", "use sudo");
        }
        if self != Self::Perf && processes > 1 {
            return unless_forced("the modules follow only one process", "name one");
        }
        match self.for_daemon()? {
            Backend::Modules if has_reader() => unless_forced(
                "another profile is being taken with the modules",
                "wait for its end, run opcontrol --shutdown",
            ),
            backend => Ok(backend),
        }
    }
}

impl Backend {
    /// What the machine offers through this back end.
    pub fn capabilities(self) -> Result<Capabilities> {
        match self {
            Self::Modules => oprofile_backend_oprofilefs::capabilities(),
            Self::Perf(_) => oprofile_backend_perf::capabilities(sampling::holds_facility()),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Modules => write!(out, "the modules"),
            Self::Perf(reason) => write!(out, "perf's events, because {reason}"),
        }
    }
}
