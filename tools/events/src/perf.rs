// SPDX-License-Identifier: MIT OR Apache-2.0

//! `perf_event_open`.

use crate::Encoding;
use std::{
    fs::{self, File},
    io::{self, Read},
    os::fd::{AsRawFd, FromRawFd},
};

const CLOSE_ON_EXEC: libc::c_ulong = 1 << 3;
const READ_ENABLED_AND_RUNNING_TIME: u64 = 0b11;

/// The positions of bit fields in [`Attributes`].
#[derive(Clone, Copy)]
pub enum Flag {
    /// It does not count yet.
    Disabled = 0,
    /// It counts in the threads and processes that its task goes on to make.
    Inherit = 1,
    /// It does not count in programs.
    ExcludeUser = 4,
    /// It does not count in the kernel.
    ExcludeKernel = 5,
    /// It begins to count when its task runs a program.
    EnableOnExec = 12,
}

/// `perf_event_attr`, in its eighth version.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    wakeup: u64,
    config1: u64,
    rest: [u64; 9],
}

impl Attributes {
    /// For an event that overflows every `period` times, or never if that is 0.
    pub fn new(encoding: Encoding, period: u64, kernel: bool, user: bool) -> Self {
        let attributes = Self {
            kind: encoding.kind,
            size: size_of::<Self>() as u32,
            config: encoding.config,
            config1: encoding.config1,
            period,
            read_format: READ_ENABLED_AND_RUNNING_TIME,
            ..Self::default()
        };
        attributes
            .with(Flag::ExcludeKernel, !kernel)
            .with(Flag::ExcludeUser, !user)
    }

    /// Sets `flag` if it `is_on`.
    pub fn with(mut self, flag: Flag, is_on: bool) -> Self {
        // C fills a word of bit fields from its first byte on.
        let bit = match cfg!(target_endian = "big") {
            true => u64::BITS - 1 - flag as u32,
            false => flag as u32,
        };
        self.flags |= u64::from(is_on) << bit;
        self
    }

    /// The event that they are for.
    pub fn encoding(&self) -> Encoding {
        Encoding {
            kind: self.kind,
            config: self.config,
            config1: self.config1,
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
pub struct Counter(File);

impl Counter {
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
        let mut attributes = *attributes;
        if cfg!(target_arch = "s390x") && attributes.kind == Encoding::RAW && attributes.period == 0
        {
            attributes.kind = counter_facility_type().unwrap_or(Encoding::RAW);
        }
        // SAFETY: The attributes are as long as they say, and hold no address.
        let result = unsafe {
            libc::syscall(
                libc::SYS_perf_event_open,
                &raw mut attributes,
                task,
                cpu,
                leader,
                CLOSE_ON_EXEC,
            )
        };
        match i32::try_from(result) {
            // SAFETY: The descriptor is new, and nothing else owns it.
            Ok(descriptor @ 0..) => Ok(Self(unsafe { File::from_raw_fd(descriptor) })),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
