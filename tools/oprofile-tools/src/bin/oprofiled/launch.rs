// SPDX-License-Identifier: MIT OR Apache-2.0

//! Going into the background, only once the start has succeeded.

use anyhow::{Context, Result};
use std::{
    env,
    fs::File,
    io::{self, Read, Write},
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
    // The background process has said why on our standard error.
    child.wait()?;
    Ok(ExitCode::FAILURE)
}

/// Lets go of the caller's terminal and directory, and sends all further messages to `log`.
pub fn report_ready(log: File) -> Result<()> {
    rustix::process::setsid()?;
    env::set_current_dir("/")?;
    crate::log_file::redirect(log)?;
    io::stdout().write_all(READY.as_bytes())?;
    Ok(rustix::stdio::dup2_stdout(File::open("/dev/null")?)?)
}
