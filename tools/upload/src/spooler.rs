// SPDX-License-Identifier: MIT OR Apache-2.0

//! Converting one closed profile into the spool, and keeping `opsend` running.

use crate::spool::{LATE, PART, WHOLE};
use anyhow::{ensure, Context, Result};
use oprofile_store::SessionDir;
use oprofile_system::ProcessHandle;
use rustix::process::{prlimit, Pid, Resource, Rlimit, Signal};
use std::{
    ffi::OsStr,
    io::Write,
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

// The limits of a conversion. Any user can run a program whose debug information is made to
// exhaust its reader.
const MOST_MEMORY: u64 = 8 << 30;
const LONGEST_CONVERSION: Duration = Duration::from_secs(600);

/// Kills `child` if it takes too long.
fn output_in_time(child: Child) -> Result<Output> {
    let handle = ProcessHandle::new(Pid::from_child(&child));
    let (_running, ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        if ended.recv_timeout(LONGEST_CONVERSION) == Err(RecvTimeoutError::Timeout) {
            // It may have just ended.
            let _ = handle.signal(Signal::KILL);
        }
    });
    Ok(child.wait_with_output()?)
}

pub struct Spooler {
    pub session: SessionDir,
    pub spool: PathBuf,
    pub most_bytes: u64,
    pub opreport: PathBuf,
    pub opsend: Command,
    pub sender: Option<Child>,
}

impl Spooler {
    fn convert(&self, name: &str) -> Result<Vec<u8>> {
        let child = Command::new(&self.opreport)
            .args(["--format=pprof", "--merge=tgid,cpu,time", "--session-dir"])
            .arg(self.session.path())
            .arg(format!("session:{name}"))
            // With DEBUGINFOD_URLS, root would use the network.
            .env_clear()
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {:?}", self.opreport))?;
        let limit = Rlimit {
            current: Some(MOST_MEMORY),
            maximum: Some(MOST_MEMORY),
        };
        // The child may have ended, or have a lower limit.
        let _ = prlimit(Some(Pid::from_child(&child)), Resource::As, limit);
        let output = output_in_time(child)?;
        let messages = String::from_utf8_lossy(&output.stderr);
        let cause = messages.lines().last().unwrap_or_default();
        ensure!(output.status.success(), "{cause} ({})", output.status);
        Ok(output.stdout)
    }

    /// Converts a period, and drops the oldest files if there is no room for it.
    pub fn spool(&self, name: &str) -> Result<()> {
        let (tree, bytes) = (self.session.tree(), self.convert(name)?);
        let mut total = bytes.len() as u64;
        ensure!(
            total <= self.most_bytes,
            "it alone is too large; raise --send-spool"
        );
        tree.discard_unfinished(&self.spool);
        let mut earlier = tree.list(&self.spool);
        earlier.sort();
        for path in earlier.iter().rev() {
            let file = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
            if [WHOLE, PART, LATE].iter().any(|end| file.ends_with(end)) {
                let length = path.symlink_metadata().map_or(0, |file| file.len());
                total = total.saturating_add(length.next_multiple_of(4096));
                if total > self.most_bytes && tree.remove_file(path).is_ok() {
                    log::info!("the spool is full, so {file:?} is dropped unsent");
                }
            }
        }
        let path = self.spool.join(format!("{name}{WHOLE}"));
        tree.write(&self.spool, &path, &bytes)
            .with_context(|| format!("cannot write {path:?}"))
    }

    /// Makes the sender look at the spool, and starts it if need be.
    pub fn wake_sender(&mut self) -> Result<()> {
        let input = self
            .sender
            .as_mut()
            .and_then(|sender| sender.stdin.as_mut());
        if input.is_none_or(|input| input.write_all(b"\n").is_err()) {
            if let Some(mut ended) = self.sender.take() {
                log::info!("opsend has ended ({}), and is run again", ended.wait()?);
            }
            self.sender = Some(self.opsend.spawn()?);
        }
        Ok(())
    }
}
