// SPDX-License-Identifier: MIT OR Apache-2.0

//! What has to be done for opcontrol's settings before a start, with either back end.

use crate::{
    backend::Backend,
    config::SavedConfig,
    knob_writes::KnobWrites,
    perf_plan::{counter_arguments, PerfPlan},
    settings::Settings,
};
use anyhow::Result;
use oprofile_plan::Capabilities;

pub enum Preparation {
    /// Knobs have to be written.
    Modules(KnobWrites),
    /// The daemon has to be told.
    Perf(Backend, PerfPlan),
}

impl Preparation {
    /// Fails if the machine cannot do what the settings ask. Nothing is changed.
    pub fn new(config: &SavedConfig, settings: &Settings) -> Result<Self> {
        match settings.backend()? {
            Backend::Modules => {
                let writes = KnobWrites::new(config, settings)?;
                writes.check(config, settings)?;
                Ok(Self::Modules(writes))
            }
            backend => Ok(Self::Perf(backend, PerfPlan::of_settings(backend, config)?)),
        }
    }

    /// Saves the settings, and writes them to the knobs unless a daemon is running.
    pub fn commit(&self, settings: &Settings) -> Result<()> {
        match (self, settings.running_daemon()) {
            (Self::Modules(writes), Some(_)) => writes.postpone(settings)?,
            (Self::Modules(writes), None) => writes.apply()?,
            (Self::Perf(..), _) => {}
        }
        settings.save()
    }

    /// Fails if sampling could not start, though one more setting may mend that.
    pub fn check_start(&self) -> Result<()> {
        match self {
            Self::Modules(writes) => writes.check_start(),
            Self::Perf(..) => Ok(()),
        }
    }

    pub fn machine(&self) -> &Capabilities {
        match self {
            Self::Modules(writes) => &writes.machine,
            Self::Perf(_, plan) => &plan.machine,
        }
    }

    /// What the daemon is to be told of the sources.
    pub fn arguments(&self) -> Vec<String> {
        match self {
            Self::Modules(writes) => counter_arguments(&writes.plan),
            Self::Perf(_, plan) => plan.arguments(),
        }
    }
}
