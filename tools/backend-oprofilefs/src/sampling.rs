// SPDX-License-Identifier: MIT OR Apache-2.0

//! Starting and stopping, and why a start can fail.

use crate::{capabilities::capabilities, counter_knobs, files, knobs::Knob, statistics};
use anyhow::{Context, Result};
use oprofile_plan::CounterPlan;
use oprofile_record::GapCause;
use rustix::io::Errno;
use std::io;

/// What to say where OProfile's own daemon is to get callers from the hardware.
pub const NO_STACK: &str = "hardware samples have no stack, and OProfile's own daemon cannot lend \
    them one. Choose the timer with --mode=timer, or give up the call graph with --callgraph=0";

/// Why sampling has not started.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The source cannot be had. The timer might still work.
    #[error("{cause}. {remedy}, or choose the timer with -e TIMER")]
    Unavailable {
        /// What is in the way.
        cause: &'static str,
        /// What the user can do about that.
        remedy: &'static str,
    },
    /// One counter has been refused.
    #[error("{cause}. {remedy}")]
    Counter {
        /// Which counter it is, and what is in its way.
        cause: String,
        /// What the user can do about that.
        remedy: &'static str,
    },
    /// The rings or the queues do not fit into memory.
    #[error(
        "too little memory. Lower --s390hwsampbufsize or --cpu-buffer-size, or choose the timer \
         with -e TIMER"
    )]
    NoMemory,
    /// Anything else, with its remedy if there is one.
    #[error("{0}")]
    Other(String),
}

/// Whether sampling has been started, and not stopped.
pub fn is_on() -> Result<bool> {
    Ok(files::read("enable")? != 0)
}

/// Whether the modules are sampling by hardware. Any user can ask, and asking loads nothing.
pub fn holds_facility() -> bool {
    let is_set = |name| files::read(name).is_ok_and(|value| value != 0);
    files::is_mounted() && is_set("enable") && is_set(Knob::Hardware.name())
}

/// Starts the selected source, also on CPUs that have stopped by themselves. The event buffer must
/// be open. `counters` only serve to name the one that is refused.
pub fn start(counters: Option<&CounterPlan>) -> Result<(), StartError> {
    enable().map_err(|error| match counter_knobs::explain(counters, &error) {
        Some((cause, remedy)) => StartError::Counter { cause, remedy },
        None => explain(&error),
    })
}

fn enable() -> io::Result<()> {
    if is_on().unwrap_or(false) {
        // A takeover shows only when the sampler is looked at.
        dump()?;
    }
    // A CPU that has stopped by itself goes on only after a stop of all.
    if statistics::gaps()
        .iter()
        .any(|(_, gap)| gap.cause != GapCause::DROPPED)
    {
        files::write("enable", 0)?;
    }
    files::write("enable", 1)
}

fn explain(error: &io::Error) -> StartError {
    let is_set = |knob: Knob| knob.read().is_ok_and(|value| value != 0);
    let unavailable = |cause, remedy| StartError::Unavailable { cause, remedy };
    let obstacle = capabilities()
        .ok()
        .and_then(|machine| machine.hardware.obstacle());
    StartError::Other(match (Errno::from_io_error(error), obstacle) {
        (Some(Errno::BUSY), _) => {
            return unavailable("CPU measurement is in use, probably by perf", "End that")
        }
        (Some(Errno::ACCESS), _) => {
            return unavailable("this partition may not sample", "Authorize basic sampling")
        }
        (Some(Errno::AGAIN), _) => {
            return unavailable(
                "the sampling facility is temporarily unavailable",
                "Try again",
            )
        }
        (Some(Errno::NOMEM), _) => return StartError::NoMemory,
        (Some(Errno::OPNOTSUPP), _) if is_set(Knob::Hardware) && is_set(Knob::Depth) => {
            NO_STACK.into()
        }
        (Some(Errno::OPNOTSUPP), Some(obstacle)) => {
            format!("{obstacle}, or choose the timer with -e TIMER")
        }
        (Some(Errno::NOBUFS), _) => "the daemon is not reading; is it stopped?".into(),
        (Some(Errno::NOSYS), _) => "the kernel lacks CONFIG_TRACING".into(),
        _ => format!("{error}. The kernel log may say why"),
    })
}

/// Stops sampling, which also dumps.
pub fn stop() -> Result<()> {
    files::write("enable", 0).context("cannot stop sampling")
}

/// Asks the daemon to store every sample so far. Any user may do that.
pub fn dump() -> io::Result<()> {
    files::write("dump", 1)
}
