// SPDX-License-Identifier: MIT OR Apache-2.0

//! A profile that lasts as long as one command does, and leaves no setting behind.

mod knobs;

use crate::{
    counter_setup::{self, Setup},
    counters::{Choice, CounterSpec, CAN_OVERFLOW},
    daemon::Daemon,
    event::{is_default, is_for_counter, parse_counters, EventSpec, Source},
    facility::Facility,
    oprofilefs::{self, DEPTH, HARDWARE},
    rates::Rates,
    refusal,
};
use anyhow::{anyhow, bail, ensure, Context, Result};
use knobs::Knobs;
use oprofile_store::SessionDir;
use oprofile_stream::uapi::{self, OPROFILE_MAX_DEPTH};
use std::{
    env,
    ffi::OsString,
    io::{self, Read},
    process::{Child, Command, Stdio},
};

const RATE: u64 = 4000;
/// A stack costs far more than a sample.
const RATE_WITH_STACKS: u64 = 1000;
/// It keeps step with no usual timer at any usual clock speed.
const CYCLES_WITH_STACKS: u64 = 3_026_757;
/// Room for some hundred stacks on each CPU, and 500 in the event buffer.
const SIZES_WITH_STACKS: [(&str, u64); 3] = [
    ("buffer_size", 1 << 20),
    ("buffer_watershed", 3 << 18),
    ("cpu_buffer_size", 1 << 17),
];
const SIZES: [(&str, u64); 3] = [
    ("buffer_size", uapi::OPROFILE_DEFAULT_BUFFER_SIZE as u64),
    ("buffer_watershed", uapi::OPROFILE_DEFAULT_WATERSHED as u64),
    (
        "cpu_buffer_size",
        uapi::OPROFILE_DEFAULT_CPU_BUFFER_SIZE as u64,
    ),
];

/// What is to be sampled.
#[derive(Default)]
pub struct Wanted {
    /// Their specifications. Without any, the best source is taken.
    pub events: Vec<String>,
    /// Samples a second.
    pub rate: Option<u64>,
    /// The bytes of each stack to unwind, if callers are wanted.
    pub stack_copy: Option<u64>,
}

/// How that is done.
pub struct Plan {
    /// `None` for counters.
    event: Option<EventSpec>,
    interval: u64,
    counters: Option<Setup>,
    /// The timer's interval, if it may stand in for a source that turns out to be in use.
    fallback: Option<u64>,
    stack_copy: Option<u64>,
}

impl Plan {
    /// Loads and mounts what is needed, and changes nothing else.
    pub fn new(wanted: &Wanted) -> Result<Self> {
        ensure!(
            rustix::process::geteuid().is_root(),
            "only root can take a profile; use sudo"
        );
        oprofilefs::mount()?;
        ensure!(
            !oprofilefs::has_reader(),
            "another profile is being taken; wait for its end, or run opcontrol --shutdown"
        );
        let has_stacks = wanted.stack_copy.is_some();
        let is_default = wanted.events.iter().all(|word| is_default(word));
        let (mut counters, mut event) = (Vec::new(), None);
        if is_default && CAN_OVERFLOW && wanted.rate.is_none() && counter_setup::are_available() {
            let usual = CounterSpec::default();
            let count = if has_stacks {
                CYCLES_WITH_STACKS
            } else {
                usual.count
            };
            counters.push(CounterSpec { count, ..usual });
        } else if is_default {
            let is_hardware = !has_stacks && Facility::query()?.is_some();
            event = Some(EventSpec::of(if is_hardware {
                Source::Hardware
            } else {
                Source::Timer
            }));
        } else if wanted.events.iter().any(|word| is_for_counter(word)) {
            counters = parse_counters(&wanted.events)?;
        } else {
            let events = wanted.events.iter().map(|word| word.parse());
            event = EventSpec::single(&events.collect::<Result<Vec<_>>>()?)?;
        }

        let source = event.map_or(Source::Counters, |event| event.source);
        ensure!(
            !has_stacks || source != Source::Hardware,
            "hardware samples have no stack; leave out --events, or --callgraph"
        );
        let hertz = wanted
            .rate
            .unwrap_or(if has_stacks { RATE_WITH_STACKS } else { RATE });
        let interval = match (event, wanted.rate) {
            (None, None) => 0,
            (Some(event), None) if source == Source::Hardware && !is_default => {
                Rates::of(source).map(|_| event.count)?
            }
            _ => {
                let rates = Rates::of(source)?;
                wanted.rate.map_or(Ok(()), |hertz| rates.check(hertz))?;
                rates.interval(hertz)
            }
        };
        let choice = event.is_none().then_some(Choice::Events(counters));
        let counters = CAN_OVERFLOW.then(|| Setup::new(choice, None)).transpose()?;
        counters.as_ref().map_or(Ok(()), Setup::check)?;
        let fallback = Rates::of(Source::Timer)?.interval(hertz);
        Ok(Self {
            event,
            interval,
            counters,
            fallback: (is_default && source != Source::Timer).then_some(fallback),
            stack_copy: wanted.stack_copy,
        })
    }

    fn choose_source(&self, knobs: &mut Knobs) -> Result<()> {
        if let Some(setup) = &self.counters {
            knobs.remember_counters()?;
            setup.apply()?;
        }
        match self.event {
            Some(EventSpec {
                source: Source::Hardware,
                kernel,
                user,
                ..
            }) => knobs.set_all([
                (HARDWARE, 1),
                (Rates::HARDWARE_KNOB, self.interval),
                ("0/kernel", kernel.into()),
                ("0/user", user.into()),
            ]),
            Some(_) => choose_timer(knobs, self.interval),
            None => Ok(()),
        }
    }

    fn enable(&self, knobs: &mut Knobs) -> Result<()> {
        let explain = |error: io::Error| {
            let blamed = self
                .counters
                .as_ref()
                .and_then(|setup| setup.explain(&error));
            blamed.unwrap_or_else(|| match error.kind() {
                // The usual remedy names options of opcontrol.
                io::ErrorKind::OutOfMemory => {
                    anyhow!("there is too little free memory for the buffers. Free some")
                }
                _ => refusal::explain(&error),
            })
        };
        self.choose_source(knobs)?;
        match (
            oprofilefs::write("enable", 1).map_err(explain),
            self.fallback,
        ) {
            (Err(error), Some(interval)) => {
                let cause = error.to_string();
                let cause = cause.split(". ").next().unwrap_or_default();
                log::warn!("the timer is used, because {cause}");
                choose_timer(knobs, interval)?;
                oprofilefs::write("enable", 1).map_err(explain)
            }
            (started, _) => started,
        }
    }
}

fn choose_timer(knobs: &mut Knobs, interval: u64) -> Result<()> {
    knobs.set_all([(counter_setup::TIMER, 1), (Rates::TIMER_KNOB, interval)])
}

/// Sampling goes on until this is stopped or dropped, and the daemon ends with this process.
pub struct Recording {
    daemon: Child,
    session: SessionDir,
    knobs: Knobs,
}

impl Recording {
    /// `words` are for the daemon. `make_room` runs once no other profile can begin.
    pub fn start(
        plan: &Plan,
        session: &SessionDir,
        words: &[OsString],
        make_room: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        let (mut knobs, mut sizes) = (Knobs::default(), Knobs::default());
        knobs.set_all([(
            DEPTH,
            plan.stack_copy.map_or(0, |_| OPROFILE_MAX_DEPTH.into()),
        )])?;
        // These count only while the daemon opens the buffer.
        sizes.set_all(plan.stack_copy.map_or(SIZES, |_| SIZES_WITH_STACKS))?;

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
            .args(plan.counters.iter().flat_map(Setup::daemon_arguments))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {program:?}"))?;
        let mut recording = Self {
            daemon,
            session: session.clone(),
            knobs,
        };
        // It says something once it is ready, and otherwise has said why not on our standard error.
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
        plan.enable(&mut recording.knobs)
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
        // Or the sampling may be another's by now.
        if self.daemon.try_wait()?.is_none() {
            match Daemon::find(&self.session) {
                Some(daemon) => {
                    oprofilefs::write("enable", 0).context("cannot stop sampling")?;
                    self.knobs.restore()?;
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
