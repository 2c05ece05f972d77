// SPDX-License-Identifier: MIT OR Apache-2.0

//! A plan for perf's events, which a daemon carries out by itself.

use crate::{backend::Backend, config::SavedConfig};
use anyhow::{ensure, Result};
use oprofile_backend_oprofilefs::{limits::MOST_CALLERS, Knob};
use oprofile_backend_perf::SampledEvent;
use oprofile_plan::{Capabilities, CounterChoice, EventSpec, Plan, Request, SourceKind};

/// The timer's rate where opcontrol's settings name none. The modules would take the kernel's tick.
const DAEMON_TIMER_HZ: u64 = 1000;

/// What follows the sampling facility in a description, if its samples are to have callers.
pub(crate) const WITH_STACK_TIMER: &str = " with a timer for the callers";

pub struct PerfPlan {
    pub machine: Capabilities,
    pub plan: Plan,
    /// The event, unless counters are the source.
    single: Option<EventSpec>,
    events: Vec<SampledEvent>,
    depth: u64,
    ring_samples: Option<u64>,
}

impl PerfPlan {
    /// Fails unless this user can have what `request` asks, with so many callers.
    pub fn new(backend: Backend, request: &Request, depth: u64) -> Result<Self> {
        let machine = backend.capabilities()?;
        let plan = Plan::checked(
            &Request {
                has_stacks: depth > 0,
                ..request.clone()
            },
            &machine,
        )?;
        let usual = EventSpec::of(plan.source);
        let single = match plan.source {
            SourceKind::Counters => None,
            SourceKind::Timer => {
                let rates = machine.rates(SourceKind::Timer)?;
                let slow = || rates.interval(DAEMON_TIMER_HZ.min(*rates.hertz().end()));
                let count = plan.timer_interval.unwrap_or_else(slow);
                Some(EventSpec {
                    count: count.max(*rates.intervals.start()),
                    ..usual
                })
            }
            SourceKind::Hardware => {
                let [kernel, user] = plan.hardware_modes.unwrap_or([true; 2]);
                ensure!(
                    kernel || user,
                    "the event leaves out both the kernel and programs; choose one"
                );
                Some(EventSpec {
                    count: plan.hardware_interval.unwrap_or(usual.count),
                    kernel,
                    user,
                    ..usual
                })
            }
        };
        let events = match &plan.counters {
            Some(counters) => SampledEvent::counters(counters)?,
            None => single
                .into_iter()
                .map(SampledEvent::single)
                .collect::<Result<_>>()?,
        };
        Ok(Self {
            machine,
            plan,
            single,
            events,
            depth,
            ring_samples: None,
        })
    }

    /// The plan of opcontrol's settings.
    pub fn of_settings(backend: Backend, config: &SavedConfig) -> Result<Self> {
        let plan = Self::new(
            backend,
            &config.request,
            config.depth.unwrap_or(0).min(MOST_CALLERS),
        )?;
        Ok(Self {
            ring_samples: config.size(Knob::QueueSize),
            ..plan
        })
    }

    /// What the daemon is to be told.
    pub fn arguments(&self) -> Vec<String> {
        let mut words = vec![self
            .single
            .map_or("--perf".into(), |event| format!("--perf={event}"))];
        words.extend(counter_arguments(&self.plan));
        words.push(format!("--callgraph={}", self.depth));
        words.extend(
            self.ring_samples
                .map(|samples| format!("--cpu-buffer-size={samples}")),
        );
        words.extend(
            self.machine
                .hardware
                .obstacle()
                .map(|text| format!("--hardware-obstacle={text}")),
        );
        words
    }

    /// What is sampled, in words.
    pub fn describe(&self) -> String {
        describe_events(&self.events, self.depth > 0)
    }
}

/// What these events sample, in words.
pub fn describe_events(events: &[SampledEvent], has_stacks: bool) -> String {
    let what = match events {
        [event] => match (event.source, event.interval_ns()) {
            (oprofile_record::Source::Timer { .. }, Some(ns)) => {
                format!("the CPU clock at {} Hz", hertz(ns))
            }
            (_, Some(ns)) => {
                let timer = if has_stacks { WITH_STACK_TIMER } else { "" };
                format!("the sampling facility at {} Hz{timer}", hertz(ns))
            }
            (_, None) => "a performance counter".into(),
        },
        _ => format!("{} performance counters", events.len()),
    };
    match events.iter().any(|event| event.kernel) {
        true => what,
        false => what + ", in user mode only",
    }
}

fn hertz(interval_ns: u64) -> u64 {
    (1_000_000_000 + interval_ns / 2) / interval_ns.max(1)
}

/// The arguments from which our daemon learns the names of a plan's counters.
pub fn counter_arguments(plan: &Plan) -> Vec<String> {
    match plan.counters.as_ref().map(|counters| &counters.choice) {
        Some(CounterChoice::Events(events)) => events
            .iter()
            .map(|event| format!("--counter={event}"))
            .collect(),
        Some(CounterChoice::Groups(groups)) => groups
            .iter()
            .map(|group| format!("--group={group}"))
            .collect(),
        None => Vec::new(),
    }
}
