// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the commands share.

pub mod counter_setup;
pub mod counters;
pub mod daemon;
pub mod daemon_options;
pub mod daemonrc;
pub mod encoding;
pub mod event;
pub mod number;
pub mod oprofilefs;
mod printing;
pub mod rates;
pub mod recording;
pub mod refusal;
pub mod script;
pub mod sending;
pub mod sudo;
pub mod waiting;

use clap::error::ErrorKind;
use rustix::{
    process::{getpgrp, kill_process, Pid, Signal},
    termios::tcgetpgrp,
};
use std::{
    env,
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Write},
    os::unix::process::ExitStatusExt,
    path::{self, PathBuf},
    process::{ExitCode, ExitStatus},
};

/// Parses the command line. A mistake in it exits with 1, as all of OProfile's errors do.
pub fn parse_arguments<T: clap::Parser>() -> T {
    parse_words(env::args_os())
}

/// The same for other words, of which the first is the command's name.
pub fn parse_words<T: clap::Parser>(words: impl IntoIterator<Item = OsString>) -> T {
    T::try_parse_from(words).unwrap_or_else(|error| {
        // There is nowhere to report a failure to print.
        let _ = match error.kind() {
            // Scripts take the third word for the version of OProfile.
            ErrorKind::DisplayVersion => writeln!(
                io::stdout(),
                "{}: oprofile 0.9.9 compatible, hwsampler {}",
                T::command().get_name(),
                env!("CARGO_PKG_VERSION")
            ),
            _ => error.print(),
        };
        let is_usage = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
        std::process::exit((error.use_stderr() && !is_usage).into())
    })
}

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

/// Gives a child a signal that we have got, unless a key has sent it to both.
///
/// Many programs take a second one for the order to stop without cleaning up.
pub fn pass_on(signal: i32, child: Pid) {
    let is_in_front = || {
        let front = File::open("/dev/tty")
            .ok()
            .and_then(|terminal| tcgetpgrp(terminal).ok());
        front == Some(getpgrp())
    };
    let signal = Signal::from_named_raw(signal);
    if let Some(signal) =
        signal.filter(|signal| ![Signal::INT, Signal::QUIT].contains(signal) || !is_in_front())
    {
        // It may have ended by now.
        let _ = kill_process(child, signal);
    }
}

/// Where a shell would find `program`.
pub fn find_program(program: &OsStr) -> Option<PathBuf> {
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(program)).filter(|path| path.is_file());
    }
    let places = env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
    let mut paths = env::split_paths(&places).flat_map(|place| path::absolute(place.join(program)));
    paths.find(|path| path.is_file())
}

/// A child's status as our own. A signal comes out as it does in a shell.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    ExitCode::from(code.unwrap_or(1) as u8)
}
