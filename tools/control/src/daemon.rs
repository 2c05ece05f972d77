// SPDX-License-Identifier: MIT OR Apache-2.0

//! A running `oprofiled`, seen from outside.

use crate::orders::{self, Order};
use anyhow::{bail, ensure, Context, Result};
use oprofile_backend_oprofilefs::{has_reader, sampling};
use oprofile_store::{DaemonLock, SessionDir};
use oprofile_system::ProcessHandle;
use procfs::process::Process;
use rustix::{
    fs::{statvfs, StatVfsMountFlags},
    process::{Pid, Signal},
};
use std::{
    os::unix::{fs::MetadataExt, net::SocketAddr},
    thread,
    time::{Duration, Instant},
};

const TIMEOUT: Duration = Duration::from_secs(120);

/// The environment variable that stands for our daemon's `--kernel-range`. Any user can read a command line.
pub const KERNEL_RANGE_VARIABLE: &str = "OPROFILED_KERNEL_RANGE";

/// The daemon of one session directory.
pub struct Daemon {
    process: ProcessHandle,
    /// Where a daemon that samples through perf's events takes orders.
    socket: Option<SocketAddr>,
    session: SessionDir,
}

impl Daemon {
    /// Finds the daemon by the lock file. A file that holds junk, or another program's id, counts for nothing.
    pub fn find(session: &SessionDir) -> Option<Self> {
        let DaemonLock::Alive(pid) = session.daemon_lock() else {
            return None;
        };
        let daemon = Self::with_pid(session, Pid::from_raw(pid)?);
        // The id may have passed to another process before we had the handle.
        daemon.is_alive().then_some(daemon)
    }

    /// The session's daemon, which is known to have this id.
    pub(crate) fn with_pid(session: &SessionDir, pid: Pid) -> Self {
        let mut daemon = Self {
            process: ProcessHandle::new(pid),
            socket: None,
            session: session.clone(),
        };
        // OProfile's own daemon would not remove the file that one of ours has left.
        daemon.socket = orders::address(session).filter(|_| daemon.has_argument("--detached"));
        daemon
    }

    /// Whether the daemon samples through perf's events.
    pub fn uses_perf(&self) -> bool {
        self.socket.is_some()
    }

    /// Gives an order to a daemon that [uses perf](Daemon::uses_perf), and returns its answer.
    pub(crate) fn order(&self, order: Order) -> Result<String> {
        let socket = self.socket.as_ref().context("the daemon takes no orders")?;
        orders::give(socket, self.pid(), order)
    }

    /// Whether sampling has been started, and not stopped.
    pub fn is_sampling(&self) -> Result<bool> {
        match self.uses_perf() {
            true => Ok(self.order(Order::Describe)?.starts_with("on ")),
            false => sampling::is_on(),
        }
    }

    /// Stops sampling.
    pub fn stop_sampling(&self) -> Result<()> {
        match self.uses_perf() {
            true => self.order(Order::Stop).map(drop),
            false => sampling::stop(),
        }
    }

    fn ask_for_dump(&self) -> Result<()> {
        match self.uses_perf() {
            true => self.order(Order::Dump).map(drop),
            false => Ok(sampling::dump()?),
        }
    }

    /// The daemon's process id.
    pub fn pid(&self) -> i32 {
        self.process.pid()
    }

    /// Whether the daemon was started with this word among its arguments.
    pub fn has_argument(&self, word: &str) -> bool {
        let words = Process::new(self.pid()).and_then(|process| process.cmdline());
        words.is_ok_and(|words| words.iter().any(|argument| argument == word))
    }

    fn is_alive(&self) -> bool {
        self.session.is_daemon(self.pid())
    }

    /// Waits until every sample taken so far is in its sample file. Any user can do this.
    pub fn dump(&self) -> Result<()> {
        let marker = || {
            let file = self.session.dump_marker().symlink_metadata().ok()?;
            Some((file.ctime(), file.ctime_nsec()))
        };
        let is_read_only = || {
            statvfs(self.session.path())
                .is_ok_and(|disk| disk.f_flag.contains(StatVfsMountFlags::RDONLY))
        };
        // A daemon touches the marker once it has stored a read, but the first may have begun too early.
        for _ in 0..2 {
            let before = marker();
            let is_touched = || marker().is_some_and(|now| Some(now) != before);
            self.ask_for_dump().context("cannot ask for a dump")?;
            self.wait_until("finish the dump", || {
                is_touched() || !self.is_alive() || is_read_only()
            })?;
            ensure!(
                !is_read_only(),
                "{:?} is read-only, so samples are being lost; make it writable",
                self.session.path()
            );
            ensure!(
                is_touched(),
                "the daemon has died; see {:?}",
                self.session.log_file()
            );
        }
        Ok(())
    }

    /// Makes the daemon let go of its log and, if it is OProfile's own, of the sample files.
    pub fn reopen_files(&self) -> Result<()> {
        self.signal(Signal::HUP)
    }

    /// Ends the daemon, and waits for that.
    pub fn terminate(self) -> Result<()> {
        self.signal(Signal::TERM)?;
        self.wait_until("exit", || !self.is_alive())?;
        if self.uses_perf() {
            return Ok(());
        }
        // OProfile's own daemon leaves the buffer open in its child, opjitconv.
        self.wait_until("let go of the event buffer", || !has_reader())
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        self.process
            .signal(signal)
            .context("cannot signal the daemon")
    }

    fn wait_until(&self, what: &str, done: impl Fn() -> bool) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < TIMEOUT {
            for _ in 0..25 {
                thread::sleep(Duration::from_millis(10));
                if done() {
                    return Ok(());
                }
            }
            // Two touches within one tick look like one, and OProfile's own daemon sees a signal
            // only when a read returns. If this fails, so will the wait.
            let _ = self.ask_for_dump();
        }
        bail!(
            "the daemon, process {}, did not {what} in {TIMEOUT:?}; is it stopped?",
            self.pid()
        )
    }
}
