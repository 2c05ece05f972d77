// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the commands share.

pub mod account;
pub mod bound;
pub mod child;
pub mod command_line;
pub mod counter_setup;
pub mod counters;
pub mod daemon;
pub mod daemon_options;
pub mod daemonrc;
pub mod encoding;
pub mod event;
mod event_parts;
pub mod facility;
mod intervals;
pub mod manual;
pub mod messages;
pub mod number;
pub mod oprofilefs;
mod printing;
pub mod rates;
pub mod recording;
pub mod refusal;
pub mod report_options;
pub mod sending;
pub mod signals;
pub mod sudo;
pub mod waiting;

use std::{io, process::ExitCode};

/// Turns a command's result into its exit status. A reader that has gone away is no error.
pub fn finish(command: &str, result: anyhow::Result<()>) -> ExitCode {
    let is_closed_pipe = |error: &anyhow::Error| {
        error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    match result {
        Err(error) if !is_closed_pipe(&error) => {
            tell!("{command}: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
