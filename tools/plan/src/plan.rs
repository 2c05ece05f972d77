// SPDX-License-Identifier: MIT OR Apache-2.0

//! From what a user asks for, and what the machine offers, to what is sampled.

use crate::{
    capabilities::Capabilities,
    counter_probe,
    counters::{CounterChoice, CounterPlan, CounterSpec},
    event::{EventSpec, Events},
    source_kind::SourceKind,
};
use anyhow::Result;

/// The rate of a short profile, in Hz.
const SHORT_RATE: u64 = 4000;
/// A stack costs far more than a sample, so with stacks the timer's rate is lower.
const SHORT_RATE_WITH_STACKS: u64 = 1000;
/// The counters' interval with stacks. It keeps step with no usual timer at any usual clock speed.
const CYCLES_WITH_STACKS: u64 = 3_026_757;

/// What a user has asked for. The default leaves every choice to the plan.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The source, which counts for more than the one that `events` imply.
    pub mode: Option<SourceKind>,
    /// The events to sample.
    pub events: Events,
    /// Samples a second on each CPU.
    pub rate: Option<u64>,
    /// The time after which a quiet group of counters gives way to the next.
    pub group_timeout_ms: Option<u64>,
    /// Whether the samples are to have callers.
    pub has_stacks: bool,
    /// Whether the profile is as short as one command, and so needs a higher rate than the
    /// machine is set to.
    pub is_short: bool,
}

/// What is sampled. A part that is `None` stays as the machine has it.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What takes the samples.
    pub source: SourceKind,
    /// Whether the user has chosen the source. If not, the timer may stand in for it.
    pub is_source_chosen: bool,
    /// The cycles between two samples of the sampling facility.
    pub hardware_interval: Option<u64>,
    /// Whether the sampling facility's samples of the kernel, and those of programs, are kept.
    pub hardware_modes: Option<[bool; 2]>,
    /// The mean nanoseconds between two samples of the timer.
    pub timer_interval: Option<u64>,
    /// The counters, if they are the source.
    pub counters: Option<CounterPlan>,
}

impl Plan {
    /// Makes every choice that `request` leaves open. Fails only for an unknown event.
    pub fn new(request: &Request, machine: &Capabilities) -> Result<Self> {
        let chosen = request.mode.or(match &request.events {
            Events::Best => None,
            Events::Single(event) => Some(event.source),
            Events::Counters(_) => Some(SourceKind::Counters),
        });
        let source = chosen.unwrap_or_else(|| best_source(request, machine));
        let hardware_event = match request.events {
            Events::Single(event) if event.source == SourceKind::Hardware => Some(event),
            _ => None,
        };
        let short_rate = |has_stacks| {
            request.is_short.then_some(match has_stacks {
                true => SHORT_RATE_WITH_STACKS,
                false => SHORT_RATE,
            })
        };
        let interval =
            |source, hertz: Option<u64>| Some(machine.rates(source).ok()?.interval(hertz?));
        let counters = (source == SourceKind::Counters)
            .then(|| CounterPlan::new(counter_choice(request), request.group_timeout_ms));
        Ok(Self {
            source,
            is_source_chosen: chosen.is_some(),
            hardware_interval: match (request.rate, hardware_event) {
                (None, Some(event)) => Some(event.count),
                (rate, _) => interval(SourceKind::Hardware, rate.or(short_rate(false))),
            },
            hardware_modes: hardware_event
                .or(request
                    .is_short
                    .then(|| EventSpec::of(SourceKind::Hardware)))
                .map(|event| [event.kernel, event.user]),
            timer_interval: interval(
                SourceKind::Timer,
                request.rate.or(short_rate(request.has_stacks)),
            ),
            counters: counters.transpose()?,
        })
    }

    /// Like [`Plan::new`], but also fails unless the machine can do all that `request` asks.
    pub fn checked(request: &Request, machine: &Capabilities) -> Result<Self> {
        let plan = Self::new(request, machine)?;
        if plan.source == SourceKind::Hardware || request.rate.is_some() {
            let rates = machine.rates(plan.source)?;
            request.rate.map_or(Ok(()), |hertz| rates.check(hertz))?;
        }
        plan.counters
            .as_ref()
            .map_or(Ok(()), counter_probe::check)?;
        Ok(plan)
    }
}

fn best_source(request: &Request, machine: &Capabilities) -> SourceKind {
    // A counter has no rate.
    if machine.counters.available().is_some() && request.rate.is_none() {
        SourceKind::Counters
    } else if machine.hardware.available().is_some() {
        SourceKind::Hardware
    } else {
        SourceKind::Timer
    }
}

fn counter_choice(request: &Request) -> CounterChoice {
    let usual = CounterSpec::default();
    let count = if request.has_stacks {
        CYCLES_WITH_STACKS
    } else {
        usual.count
    };
    match &request.events {
        Events::Counters(choice) => choice.clone(),
        _ => CounterChoice::Events(vec![CounterSpec { count, ..usual }]),
    }
}
