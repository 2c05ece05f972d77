// SPDX-License-Identifier: MIT OR Apache-2.0

//! Waiting for the end of an interval, or of a measurement.

use crate::{
    orphans::Orphans,
    signals::{catch, is_ignored},
};
use anyhow::{Context, Result};
use rustix::process::{kill_process, Pid, Signal};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::{
    ffi::OsString,
    process::{Child, Command, ExitStatus},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

/// How often to look for tasks that are not our children, whose end sends us no signal.
const LOOK_FOR_TASKS: Duration = Duration::from_millis(100);

/// Takes the signals that end a measurement, and passes them on to its command.
pub struct Waiter {
    signals: Receiver<i32>,
    child: Option<Child>,
    orphans: Option<Orphans>,
    /// The measurement ends with the last of these, if there are any.
    tasks: Vec<i32>,
}

impl Waiter {
    /// Takes over SIGHUP, SIGINT, SIGQUIT and SIGTERM, which no longer end this process.
    pub fn new(tasks: Vec<i32>) -> Result<Self> {
        let hangup = Some(SIGHUP).filter(|signal| !is_ignored(*signal));
        let mut watched = catch(
            [SIGCHLD, SIGINT, SIGQUIT, SIGTERM]
                .into_iter()
                .chain(hangup),
        )?;
        let (sender, signals) = mpsc::channel();
        thread::spawn(move || watched.forever().try_for_each(|signal| sender.send(signal)));
        Ok(Self {
            signals,
            child: None,
            orphans: None,
            tasks,
        })
    }

    /// Keeps track of the command's descendants from now on. `own` is this process's only other child.
    pub fn adopt_orphans(&mut self, own: u32) -> Result<()> {
        self.orphans = Some(Orphans::adopt(vec![own as i32])?);
        Ok(())
    }

    /// The ids of the command's descendants that have lost their parents, and still run.
    pub fn survivors(&self) -> Vec<i32> {
        self.orphans.as_ref().map_or_else(Vec::new, Orphans::reap)
    }

    /// Starts the command.
    pub fn run(&mut self, program: &OsString, arguments: &[OsString]) -> Result<()> {
        let child = Command::new(program).args(arguments).spawn();
        let child = self
            .child
            .insert(child.with_context(|| format!("cannot run {program:?}"))?);
        if let Some(orphans) = &mut self.orphans {
            orphans.add_own(child.id() as i32);
        }
        Ok(())
    }

    /// Returns whether the measurement is to go on.
    pub fn wait(&mut self, until: Option<Instant>) -> Result<bool> {
        loop {
            let left = until.map_or(Duration::MAX, |until| {
                until.saturating_duration_since(Instant::now())
            });
            let nap = if self.tasks.is_empty() {
                left
            } else {
                left.min(LOOK_FOR_TASKS)
            };
            let signal = self.signals.recv_timeout(nap).ok();
            let is_over = match (&mut self.child, signal) {
                (Some(child), Some(signal @ (SIGHUP | SIGINT | SIGQUIT | SIGTERM))) => {
                    crate::child::pass_on(signal, Pid::from_child(child));
                    false
                }
                (Some(child), _) => child.try_wait()?.is_some(),
                (None, Some(SIGHUP | SIGINT | SIGQUIT | SIGTERM)) => true,
                (None, _) => !self.tasks.is_empty() && !self.tasks.iter().any(is_alive),
            };
            if signal == Some(SIGCHLD) && !is_over {
                self.survivors();
            }
            if is_over || until.is_some_and(|until| Instant::now() >= until) {
                return Ok(!is_over);
            }
        }
    }

    /// The command's status. One that outlasts the measurement is ended, and has none.
    pub fn finish(mut self) -> Result<Option<ExitStatus>> {
        let Some(child) = &mut self.child else {
            return Ok(None);
        };
        let status = child.try_wait()?;
        if status.is_none() {
            kill_process(Pid::from_child(child), Signal::TERM)?;
        }
        Ok(status)
    }
}

/// Whether a task still runs. A zombie does if it leads other threads.
fn is_alive(task: &i32) -> bool {
    let stat = procfs::process::Process::new(*task).and_then(|task| task.stat());
    stat.is_ok_and(|stat| stat.state != 'Z' || stat.num_threads > 1)
}
