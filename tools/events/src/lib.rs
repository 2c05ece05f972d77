// SPDX-License-Identifier: MIT OR Apache-2.0

//! The names of performance counters' events, and counting them through perf.

mod catalogue;
pub mod counting;
mod generic;
mod ibm_z;
mod identity;
#[cfg_attr(not(feature = "libpfm"), path = "no_libpfm.rs")]
mod libpfm;
mod metrics;
pub mod oprofile_cpus;
pub mod perf;

pub use catalogue::{split_group_suffix, Catalogue};
pub use identity::CpuIdentity;
pub use metrics::Metric;

/// What perf calls an event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Encoding {
    /// The PMU, or the kind of generic event.
    pub kind: u32,
    /// The event's code.
    pub config: u64,
    /// More of it.
    pub config1: u64,
}

impl Encoding {
    /// perf's type of the events that all CPUs share.
    pub const GENERIC: u32 = 0;
    /// Its type of a CPU's own.
    pub const RAW: u32 = 4;
}

/// A name, and what it stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CatalogueEntry {
    /// In the catalogue's own spelling.
    pub name: String,
    /// For people.
    pub description: String,
    /// The PMU's number for it.
    pub code: u64,
    /// Its unit masks.
    pub masks: Vec<CatalogueEntry>,
}

/// An event with its unit mask, ready to be counted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CounterEvent {
    /// Its name, with that of a mask after a colon. It is safe in a file's name.
    pub name: String,
    /// For people.
    pub description: String,
    /// The mask, if that was given as a number.
    pub unit_mask: u64,
    /// For perf.
    pub encoding: Encoding,
}

/// A kind of CPU that has a table of events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Processor {
    /// For programs.
    pub name: String,
    /// For people.
    pub description: String,
    /// How many events it can count at once, or 0 if that is not known.
    pub counters: usize,
}
