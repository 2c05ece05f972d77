// SPDX-License-Identifier: MIT OR Apache-2.0

//! Opening and reading one counter with `perf_event_open`.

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
    os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd},
};

/// When and where a counter counts.
#[derive(Clone, Copy)]
pub enum Flag {
    /// The counter starts switched off.
    Disabled,
    /// The counter also counts in the threads and processes that its task goes on to make.
    Inherit,
    /// The counter is switched on when its task runs a program.
    EnableOnExec,
}

/// A `perf_event_attr` that holds no address.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Attributes(perf_event_attr);

impl Attributes {
    /// Describes an event that overflows every `period` occurrences, or never if `period` is 0.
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

    /// Lets `change` set the fields that only sampling needs.
    pub fn adjusted(mut self, change: impl FnOnce(&mut perf_event_attr)) -> Self {
        let kept = (self.0.size, self.0.type_, self.0.read_format);
        change(&mut self.0);
        // Another size or type could make the kernel read memory that is not the attributes'.
        (self.0.size, self.0.type_, self.0.read_format) = kept;
        self
    }

    /// The event that these attributes describe.
    pub fn encoding(&self) -> Encoding {
        Encoding {
            kind: self.0.type_,
            config: self.0.config,
            config1: self.0.config1,
        }
    }
}

/// A counter's value and times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// The events that were counted.
    pub events: u64,
    /// For how long the counter was switched on.
    pub enabled_ns: u64,
    /// For how long the counter really ran on the PMU, which others may share.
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

    /// The reading, with the events that it would have had if the counter had run all the time.
    pub fn scaled(&self) -> Self {
        let events = (u128::from(self.events) * u128::from(self.enabled_ns))
            .checked_div(self.running_ns.into());
        Self {
            events: events.unwrap_or(0).try_into().unwrap_or(u64::MAX),
            ..*self
        }
    }
}

/// perf's type for IBM Z's counter facility, which is chosen at boot. The raw type means the
/// sampling facility.
fn counter_facility_type() -> Option<u32> {
    let text = fs::read_to_string("/sys/bus/event_source/devices/cpum_cf/type").ok()?;
    text.trim().parse().ok()
}

/// An open counter. Dropping it closes it.
pub struct PerfCounter(File);

impl AsFd for PerfCounter {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl PerfCounter {
    /// Reads the counter, including its counts in the tasks that have inherited it.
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

    /// Opens a counter for `task` on `cpu`, of which one may be -1 for all. With a `leader`, it
    /// runs only when that does.
    pub fn open(
        attributes: &Attributes,
        task: i32,
        cpu: i32,
        leader: Option<&Self>,
    ) -> io::Result<Self> {
        let leader = leader.map_or(-1, |leader| leader.0.as_raw_fd());
        // Copy the attributes, because the kernel may write its own size into them.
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
