// SPDX-License-Identifier: MIT OR Apache-2.0

//! A running `oprofiled`, seen from outside.

use crate::oprofilefs;
use anyhow::{bail, ensure, Context, Result};
use oprofile_store::SessionDir;
use rustix::{
    io::Errno,
    process::{kill_process, Pid, Signal},
};
use std::{
    fs, io, thread,
    time::{Duration, Instant},
};

const PATIENCE: Duration = Duration::from_secs(120);

/// The daemon of one session directory.
pub struct Daemon {
    pid: Pid,
    session: SessionDir,
}

impl Daemon {
    /// Finds it by the lock file. One that holds junk, or another program's id, counts for nothing.
    pub fn find(session: &SessionDir) -> Option<Self> {
        let pid: i32 = fs::read_to_string(session.lock_file())
            .ok()?
            .trim()
            .parse()
            .ok()?;
        let daemon = Self {
            pid: Pid::from_raw(pid.max(0))?,
            session: session.clone(),
        };
        daemon.is_alive().then_some(daemon)
    }

    /// Its process id.
    pub fn pid(&self) -> i32 {
        self.pid.as_raw_nonzero().get()
    }

    fn is_alive(&self) -> bool {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.pid())).unwrap_or_default();
        let state = stat.strip_prefix(&format!("{} (oprofiled) ", self.pid()));
        // The main thread is a zombie while the others are still closing the buffer.
        let threads =
            || fs::read_dir(format!("/proc/{}/task", self.pid())).map_or(0, Iterator::count);
        state.is_some_and(|state| !state.starts_with(['Z', 'X']) || threads() > 1)
    }

    /// Waits until every sample taken so far is in its sample file.
    pub fn dump(&self) -> Result<()> {
        let marker = self.session.dump_marker();
        match fs::remove_file(&marker) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(error).with_context(|| format!("cannot remove {marker:?}"));
            }
            _ => oprofilefs::write("dump", 1).context("cannot ask for a dump")?,
        }
        self.wait_until("finish the dump", || marker.exists() || !self.is_alive())?;
        ensure!(
            marker.exists(),
            "the daemon has died; see {:?}",
            self.session.log_file()
        );
        Ok(())
    }

    /// Ends it, and waits for that.
    pub fn terminate(self) -> Result<()> {
        match kill_process(self.pid, Signal::TERM) {
            Ok(()) | Err(Errno::SRCH) => self.wait_until("exit", || !self.is_alive()),
            Err(error) => Err(error).context("cannot signal the daemon"),
        }
    }

    fn wait_until(&self, what: &str, done: impl Fn() -> bool) -> Result<()> {
        let start = Instant::now();
        while !done() {
            if start.elapsed() > PATIENCE {
                bail!(
                    "the daemon, process {}, did not {what} in {PATIENCE:?}; is it stopped?",
                    self.pid()
                );
            }
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }
}
