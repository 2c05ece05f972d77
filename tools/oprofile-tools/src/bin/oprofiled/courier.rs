// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turning closed profiles into pprof, and spooling them for `opsend`.
//!
//! The process that reads the images never uses the network, and the one that does can read no image.

use crate::log::log;
use anyhow::{ensure, Context, Result};
use oprofile_store::SessionDir;
use oprofile_tools::{
    daemon_options::DaemonOptions,
    sending::{LATE, PART, WHOLE},
};
use rustix::process::{
    pidfd_open, pidfd_send_signal, prlimit, setpriority_process, Pid, PidfdFlags, Resource, Rlimit,
    Signal,
};
use std::{
    collections::BTreeSet,
    env,
    ffi::OsStr,
    fs::Permissions,
    io::Write,
    os::unix::fs::{fchown, PermissionsExt},
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::{Duration, Instant},
};

// Any user can run a program whose debug information is made to exhaust its reader.
const MOST_MEMORY: u64 = 8 << 30;
const LONGEST_CONVERSION: Duration = Duration::from_secs(600);
/// Half of opcontrol's patience.
const LONGEST_FINISH: Duration = Duration::from_secs(60);
/// One request may take 30 s. With [`LONGEST_FINISH`], this stays within opcontrol's patience.
const LONGEST_LAST_TRY: Duration = Duration::from_secs(40);
const MOST_WAITING: usize = 16;

pub struct Courier {
    names: Sender<String>,
    /// Gets each name back when its profile is no longer needed, and closes when the sender has ended.
    done: Receiver<String>,
    waiting: BTreeSet<String>,
}

impl Courier {
    /// `None` unless sending is asked for.
    pub fn new(session: &SessionDir, options: &DaemonOptions) -> Result<Option<Self>> {
        let Some((server, account)) = options.send.as_ref().zip(options.sender()?) else {
            return Ok(None);
        };
        let spool = session.path().join("spool");
        let made = session.tree().make_directory(&spool).and_then(|directory| {
            directory.set_permissions(Permissions::from_mode(0o700))?;
            fchown(&directory, Some(account.uid), Some(account.gid))
        });
        made.with_context(|| format!("cannot give {spool:?} to {}", options.send_user))?;

        let program = env::current_exe()?;
        let mut opsend = Command::new(program.with_file_name("opsend"));
        opsend.arg(format!("--user={}:{}", account.uid, account.gid));
        opsend.args(
            options
                .send_labels
                .iter()
                .map(|labels| format!("--labels={labels}")),
        );
        if let Some(headers) = &options.send_headers {
            opsend.arg("--headers").arg(std::path::absolute(headers)?);
        }
        opsend
            .arg(server.to_string())
            .arg(&spool)
            .stdin(Stdio::piped())
            .stdout(Stdio::null());
        Ok(Some(Self::start(Office {
            session: session.clone(),
            spool,
            most_bytes: options.send_spool << 20,
            opreport: program.with_file_name("opreport"),
            opsend,
            sender: None,
        })))
    }

    fn start(mut office: Office) -> Self {
        let (names, queue) = mpsc::channel::<String>();
        let (receipts, done) = mpsc::channel();
        thread::spawn(move || {
            // Unlike the reader, this work can wait. The children inherit that.
            let _ = setpriority_process(Some(rustix::thread::gettid()), 10);
            for name in queue {
                if let Err(error) = office.spool(&name) {
                    log(format_args!("{name} is not sent: {error:#}"));
                }
                if let Err(error) = office.wake_sender() {
                    log(format_args!("cannot run opsend: {error:#}"));
                }
                // The daemon may have given up waiting.
                let _ = receipts.send(name);
            }
            // This closes the sender's input, at which it has a last try and ends.
            if let Some(Err(error)) = office.sender.as_mut().map(Child::wait) {
                log(format_args!("cannot wait for opsend: {error}"));
            }
            drop(receipts);
        });
        Self {
            names,
            done,
            waiting: BTreeSet::new(),
        }
    }

    /// The names of the profiles that are not spooled yet.
    pub fn waiting(&mut self) -> &BTreeSet<String> {
        for name in self.done.try_iter() {
            self.waiting.remove(&name);
        }
        &self.waiting
    }

    pub fn take(&mut self, name: String) {
        if self.waiting().len() < MOST_WAITING && self.names.send(name.clone()).is_ok() {
            self.waiting.insert(name);
        } else {
            log(format_args!(
                "{name} is not sent: too many wait; raise --rotate"
            ));
        }
    }

    /// Waits until all is spooled, and then for the sender's last try.
    ///
    /// A service manager kills the sender as soon as the daemon has ended.
    pub fn finish(self) {
        let deadline = Instant::now() + LONGEST_FINISH;
        for name in &self.waiting {
            let left = deadline.saturating_duration_since(Instant::now());
            if self.done.recv_timeout(left).is_err() {
                log(format_args!("{name} is not sent: the daemon has to end"));
            }
        }
        drop(self.names);
        let deadline = Instant::now() + LONGEST_LAST_TRY;
        let left = || deadline.saturating_duration_since(Instant::now());
        while self.done.recv_timeout(left()).is_ok() {}
    }
}

/// Kills `child` if it takes too long.
fn output_in_time(child: Child) -> Result<Output> {
    let handle = pidfd_open(Pid::from_child(&child), PidfdFlags::empty())?;
    let (_running, ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        if ended.recv_timeout(LONGEST_CONVERSION) == Err(RecvTimeoutError::Timeout) {
            // It may have just ended.
            let _ = pidfd_send_signal(handle, Signal::KILL);
        }
    });
    Ok(child.wait_with_output()?)
}

struct Office {
    session: SessionDir,
    spool: PathBuf,
    most_bytes: u64,
    opreport: PathBuf,
    opsend: Command,
    sender: Option<Child>,
}

impl Office {
    fn convert(&self, name: &str) -> Result<Vec<u8>> {
        let child = Command::new(&self.opreport)
            .args(["--format=pprof", "--merge=tgid,cpu", "--session-dir"])
            .arg(self.session.path())
            .arg(format!("session:{name}"))
            // Above all DEBUGINFOD_URLS.
            .env_clear()
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {:?}", self.opreport))?;
        let limit = Rlimit {
            current: Some(MOST_MEMORY),
            maximum: Some(MOST_MEMORY),
        };
        // It may have ended, or have a lower one.
        let _ = prlimit(Some(Pid::from_child(&child)), Resource::As, limit);
        let output = output_in_time(child)?;
        let messages = String::from_utf8_lossy(&output.stderr);
        let cause = messages.lines().last().unwrap_or_default();
        ensure!(output.status.success(), "{cause} ({})", output.status);
        Ok(output.stdout)
    }

    fn spool(&self, name: &str) -> Result<()> {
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
                    log(format_args!(
                        "the spool is full, so {file:?} is dropped unsent"
                    ));
                }
            }
        }
        let path = self.spool.join(format!("{name}{WHOLE}"));
        tree.write(&self.spool, &path, &bytes)
            .with_context(|| format!("cannot write {path:?}"))
    }

    fn wake_sender(&mut self) -> Result<()> {
        let input = self
            .sender
            .as_mut()
            .and_then(|sender| sender.stdin.as_mut());
        if input.is_none_or(|input| input.write_all(b"\n").is_err()) {
            if let Some(mut ended) = self.sender.take() {
                log(format_args!(
                    "opsend has ended ({}), and is run again",
                    ended.wait()?
                ));
            }
            self.sender = Some(self.opsend.spawn()?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn the_daemon_outlasts_the_senders_last_try() {
        let directory = tempfile::tempdir().unwrap();
        let (spool, sent) = (
            directory.path().join("spool"),
            directory.path().join("sent"),
        );
        fs::create_dir(&spool).unwrap();
        fs::write(spool.join("0.pb.gz.late"), [0; 9000]).unwrap();
        let mut opsend = Command::new("sh");
        opsend.args(["-c", "cat >/dev/null; sleep 0.3; ls spool >sent"]);
        opsend.current_dir(&directory).stdin(Stdio::piped());
        let mut courier = Courier::start(Office {
            session: SessionDir::new(directory.path()),
            spool,
            most_bytes: 8192,
            opreport: "/bin/echo".into(),
            opsend,
            sender: None,
        });
        courier.take("1".into());
        courier.finish();
        // The late file has counted towards the spool's bound.
        assert_eq!(fs::read_to_string(sent).unwrap(), "1.pb.gz\n");
    }
}
