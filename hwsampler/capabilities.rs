// SPDX-License-Identifier: GPL-2.0

//! What the machine offers, or why it offers nothing.

use crate::{
    entry::Entry,
    facility::{
        self,
        Info, //
    }, //
};
use kernel::{
    interrupt::local_interrupt_disable,
    prelude::*, //
};
use kext_base::cpu;

/// What every online CPU can do.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// The shortest interval, in cycles.
    pub min_interval: u64,
    /// The longest interval, in cycles.
    pub max_interval: u64,
    /// The speed of the CPUs.
    pub cycles_per_us: u64,
}

impl Capabilities {
    /// The possible interval that is nearest to `interval`.
    pub fn clamp(&self, interval: u64) -> u64 {
        interval.max(self.min_interval).min(self.max_interval)
    }

    fn of(info: &Info) -> Result<Self, Unavailable> {
        if !info.state.authorized() {
            Err(Unavailable::Unauthorized)
        } else if info.machine.unavailable() {
            Err(Unavailable::Suspended)
        } else if info.state.entry_size().get() != size_of::<Entry>() as u64 {
            Err(Unavailable::Unsupported)
        } else {
            Ok(Self {
                min_interval: info.min_interval.max(1),
                max_interval: info.max_interval,
                cycles_per_us: info.machine.cycles_per_us().get(),
            })
        }
    }

    fn shared_with(self, other: Self) -> Self {
        Self {
            min_interval: self.min_interval.max(other.min_interval),
            max_interval: self.max_interval.min(other.max_interval),
            ..self
        }
    }
}

/// Why there can be no hardware sampling.
#[derive(Clone, Copy)]
pub enum Unavailable {
    /// The machine lacks the facility, or a hypervisor hides it.
    NotInstalled,
    /// The partition may not use it.
    Unauthorized,
    /// The machine has withdrawn it for the time being.
    Suspended,
    /// The facility does not answer as this driver expects.
    Unsupported,
}

impl Unavailable {
    /// The cause and its remedy, for the kernel log.
    pub fn describe(self) -> &'static str {
        match self {
            Self::NotInstalled => "no sampling facility; only a logical partition has one",
            Self::Unauthorized => {
                "basic sampling is not authorized; allow it in the partition's activation profile"
            }
            Self::Suspended => "the sampling facility is temporarily unavailable; try again later",
            Self::Unsupported => "the sampling facility has an unknown entry size or no interval",
        }
    }
}

impl From<Unavailable> for Error {
    fn from(why: Unavailable) -> Self {
        match why {
            Unavailable::NotInstalled => ENODEV,
            Unavailable::Unauthorized => EACCES,
            Unavailable::Suspended => EAGAIN,
            Unavailable::Unsupported => EOPNOTSUPP,
        }
    }
}

/// Asks every online CPU. The answer can change while the system runs.
pub fn capabilities() -> Result<Capabilities, Unavailable> {
    // A CPU that has just gone offline has no say.
    ask(|| cpu::online().filter_map(|cpu| cpu::run_on(cpu, facility::query).ok()))
}

/// Like [`capabilities`], but a task without privileges asks only its own CPU, so that it cannot
/// interrupt the others.
pub fn capabilities_for_user() -> Result<Capabilities, Unavailable> {
    if kext_base::privilege::current_is_admin_quietly() {
        return capabilities();
    }
    ask(|| core::iter::once(facility::query(&local_interrupt_disable())))
}

/// Combines the `answers` of some CPUs, which are asked only if the machine has the facility.
fn ask<I: Iterator<Item = Result<Info>>>(
    answers: impl FnOnce() -> I,
) -> Result<Capabilities, Unavailable> {
    if !kext_base::s390::sampling::installed() {
        return Err(Unavailable::NotInstalled);
    }
    let mut shared: Option<Capabilities> = None;
    for answer in answers() {
        let own = Capabilities::of(&answer.map_err(|_| Unavailable::Unsupported)?)?;
        shared = Some(shared.map_or(own, |shared| shared.shared_with(own)));
    }
    shared
        .filter(|shared| shared.min_interval <= shared.max_interval)
        .ok_or(Unavailable::Unsupported)
}
