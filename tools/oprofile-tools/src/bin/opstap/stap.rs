// SPDX-License-Identifier: MIT OR Apache-2.0

//! Running stap.

use anyhow::{Context, Result};
use oprofile_tools::{
    script::MessageTranslator,
    signals::{catch, is_ignored},
};
use rustix::process::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::{
    env,
    ffi::OsString,
    io::{self, BufRead, BufReader, Write},
    process::{Command, ExitCode, Stdio},
    thread,
};

pub fn run(
    words: impl Iterator<Item = OsString>,
    translator: Option<MessageTranslator<'_>>,
) -> Result<ExitCode> {
    let program = env::var_os("OPSTAP_STAP").unwrap_or("stap".into());
    // We stay to the end, to pass on its messages and to remove our files.
    let hangup = Some(SIGHUP).filter(|signal| !is_ignored(*signal));
    let mut signals = catch([SIGINT, SIGTERM].into_iter().chain(hangup))?;
    let mut stap = Command::new(&program)
        .args(words)
        .stderr(if translator.is_some() {
            Stdio::piped()
        } else {
            Stdio::inherit()
        })
        .spawn()
        .with_context(|| {
            format!("cannot run {program:?}; install SystemTap, or set OPSTAP_STAP")
        })?;
    let pid = Pid::from_child(&stap);
    thread::spawn(move || {
        for signal in signals.forever() {
            oprofile_tools::child::pass_on(signal, pid);
        }
    });

    if let (Some(mut translator), Some(messages)) = (translator, stap.stderr.take()) {
        let (mut messages, mut line) = (BufReader::new(messages), Vec::new());
        while messages.read_until(b'\n', &mut line)? > 0 {
            // stap must not be kept waiting by a reader that has gone.
            let _ = io::stderr().write_all(
                translator
                    .translate(&String::from_utf8_lossy(&line))
                    .as_bytes(),
            );
            line.clear();
        }
    }
    Ok(oprofile_tools::child::exit_code(stap.wait()?))
}
