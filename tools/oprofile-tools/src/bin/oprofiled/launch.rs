// SPDX-License-Identifier: MIT OR Apache-2.0

//! Going into the background, only once the start has succeeded.

use anyhow::{Context, Result};
use rustix::fs::OFlags;
use std::{
    env, fmt,
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    process::{Command, ExitCode, Stdio},
};

const READY: &str = "ready\n";

/// Runs this program again with `--detached`, and waits until that is ready or has failed.
pub fn in_background() -> Result<ExitCode> {
    let mut child = Command::new(env::current_exe()?)
        .args(env::args_os().skip(1))
        .arg("--detached")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start the background process")?;
    let mut answer = String::new();
    child
        .stdout
        .take()
        .context("no pipe")?
        .read_to_string(&mut answer)?;
    if answer == READY {
        return Ok(ExitCode::SUCCESS);
    }
    // It has said why on our standard error.
    child.wait()?;
    Ok(ExitCode::FAILURE)
}

/// Lets go of the caller's terminal and directory, and sends all further output to `log`.
pub fn report_ready(log: &Path) -> Result<()> {
    log.parent().map_or(Ok(()), fs::create_dir_all)?;
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    let log = File::options()
        .create(true)
        .append(true)
        .custom_flags(flags)
        .open(log)
        .with_context(|| format!("cannot open {log:?}"))?;
    rustix::process::setsid()?;
    env::set_current_dir("/")?;
    rustix::stdio::dup2_stderr(&log)?;
    io::stdout().write_all(READY.as_bytes())?;
    Ok(rustix::stdio::dup2_stdout(&log)?)
}

/// Adds a line to the log. A full disk must not end the daemon, as `eprintln!` would.
pub fn log(message: fmt::Arguments<'_>) {
    let _ = writeln!(io::stderr(), "{message}");
}
