// SPDX-License-Identifier: MIT OR Apache-2.0

//! Writing the settings to oprofilefs, where the user may write too.
//!
//! The later of the two wins. So a setting is written when an option gives it, when it differs
//! from what was last written, and after a new mount; and not at every start.

use crate::{
    config::{Config, CALLGRAPH, EVENT, GROUPS, GROUP_TIMEOUT, MODE, RATE, SIZES},
    settings::{self, Settings},
};
use anyhow::{bail, ensure, Result};
use oprofile_tools::{
    counter_setup::{self, Setup},
    counters::{Choice, CounterSpec, CAN_OVERFLOW},
    daemonrc::Daemonrc,
    event::{EventSpec, Source},
    facility::Facility,
    oprofilefs::{self, DEPTH, HARDWARE},
    rates::Rates,
    refusal::{NO_FACILITY, NO_STACK},
    tell,
};
use std::ffi::{OsStr, OsString};

/// What was last written to each knob, and to which mount.
const WRITTEN: &str = "/root/.oprofile/written";
const MOUNT: &str = "MOUNT";
const COUNTERS: &str = "COUNTERS";
const DEFAULT_WATERSHED: u64 = oprofile_stream::uapi::OPROFILE_DEFAULT_WATERSHED as u64;

/// A value that the settings want in a knob.
struct Wish {
    knob: &'static str,
    value: u64,
    /// The setting that it comes from.
    key: &'static str,
}

impl Wish {
    /// Where counters interrupt, there is no facility, and a [`Setup`] chooses the source.
    fn has_knob(&self) -> bool {
        !CAN_OVERFLOW || !(self.knob.starts_with("hwsampling/") || self.knob.starts_with("0/"))
    }

    fn record_key(&self) -> String {
        self.knob.replace('/', "_")
    }
}

fn wishes(config: &Config) -> Result<Vec<Wish>> {
    let mut wishes = Vec::new();
    let mut wish = |knob, value: u64, key| wishes.push(Wish { knob, value, key });

    let by_event = config.event.map(|event| (event.source, EVENT));
    if let Some((source, key)) = config.mode.map(|mode| (mode, MODE)).or(by_event) {
        wish(HARDWARE, (source == Source::Hardware).into(), key);
    }
    let event = config
        .event
        .filter(|event| event.source == Source::Hardware);
    if let Some(event) = event {
        wish("0/kernel", event.kernel.into(), EVENT);
        wish("0/user", event.user.into(), EVENT);
    }
    match (config.rate, event) {
        (Some(hertz), _) => {
            for rates in Rates::available()? {
                wish(rates.knob, rates.interval(hertz), RATE);
            }
        }
        (None, Some(event)) => wish(Rates::HARDWARE_KNOB, event.count, EVENT),
        (None, None) => {}
    }
    if let Some(depth) = config.depth {
        wish(DEPTH, depth, CALLGRAPH);
    }
    for (size, value) in &config.sizes {
        wish(size.knob, *value, size.key);
    }
    // The default watershed is a quarter of the default size, and may exceed a smaller one.
    let [buffer, watershed, ..] = &SIZES;
    if let (Some(size), None) = (config.size(buffer), config.size(watershed)) {
        if size <= DEFAULT_WATERSHED {
            wish(watershed.knob, size / 4, buffer.key);
        }
    }
    wishes.retain(Wish::has_knob);
    Ok(wishes)
}

/// `None` for the timer.
fn chosen_counters(config: &Config) -> Option<Choice> {
    let default = || Choice::Events(vec![CounterSpec::default()]);
    match (config.mode, &config.counters) {
        (Some(Source::Timer | Source::Hardware), _) => None,
        (_, Some(choice)) => Some(choice.clone()),
        (Some(Source::Counters), None) => Some(default()),
        // Only the timer has a rate.
        (None, None) if config.event.is_some() || config.rate.is_some() => None,
        (None, None) => counter_setup::are_available().then(default),
    }
}

fn asks_for_counters(settings: &Settings) -> bool {
    [EVENT, GROUPS, GROUP_TIMEOUT, MODE, RATE]
        .iter()
        .any(|key| settings.is_given(key))
}

/// What the knobs go back to when their setting has gone. As in OProfile, the sizes stay.
fn defaults() -> Result<[Wish; 6]> {
    let wish = |(knob, value)| Wish {
        knob,
        value,
        key: "",
    };
    Ok([
        (HARDWARE, Facility::query()?.is_some().into()),
        ("0/kernel", 1),
        ("0/user", 1),
        (Rates::HARDWARE_KNOB, EventSpec::of(Source::Hardware).count),
        (Rates::TIMER_KNOB, 0),
        (DEPTH, 0),
    ]
    .map(wish))
}

/// The writes that are due before the next start.
#[derive(Default)]
pub struct Plan {
    due: Vec<Wish>,
    /// What the settings want of the counters, where those interrupt.
    pub counters: Option<Setup>,
    are_counters_due: bool,
    /// What [`WRITTEN`] is to say afterwards.
    written: Daemonrc,
}

impl Plan {
    pub fn new(config: &Config, settings: &Settings) -> Result<Self> {
        // At worst, a damaged record makes us write again.
        let before = settings::read(WRITTEN).ok().flatten().unwrap_or_default();
        let mount = oprofilefs::mount_id()?;
        let is_new_mount = before.get(MOUNT) != Some(mount.as_ref());

        let mut plan = Self::default();
        plan.written.set(MOUNT, mount.as_ref())?;
        for wish in wishes(config)? {
            let value = wish.value.to_string();
            plan.written.set(&wish.record_key(), value.as_ref())?;
            let earlier = before.get(&wish.record_key());
            // The hardware is the default. If we have not turned it off, the user has.
            let is_default = (wish.knob, wish.value) == (HARDWARE, 1);
            let is_due = match is_new_mount {
                true => !is_default || earlier == Some("0".as_ref()),
                false => earlier != Some(OsStr::new(&value)),
            };
            if is_due || settings.is_given(wish.key) {
                plan.due.push(wish);
            }
        }
        if CAN_OVERFLOW {
            let setup = Setup::new(chosen_counters(config), config.group_timeout_ms)?;
            let fingerprint = OsString::from(setup.fingerprint());
            // After a new mount, what the user has written beats our default.
            let is_default = config.counters.is_none()
                && config.event.is_none()
                && config.mode.is_none()
                && config.rate.is_none();
            plan.are_counters_due = asks_for_counters(settings)
                || (is_new_mount || before.get(COUNTERS) != Some(&fingerprint))
                    && !(is_default
                        && oprofilefs::read(counter_setup::TIMER)? == 0
                        && is_new_mount);
            plan.written.set(COUNTERS, &fingerprint)?;
            plan.counters = Some(setup);
        }
        for wish in defaults()?.into_iter().filter(Wish::has_knob) {
            let key = wish.record_key();
            let present = oprofilefs::read(wish.knob)?.to_string();
            if plan.written.get(&key).is_none() && before.get(&key) == Some(present.as_ref()) {
                plan.due.push(wish);
            }
        }
        Ok(plan)
    }

    /// What `knob` will hold.
    pub fn value(&self, knob: &str) -> Result<u64> {
        match self.due.iter().find(|wish| wish.knob == knob) {
            Some(wish) => Ok(wish.value),
            None => oprofilefs::read(knob),
        }
    }

    pub fn source(&self) -> Result<Source> {
        let (is_timer, other) = match self.due_counters() {
            Some(setup) => (setup.choice.is_none(), Source::Counters),
            None if CAN_OVERFLOW => (
                oprofilefs::read(counter_setup::TIMER)? != 0,
                Source::Counters,
            ),
            None => (self.value(HARDWARE)? == 0, Source::Hardware),
        };
        Ok(if is_timer { Source::Timer } else { other })
    }

    fn due_counters(&self) -> Option<&Setup> {
        self.counters.as_ref().filter(|_| self.are_counters_due)
    }

    /// Fails if the machine cannot do what the settings ask.
    pub fn check(&self, config: &Config, settings: &Settings) -> Result<()> {
        let wants_hardware = |wish: &Wish| (wish.knob, wish.value) == (HARDWARE, 1);
        if self.due.iter().any(wants_hardware) && Facility::query()?.is_none() {
            bail!(NO_FACILITY);
        }
        let source = config.mode.or(config.event.map(|event| event.source));
        ensure!(
            !CAN_OVERFLOW || source != Some(Source::Hardware),
            "only IBM Z has hardware sampling. Choose --event=default, or --mode=timer"
        );
        self.due_counters().map_or(Ok(()), Setup::check)?;
        if let Some(hertz) = config.rate.filter(|_| settings.is_given(RATE)) {
            Rates::of(self.source()?)?.check(hertz)?;
        }
        Ok(())
    }

    /// Fails if sampling could not start, though one more setting may mend that.
    pub fn check_start(&self) -> Result<()> {
        ensure!(
            self.source()? != Source::Hardware || self.value(DEPTH)? == 0,
            NO_STACK
        );
        let (size, watershed) = (self.value("buffer_size")?, self.value("buffer_watershed")?);
        ensure!(
            watershed < size,
            "buffer_watershed must be less than buffer_size, but they are {watershed} and {size}; \
             change one with --buffer-watershed or --buffer-size"
        );
        Ok(())
    }

    pub fn apply(&self) -> Result<()> {
        self.due_counters().map_or(Ok(()), Setup::apply)?;
        for Wish { knob, value, .. } in &self.due {
            oprofilefs::set(knob, *value)?;
        }
        // The source that is not in use may have narrower limits, which is no news.
        let used = Rates::of(self.source()?).map(|rates| rates.knob).ok();
        for Wish { knob, value, .. } in self.due.iter().filter(|wish| wish.value > 0) {
            let taken = oprofilefs::read(knob)?;
            if taken != *value && (*knob == DEPTH || Some(*knob) == used) {
                tell!("Warning: {knob} cannot be {value}. Value is set to {taken}.");
            }
        }
        settings::write(WRITTEN, &self.written)
    }

    /// Makes this call's options due once the daemon has gone, even if they repeat saved ones.
    pub fn postpone(&self, settings: &Settings) -> Result<()> {
        let mut written = settings::read(WRITTEN).ok().flatten().unwrap_or_default();
        for wish in self.due.iter().filter(|wish| settings.is_given(wish.key)) {
            written.remove(&wish.record_key());
        }
        if asks_for_counters(settings) {
            written.remove(COUNTERS);
        }
        settings::write(WRITTEN, &written)
    }
}
