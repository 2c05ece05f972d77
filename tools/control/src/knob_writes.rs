// SPDX-License-Identifier: MIT OR Apache-2.0

//! Writing the settings to the knobs, where the user may write too.
//!
//! The later of the two wins. So a setting is written when an option gives it, when it differs
//! from what was last written, and after a new mount; and not at every start.

use crate::{
    config::SavedConfig,
    daemonrc::Daemonrc,
    keys::{CALLGRAPH, EVENT, GROUPS, GROUP_TIMEOUT, MODE, RATE, SIZES},
    settings::{self, Settings},
    stock_programs,
};
use anyhow::{ensure, Result};
use oprofile_backend_oprofilefs::{
    capabilities, counter_knobs, knob_values, limits::DEFAULT_WATERSHED, mount_id,
    sampling::NO_STACK, selected_source, Knob,
};
use oprofile_plan::{counter_probe, Capabilities, Plan, Platform, Request, SourceKind};
use std::{
    ffi::{OsStr, OsString},
    hash::{DefaultHasher, Hash, Hasher},
};

/// The file that says what was last written to each knob, and to which mount.
const WRITTEN: &str = "/root/.oprofile/written";
const MOUNT: &str = "MOUNT";
const COUNTERS: &str = "COUNTERS";
/// The knobs that go back to their initial values when their setting has gone. As in OProfile, the
/// sizes stay.
const RESETTING: [Knob; 6] = [
    Knob::Hardware,
    Knob::HardwareKernel,
    Knob::HardwareUser,
    Knob::HardwareInterval,
    Knob::TimerInterval,
    Knob::Depth,
];

/// A value that the settings want in a knob.
struct KnobWrite {
    knob: Knob,
    value: u64,
    /// The key of the setting that the value comes from.
    key: &'static str,
}

/// The key of a knob in [`WRITTEN`].
fn written_key(knob: Knob) -> String {
    knob.name().replace('/', "_")
}

fn wanted_writes(config: &SavedConfig, plan: &Plan, machine: &Capabilities) -> Vec<KnobWrite> {
    let mut writes = Vec::new();
    let mut want = |knob, value, key| writes.push(KnobWrite { knob, value, key });
    for (knob, value) in knob_values(plan, machine) {
        match knob {
            Knob::Hardware if !plan.is_source_chosen => {}
            Knob::Hardware if config.request.mode.is_some() => want(knob, value, MODE),
            Knob::HardwareInterval | Knob::TimerInterval if config.request.rate.is_some() => {
                want(knob, value, RATE);
            }
            _ => want(knob, value, EVENT),
        }
    }
    if let Some(depth) = config.depth {
        want(Knob::Depth, depth, CALLGRAPH);
    }
    for (size, value) in &config.sizes {
        want(size.knob, *value, size.key);
    }
    // The default watershed is a quarter of the default size, and may exceed a smaller one.
    if let (Some(size @ ..=DEFAULT_WATERSHED), None) =
        (config.size(Knob::BufferSize), config.size(Knob::Watershed))
    {
        want(Knob::Watershed, size / 4, SIZES[0].key);
    }
    writes.retain(|write| write.knob.exists_on(machine));
    writes
}

fn asks_for_counters(settings: &Settings) -> bool {
    [EVENT, GROUPS, GROUP_TIMEOUT, MODE, RATE]
        .iter()
        .any(|key| settings.is_given(key))
}

/// Tells one plan's counters from another's.
fn fingerprint(plan: &Plan) -> OsString {
    let counters = plan.counters.as_ref().map(|it| (&it.choice, it.timeout_ms));
    let mut hasher = DefaultHasher::new();
    format!("{counters:?}").hash(&mut hasher);
    hasher.finish().to_string().into()
}

/// The writes that are due before the next start.
pub struct KnobWrites {
    pub machine: Capabilities,
    /// What the settings alone would have sampled.
    pub plan: Plan,
    due: Vec<KnobWrite>,
    are_counters_due: bool,
    /// What [`WRITTEN`] is to say afterwards.
    written: Daemonrc,
}

impl KnobWrites {
    /// No writes at all, as for a daemon that is running.
    pub fn none() -> Result<Self> {
        Self::none_yet(&Request::default())
    }

    fn none_yet(request: &Request) -> Result<Self> {
        let machine = capabilities()?;
        Ok(Self {
            plan: Plan::new(request, &machine)?,
            machine,
            due: Vec::new(),
            are_counters_due: false,
            written: Daemonrc::default(),
        })
    }

    pub fn new(config: &SavedConfig, settings: &Settings) -> Result<Self> {
        // At worst, a damaged record makes us write again.
        let before = settings::read(WRITTEN).ok().flatten().unwrap_or_default();
        let mount = mount_id()?;
        let is_new_mount = before.get(MOUNT) != Some(mount.as_ref());

        let mut this = Self::none_yet(&config.request)?;
        this.written.set(MOUNT, mount.as_ref())?;
        for write in wanted_writes(config, &this.plan, &this.machine) {
            let (key, value) = (written_key(write.knob), write.value.to_string());
            this.written.set(&key, value.as_ref())?;
            // The hardware is the default. If we have not turned it off, the user has.
            let is_default = (write.knob, write.value) == (Knob::Hardware, 1);
            let is_due = match is_new_mount {
                true => !is_default || before.get(&key) == Some("0".as_ref()),
                false => before.get(&key) != Some(OsStr::new(&value)),
            };
            if is_due || settings.is_given(write.key) {
                this.due.push(write);
            }
        }
        if this.machine.platform() == Platform::Other {
            let fingerprint = fingerprint(&this.plan);
            // After a new mount, the counters that the user has enabled beat our default.
            let is_default = !this.plan.is_source_chosen && config.request.rate.is_none();
            let is_users = is_new_mount && is_default && Knob::Timer.read()? == 0;
            this.are_counters_due = asks_for_counters(settings)
                || (is_new_mount || before.get(COUNTERS) != Some(&fingerprint)) && !is_users;
            this.written.set(COUNTERS, &fingerprint)?;
        }
        for knob in RESETTING
            .into_iter()
            .filter(|knob| knob.exists_on(&this.machine))
        {
            let (key, present) = (written_key(knob), knob.read()?.to_string());
            if this.written.get(&key).is_none() && before.get(&key) == Some(present.as_ref()) {
                this.due.push(KnobWrite {
                    knob,
                    value: knob.initial(&this.machine),
                    key: "",
                });
            }
        }
        Ok(this)
    }

    fn due_value(&self, knob: Knob) -> Option<u64> {
        Some(self.due.iter().find(|write| write.knob == knob)?.value)
    }

    /// The value that `knob` will hold.
    pub fn value(&self, knob: Knob) -> Result<u64> {
        self.due_value(knob).map_or_else(|| knob.read(), Ok)
    }

    /// The source that will be selected.
    pub fn source(&self) -> Result<SourceKind> {
        Ok(match self.due_value(Knob::Hardware) {
            Some(0) => SourceKind::Timer,
            Some(_) => SourceKind::Hardware,
            None if self.are_counters_due => self.plan.source,
            None => selected_source(&self.machine)?,
        })
    }

    /// Fails if the machine cannot do what the settings ask.
    pub fn check(&self, config: &SavedConfig, settings: &Settings) -> Result<()> {
        // On IBM Z, the timer stands in where a saved setting asks for a facility that has gone.
        let is_binding =
            self.due_value(Knob::Hardware).is_some() || self.machine.platform() == Platform::Other;
        if is_binding && self.plan.source == SourceKind::Hardware {
            self.machine.rates(SourceKind::Hardware)?;
        }
        if let Some(counters) = self
            .plan
            .counters
            .as_ref()
            .filter(|_| self.are_counters_due)
        {
            counter_probe::check(counters)?;
        }
        if let Some(hertz) = config.request.rate.filter(|_| settings.is_given(RATE)) {
            self.machine.rates(self.source()?)?.check(hertz)?;
        }
        Ok(())
    }

    /// Fails if sampling could not start, though one more setting may mend that.
    pub fn check_start(&self) -> Result<()> {
        ensure!(
            stock_programs::directory().is_none()
                || self.source()? != SourceKind::Hardware
                || self.value(Knob::Depth)? == 0,
            NO_STACK
        );
        let (size, watershed) = (self.value(Knob::BufferSize)?, self.value(Knob::Watershed)?);
        ensure!(
            watershed < size,
            "buffer_watershed must be less than buffer_size, but they are {watershed} and {size}; \
             change one with --buffer-watershed or --buffer-size"
        );
        Ok(())
    }

    pub fn apply(&self) -> Result<()> {
        if self.are_counters_due {
            counter_knobs::apply(self.plan.counters.as_ref())?;
        }
        self.due
            .iter()
            .try_for_each(|write| write.knob.set(write.value))?;
        // The source that is not in use may have narrower limits, which is no news.
        let used = Knob::interval_of(self.source()?);
        for KnobWrite { knob, value, .. } in self.due.iter().filter(|write| write.value > 0) {
            let taken = knob.read()?;
            if taken != *value && (*knob == Knob::Depth || Some(*knob) == used) {
                log::info!(
                    "Warning: {} cannot be {value}. Value is set to {taken}.",
                    knob.name()
                );
            }
        }
        settings::write(WRITTEN, &self.written)
    }

    /// Makes this call's options due once the daemon has gone, even if they repeat saved ones.
    pub fn postpone(&self, settings: &Settings) -> Result<()> {
        let mut written = settings::read(WRITTEN).ok().flatten().unwrap_or_default();
        for write in self.due.iter().filter(|write| settings.is_given(write.key)) {
            written.remove(&written_key(write.knob));
        }
        if asks_for_counters(settings) {
            written.remove(COUNTERS);
        }
        settings::write(WRITTEN, &written)
    }
}
