// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the commands share: the parsing of their command lines, and their messages.
//!
//! Each command in `src/bin` is its arguments and its `main`. The work is done by the libraries
//! beside this package, which `Documentation/architecture.rst` lists.

pub mod command_line;
pub mod manual;
pub mod messages;
mod printing;
pub mod report_options;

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
