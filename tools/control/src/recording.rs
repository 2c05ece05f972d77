// SPDX-License-Identifier: MIT OR Apache-2.0

//! A profile that lasts as long as one command does, and leaves no setting behind.

use crate::{
    backend::{Backend, BackendChoice},
    daemon::Daemon,
    orders::Order,
    perf_plan::{counter_arguments, PerfPlan, WITH_STACK_TIMER},
};
use anyhow::{ensure, Context, Result};
use oprofile_backend_oprofilefs::{
    limits::MOST_CALLERS, sampling, selected_source, statistics, TemporarySetup,
};
use oprofile_plan::{Capabilities, Events, Plan, Platform, Request, SourceKind};
use oprofile_store::SessionDir;
use oprofile_system::ancestor;
use rustix::process::Pid;
use std::{
    env,
    ffi::OsString,
    io::Read,
    process::{Child, Command, Stdio},
};

/// What a user has asked of a [`Recording`].
#[derive(Default)]
pub struct RecordingRequest<'a> {
    /// The back end.
    pub backend: BackendChoice,
    /// The events. If there are none, the best source is taken.
    pub events: &'a [String],
    /// The samples a second on each CPU.
    pub rate: Option<u64>,
    /// How many bytes of each stack are unwound, if there are to be callers.
    pub stack_copy: Option<u64>,
    /// How many running processes are to be followed.
    pub processes: usize,
}

enum Sources {
    Modules(Plan, Capabilities),
    Perf(PerfPlan),
}

/// A plan for a [`Recording`], which this machine has been found able to carry out.
pub struct RecordingPlan {
    backend: Backend,
    sources: Sources,
    stack_copy: Option<u64>,
}

impl RecordingPlan {
    /// Makes every choice that is left open. It loads and mounts what is needed, and changes nothing else.
    pub fn new(wanted: &RecordingRequest<'_>) -> Result<Self> {
        let backend = wanted.backend.for_recording(wanted.processes)?;
        let request = Request {
            events: Events::parse(wanted.events, Platform::current())?,
            rate: wanted.rate,
            has_stacks: wanted.stack_copy.is_some(),
            is_short: true,
            ..Request::default()
        };
        let sources = match backend {
            Backend::Modules => {
                let machine = backend.capabilities()?;
                Sources::Modules(Plan::checked(&request, &machine)?, machine)
            }
            _ => Sources::Perf(PerfPlan::new(
                backend,
                &request,
                wanted.stack_copy.map_or(0, |_| MOST_CALLERS),
            )?),
        };
        Ok(Self {
            backend,
            sources,
            stack_copy: wanted.stack_copy,
        })
    }

    /// What is sampled and how, in words. With the modules, that is known only after the start.
    pub fn describe(&self) -> Result<String> {
        let what = match &self.sources {
            Sources::Perf(plan) => plan.describe(),
            Sources::Modules(_, machine) => match selected_source(machine)? {
                SourceKind::Counters => "performance counters".into(),
                source => {
                    let name = if source == SourceKind::Timer {
                        "timer"
                    } else {
                        "sampling facility"
                    };
                    let hertz = machine.rates(source)?.invert(statistics::interval()?);
                    let has_timer = source == SourceKind::Hardware && self.stack_copy.is_some();
                    let timer = if has_timer { WITH_STACK_TIMER } else { "" };
                    format!("the {name} at {hertz} Hz{timer}")
                }
            },
        };
        Ok(format!("{what}, through {}", self.backend))
    }
}

/// A running profile. Sampling goes on until this is stopped or dropped, and the daemon ends with this process.
pub struct Recording {
    daemon: Child,
    session: SessionDir,
    setup: TemporarySetup,
    /// The daemon, once it has said that it is ready. A command may remove the files that name it.
    ready: Option<Daemon>,
}

impl Recording {
    /// Starts a daemon with the further arguments `words`, and then sampling. `make_room` runs once
    /// no other profile can begin in the session.
    pub fn start(
        plan: &RecordingPlan,
        session: &SessionDir,
        words: &[OsString],
        make_room: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        let has_stacks = plan.stack_copy.is_some();
        let (setup, sizes, sources) = match &plan.sources {
            Sources::Modules(plan, machine) => (
                TemporarySetup::of_depth(has_stacks)?,
                TemporarySetup::of_buffers(plan, machine, has_stacks)?,
                counter_arguments(plan),
            ),
            Sources::Perf(plan) => (Default::default(), Default::default(), plan.arguments()),
        };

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
            .args(plan.stack_copy.map(|bytes| format!("--stack-copy={bytes}")))
            .args(sources)
            .stdin(ancestor::serve().context("cannot make a socket for the daemon")?)
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {program:?}"))?;
        let mut recording = Self {
            daemon,
            session: session.clone(),
            setup,
            ready: None,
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
        let daemon = Daemon::with_pid(session, Pid::from_child(&recording.daemon));
        let daemon = recording.ready.insert(daemon);
        drop(sizes);
        make_room()?;
        let started = match &plan.sources {
            Sources::Modules(plan, machine) => recording.setup.start(plan, machine),
            Sources::Perf(_) => daemon.order(Order::Start).map(drop),
        };
        started.context("sampling did not start")?;
        Ok(recording)
    }

    /// The daemon's process id.
    pub fn daemon_id(&self) -> u32 {
        self.daemon.id()
    }

    /// Returns once every sample is in its file.
    pub fn stop(mut self) -> Result<()> {
        self.end_daemon()?;
        ensure!(
            self.daemon.wait()?.success(),
            "the profile is incomplete; see {:?}",
            self.session.log_file()
        );
        Ok(())
    }

    fn end_daemon(&mut self) -> Result<()> {
        // Stop sampling only while our daemon lives; after that, another profile may own it.
        if self.daemon.try_wait()?.is_some() {
            return Ok(());
        }
        let Some(daemon) = self.ready.take() else {
            return Ok(self.daemon.kill()?);
        };
        if !daemon.uses_perf() {
            sampling::stop()?;
            self.setup.restore()?;
        }
        daemon.terminate()
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if let Err(error) = self.end_daemon() {
            log::warn!("{error:#}");
        }
    }
}
