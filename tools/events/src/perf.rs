// SPDX-License-Identifier: MIT OR Apache-2.0

//! `perf_event_open`.

use crate::Encoding;
use perf_event_open_sys::{
    bindings::{
        perf_event_attr, PERF_FLAG_FD_CLOEXEC, PERF_FORMAT_TOTAL_TIME_ENABLED,
        PERF_FORMAT_TOTAL_TIME_RUNNING,
    },
    perf_event_open,
};
use std::{
    fs::{self, File},
    io::{self, Read},
    os::fd::{AsRawFd, FromRawFd},
};

/// When and where a counter counts.
#[derive(Clone, Copy)]
pub enum Flag {
    /// It does not count yet.
    Disabled,
    /// It counts in the threads and processes that its task goes on to make.
    Inherit,
    /// It begins to count when its task runs a program.
    EnableOnExec,
}

/// A `perf_event_attr` that holds no address.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Attributes(perf_event_attr);

impl Attributes {
    /// For an event that overflows every `period` times, or never if that is 0.
    pub fn new(encoding: Encoding, period: u64, kernel: bool, user: bool) -> Self {
        let Self(mut raw) = Self::default();
        raw.type_ = encoding.kind;
        raw.size = size_of::<Self>() as u32;
        raw.config = encoding.config;
        raw.config1 = encoding.config1;
        raw.sample_period = period;
        raw.read_format = (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING).into();
        raw.set_exclude_kernel((!kernel).into());
        raw.set_exclude_user((!user).into());
        Self(raw)
    }

    /// Sets `flag` if it `is_on`, and clears it otherwise.
    pub fn with(mut self, flag: Flag, is_on: bool) -> Self {
        match flag {
            Flag::Disabled => self.0.set_disabled(is_on.into()),
            Flag::Inherit => self.0.set_inherit(is_on.into()),
            Flag::EnableOnExec => self.0.set_enable_on_exec(is_on.into()),
        }
        self
    }

    /// The event that they are for.
    pub fn encoding(&self) -> Encoding {
        Encoding {
            kind: self.0.type_,
            config: self.0.config,
            config1: self.0.config1,
        }
    }
}

/// What a counter has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// The events that it has counted.
    pub events: u64,
    /// For how long it has wanted to count.
    pub enabled_ns: u64,
    /// For how long it has had a place on the PMU.
    pub running_ns: u64,
}

impl Reading {
    /// What has been added since `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            events: self.events.saturating_sub(earlier.events),
            enabled_ns: self.enabled_ns.saturating_sub(earlier.enabled_ns),
            running_ns: self.running_ns.saturating_sub(earlier.running_ns),
        }
    }

    /// With the events that it would have counted, had it always had a place.
    pub fn scaled(&self) -> Self {
        let events = (u128::from(self.events) * u128::from(self.enabled_ns))
            .checked_div(self.running_ns.into());
        Self {
            events: events.unwrap_or(0).try_into().unwrap_or(u64::MAX),
            ..*self
        }
    }
}

/// On IBM Z, raw events go to the sampling facility. The counters' type is chosen at boot.
fn counter_facility_type() -> Option<u32> {
    let text = fs::read_to_string("/sys/bus/event_source/devices/cpum_cf/type").ok()?;
    text.trim().parse().ok()
}

/// An open event.
pub struct PerfCounter(File);

impl PerfCounter {
    /// With what it has counted in the tasks that have inherited it.
    pub fn read(&self) -> io::Result<Reading> {
        let mut words = [[0; 8]; 3];
        (&self.0).read_exact(words.as_flattened_mut())?;
        let [events, enabled_ns, running_ns] = words.map(u64::from_ne_bytes);
        Ok(Reading {
            events,
            enabled_ns,
            running_ns,
        })
    }

    /// For `task` on `cpu`, of which one may be -1 for all. It counts only along with its `leader`.
    pub fn open(
        attributes: &Attributes,
        task: i32,
        cpu: i32,
        leader: Option<&Self>,
    ) -> io::Result<Self> {
        let leader = leader.map_or(-1, |leader| leader.0.as_raw_fd());
        // The kernel may write its own size into them.
        let Attributes(mut raw) = *attributes;
        if cfg!(target_arch = "s390x") && raw.type_ == Encoding::RAW && raw.sample_period == 0 {
            raw.type_ = counter_facility_type().unwrap_or(Encoding::RAW);
        }
        // SAFETY: The attributes are as long as they say, and hold no address.
        match unsafe { perf_event_open(&mut raw, task, cpu, leader, PERF_FLAG_FD_CLOEXEC.into()) } {
            // SAFETY: The descriptor is new, and nothing else owns it.
            descriptor @ 0.. => Ok(Self(unsafe { File::from_raw_fd(descriptor) })),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
