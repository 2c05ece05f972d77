// SPDX-License-Identifier: GPL-2.0

//! The ways in which a CPU can miss an unknown number of samples.

use kernel::sync::atomic::{
    Atomic,
    Relaxed, //
};

/// Why a CPU's samples have a gap. After all but [`Fault::DataLost`], it has stopped sampling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The machine dropped samples in favour of urgent work of its own.
    DataLost,
    /// The hardware rejected an address or a table entry.
    BrokenRing,
    /// The partition's authorization was withdrawn.
    Unauthorized,
    /// Something else has changed the sampling controls.
    TakenOver,
    /// The CPU refused the controls.
    Refused,
    /// The CPU came online, and there was no memory for its ring.
    NoMemory,
}

impl Fault {
    const ALL: [Self; 6] = [
        Self::DataLost,
        Self::BrokenRing,
        Self::Unauthorized,
        Self::TakenOver,
        Self::Refused,
        Self::NoMemory,
    ];

    /// What happened, for the kernel log.
    pub fn describe(self) -> &'static str {
        match self {
            Self::DataLost => "the machine dropped an unknown number of samples",
            Self::BrokenRing => "sampling stopped: the hardware rejected its buffer",
            Self::Unauthorized => "sampling stopped: the authorization was withdrawn",
            Self::TakenOver => "sampling stopped: another user, such as perf, took the facility",
            Self::Refused => "sampling stopped: the controls were refused",
            Self::NoMemory => "not sampled: no memory for its buffer",
        }
    }
}

/// A set of faults.
#[derive(Clone, Copy, Default)]
pub(crate) struct Faults(u32);

impl Faults {
    pub(crate) fn iter(self) -> impl Iterator<Item = Fault> {
        Fault::ALL
            .into_iter()
            .filter(move |fault| self.0 & (1 << *fault as u32) != 0)
    }
}

/// A set of faults that any context may add to.
pub(crate) struct SharedFaults(Atomic<u32>);

impl SharedFaults {
    pub(crate) const fn new() -> Self {
        Self(Atomic::new(0))
    }

    /// Returns whether `fault` is new to the set.
    pub(crate) fn add(&self, fault: Fault) -> bool {
        let mut old = self.0.load(Relaxed);
        let bit = 1 << fault as u32;
        while let Err(changed) = self.0.cmpxchg(old, old | bit, Relaxed) {
            old = changed;
        }
        old & bit == 0
    }

    pub(crate) fn take(&self) -> Faults {
        Faults(self.0.xchg(0, Relaxed))
    }
}
