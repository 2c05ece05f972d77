// SPDX-License-Identifier: MIT OR Apache-2.0

//! perf's events, as a back end of the collector.

use super::{
    clock,
    host::RunningHost,
    hotplug,
    run::{LiveConverter, Run},
    setup::{Scope, Setup},
    tasks,
};
use crate::convert::{Converter, Rules};
use anyhow::{Context, Result};
use oprofile_record::{Backend, CpuReport, DecodedBatch, HeldFile, Progress, Record};
use oprofile_symbols::LoadedModule;
use rustix::{
    event::{epoll, eventfd, EventfdFlags, Timespec},
    io::Errno,
    process::{getrlimit, setrlimit, Resource, Rlimit},
};
use std::{
    collections::VecDeque,
    io,
    mem::{self, MaybeUninit},
    os::fd::OwnedFd,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

/// The time between two rounds of reading while nothing happens, and between two tidyings.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// The wait after a round that has told of processes. It doubles with each round that has not, so
/// that a short process's files are looked at early.
const SHORTEST_WAIT: Duration = Duration::from_millis(8);
/// The pause after such a round, which keeps a crowd of short processes from waking us all the time.
const PAUSE: Duration = Duration::from_millis(1);

/// Samples through `perf_event_open`, between [`PerfEvents::start`] and a stop. Clones share all state.
#[derive(Clone)]
pub struct PerfEvents(Arc<Shared>);

struct Shared {
    setup: Setup,
    /// It watches the rings, `alarm` and `devices`.
    poller: OwnedFd,
    alarm: OwnedFd,
    devices: Option<OwnedFd>,
    state: Mutex<State>,
}

struct State {
    run: Option<Run>,
    converter: LiveConverter,
    reports: VecDeque<CpuReport>,
    /// Whether the collector is in the middle of taking the reports.
    is_reporting: bool,
    progress: Progress,
    is_flush_wanted: bool,
    wait: Duration,
    last_tidying: u64,
    /// Whether replaced code is being remembered for the sampling facility's undrained samples.
    has_history: bool,
    /// The loaded modules, if the kernel is sampled.
    modules: Option<Vec<LoadedModule>>,
    have_modules_changed: bool,
}

impl State {
    /// Looks for changes among the modules, of which perf does not tell.
    fn check_modules(&mut self) {
        if let Some(known) = &mut self.modules {
            let before = mem::replace(known, LoadedModule::all());
            let is_gone = |old: &&LoadedModule| {
                !known
                    .iter()
                    .any(|new| (&new.name, new.code.start) == (&old.name, old.code.start))
            };
            self.progress.modules_unloaded += before.iter().filter(is_gone).count() as u64;
            self.have_modules_changed |= before != *known;
        }
    }
}

impl PerfEvents {
    /// Gets ready to sample. Nothing is asked of perf yet.
    pub fn new(setup: Setup) -> Result<Self> {
        let most = getrlimit(Resource::Nofile).maximum;
        // If that fails, a refusal will name the limit.
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: most,
                maximum: most,
            },
        );
        let poller =
            epoll::create(epoll::CreateFlags::CLOEXEC).context("cannot make a descriptor")?;
        let alarm = eventfd(0, EventfdFlags::CLOEXEC).context("cannot make a descriptor")?;
        let devices = hotplug::listen();
        for source in devices.iter().chain([&alarm]) {
            let flags = epoll::EventFlags::IN | epoll::EventFlags::ET;
            epoll::add(&poller, source, epoll::EventData::new_u64(0), flags)?;
        }
        let has_kernel = setup.events.iter().any(|event| event.kernel);
        let mut host = RunningHost::default();
        if has_kernel && setup.scope == Scope::Machine && !setup.events[0].is_late() {
            host.find_idle_code();
        }
        let state = Mutex::new(State {
            run: None,
            converter: Converter::new(
                host,
                Rules {
                    has_outsiders: tasks::has_outsiders(),
                    ..setup.rules()
                },
            ),
            reports: VecDeque::new(),
            is_reporting: false,
            progress: Progress::default(),
            is_flush_wanted: false,
            wait: LONGEST_WAIT,
            last_tidying: clock::now(),
            has_history: false,
            modules: has_kernel.then(LoadedModule::all),
            have_modules_changed: false,
        });
        Ok(Self(Arc::new(Shared {
            setup,
            poller,
            alarm,
            devices,
            state,
        })))
    }

    /// What is sampled.
    pub fn setup(&self) -> &Setup {
        &self.0.setup
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts sampling, unless it is on. A refusal names its remedy.
    pub fn start(&self) -> Result<()> {
        let state = &mut *self.state();
        if state.run.is_none() {
            self.0
                .devices
                .iter()
                .for_each(|socket| drop(hotplug::take_changes(socket)));
            state.run = Some(Run::start(
                &self.0.setup,
                &mut state.converter,
                &self.0.poller,
            )?);
        }
        Ok(self.wake()?)
    }

    /// Whether sampling has been started, and not stopped.
    pub fn is_on(&self) -> bool {
        self.state().run.is_some()
    }

    fn wake(&self) -> io::Result<()> {
        Ok(rustix::io::write(&self.0.alarm, &1u64.to_ne_bytes()).map(drop)?)
    }

    fn wait(&self) -> io::Result<()> {
        let wait = {
            let state = self.state();
            state.run.as_ref().map(|_| state.wait)
        };
        if wait == Some(SHORTEST_WAIT) {
            thread::sleep(PAUSE);
        }
        let limit = wait.and_then(|wait| Timespec::try_from(wait).ok());
        match epoll::wait(
            &self.0.poller,
            &mut [MaybeUninit::uninit(); 256],
            limit.as_ref(),
        ) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Reads the rings once. Returns a batch if there is anything for the collector to do.
    fn read_round(&self) -> Option<DecodedBatch> {
        let state = &mut *self.state();
        let (is_flush, now) = (mem::take(&mut state.is_flush_wanted), clock::now());
        let is_tidying = now - state.last_tidying >= LONGEST_WAIT.as_nanos() as u64;
        let converter = &mut state.converter;
        if let Some(run) = &mut state.run {
            let changed = self
                .0
                .devices
                .as_ref()
                .map(hotplug::take_changes)
                .unwrap_or_default();
            if is_tidying || !changed.is_empty() {
                state
                    .reports
                    .extend(run.follow_hotplug(changed, converter, &self.0.poller));
            }
            state.wait = match run.drain(converter, is_flush || is_tidying && state.has_history) {
                true => SHORTEST_WAIT,
                false => LONGEST_WAIT.min(2 * state.wait),
            };
            state.has_history |= state.wait == SHORTEST_WAIT;
        }
        if is_tidying || state.run.is_none() {
            state.has_history = converter.forget_old(now);
            if converter.host.files.has_surplus() {
                converter.host.files.keep(&converter.files_in_use());
            }
            state.last_tidying = now;
        }
        if !is_flush && converter.records.is_empty() && converter.host.files.handed.is_empty() {
            return None;
        }
        let mut records = converter.take_records();
        state.check_modules();
        if mem::take(&mut state.have_modules_changed) {
            records.insert(0, Record::ModulesChanged);
        }
        Some(DecodedBatch(records, state.progress))
    }
}

impl Backend for PerfEvents {
    type Batch = DecodedBatch;

    fn read(&self) -> io::Result<DecodedBatch> {
        loop {
            self.wait()?;
            if let Some(batch) = self.read_round() {
                return Ok(batch);
            }
        }
    }

    fn take_file(&self) -> io::Result<Option<HeldFile>> {
        Ok(self.state().converter.host.files.handed.pop_front())
    }

    fn take_report(&self) -> io::Result<Option<CpuReport>> {
        let state = &mut *self.state();
        if let (Some(run), false) = (&mut state.run, state.is_reporting) {
            state.reports.extend(run.report(&mut state.converter));
        }
        let report = state.reports.pop_front();
        state.is_reporting = report.is_some();
        Ok(report)
    }

    fn flush(&self) -> io::Result<()> {
        self.state().is_flush_wanted = true;
        self.wake()
    }

    fn dump(&self) -> io::Result<()> {
        let state = &mut *self.state();
        (state.progress.dumps, state.is_flush_wanted) = (state.progress.dumps + 1, true);
        self.wake()
    }

    fn stop(&self) -> io::Result<()> {
        let state = &mut *self.state();
        if let Some(run) = state.run.take() {
            state.reports.extend(run.stop(&mut state.converter));
        }
        self.wake()
    }

    fn progress(&self) -> io::Result<Progress> {
        let mut state = self.state();
        state.check_modules();
        Ok(state.progress)
    }
}
