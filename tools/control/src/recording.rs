// SPDX-License-Identifier: MIT OR Apache-2.0

//! A profile that lasts as long as one command does, and leaves no setting behind.

use crate::{daemon::Daemon, launch::counter_arguments};
use anyhow::{bail, ensure, Context, Result};
use oprofile_backend_oprofilefs::{capabilities, has_reader, mount, sampling, TemporarySetup};
use oprofile_plan::{Capabilities, Events, Plan, Request};
use oprofile_store::SessionDir;
use std::{
    env,
    ffi::OsString,
    io::Read,
    process::{Child, Command, Stdio},
};

/// A plan for a [`Recording`], which this machine has been found able to carry out.
pub struct RecordingPlan {
    plan: Plan,
    machine: Capabilities,
    stack_copy: Option<u64>,
}

impl RecordingPlan {
    /// Plans to sample `events`, or the best source if there are none, at `rate`. If `stack_copy`
    /// is given, so many bytes of each stack are unwound.
    ///
    /// It loads and mounts what is needed, and changes nothing else.
    pub fn new(events: &[String], rate: Option<u64>, stack_copy: Option<u64>) -> Result<Self> {
        ensure!(
            rustix::process::geteuid().is_root(),
            "only root can take a profile; use sudo"
        );
        mount()?;
        ensure!(
            !has_reader(),
            "another profile is being taken; wait for its end, or run opcontrol --shutdown"
        );
        let machine = capabilities()?;
        let request = Request {
            events: Events::parse(events, machine.platform())?,
            rate,
            has_stacks: stack_copy.is_some(),
            is_short: true,
            ..Request::default()
        };
        Ok(Self {
            plan: Plan::checked(&request, &machine)?,
            machine,
            stack_copy,
        })
    }
}

/// A running profile. Sampling goes on until this is stopped or dropped, and the daemon ends with this process.
pub struct Recording {
    daemon: Child,
    session: SessionDir,
    setup: TemporarySetup,
}

impl Recording {
    /// Starts a daemon with the further arguments `words`, and then sampling. `make_room` runs once no other profile can begin.
    pub fn start(
        RecordingPlan {
            plan,
            machine,
            stack_copy,
        }: &RecordingPlan,
        session: &SessionDir,
        words: &[OsString],
        make_room: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        let setup = TemporarySetup::of_depth(stack_copy.is_some())?;
        let sizes = TemporarySetup::of_buffers(machine, stack_copy.is_some())?;

        let program = env::current_exe()?.with_file_name("oprofiled");
        let daemon = Command::new(&program)
            .args([
                "--detached",
                "--tied",
                "--separate-lib=1",
                "--separate-kernel=1",
                "--session-dir",
            ])
            .arg(session.path())
            .args(words)
            .args(stack_copy.map(|bytes| format!("--stack-copy={bytes}")))
            .args(counter_arguments(plan))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {program:?}"))?;
        let mut recording = Self {
            daemon,
            session: session.clone(),
            setup,
        };
        // The daemon says something once it is ready, and otherwise has said why not on our standard error.
        let mut answer = Vec::new();
        recording
            .daemon
            .stdout
            .take()
            .context("no pipe")?
            .read_to_end(&mut answer)?;
        ensure!(!answer.is_empty(), "the daemon did not start");
        drop(sizes);
        make_room()?;
        recording
            .setup
            .start(plan, machine)
            .context("sampling did not start")?;
        Ok(recording)
    }

    /// Returns once every sample is in its file.
    pub fn stop(mut self) -> Result<()> {
        self.end_daemon()?;
        if !self.daemon.wait()?.success() {
            bail!(
                "the profile is incomplete; see {:?}",
                self.session.log_file()
            );
        }
        Ok(())
    }

    fn end_daemon(&mut self) -> Result<()> {
        // Stop sampling only while our daemon lives; after that, another profile may own it.
        if self.daemon.try_wait()?.is_none() {
            match Daemon::find(&self.session) {
                Some(daemon) => {
                    sampling::stop()?;
                    self.setup.restore()?;
                    daemon.terminate()?;
                }
                None => self.daemon.kill()?,
            }
        }
        Ok(())
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if let Err(error) = self.end_daemon() {
            log::warn!("{error:#}");
        }
    }
}
