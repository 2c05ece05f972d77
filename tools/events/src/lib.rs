// SPDX-License-Identifier: MIT OR Apache-2.0

//! Looks up the events of performance counters by name, and counts them through perf.
//!
//! A [`Catalogue`] has the events of one kind of CPU: from our own table for IBM Z, and from
//! libpfm4 for others. It resolves a name into a [`CounterEvent`], whose [`Encoding`] is what perf
//! takes, and it lists each [`Metric`] that can be worked out from counts. [`perf`] opens one
//! counter, and [`counting`] a whole measurement. [`oprofile_cpus`] has OProfile's names for IBM Z.
//!
//! ```
//! use oprofile_events::Catalogue;
//!
//! let catalogue = Catalogue::open(Some("z16"))?;
//! let event = catalogue.resolve("problem_state_instructions", "")?;
//! assert_eq!(event.encoding.config, 33);
//!
//! let cpi = catalogue.metrics().into_iter().find(|metric| metric.name == "CPI").unwrap();
//! assert_eq!(cpi.value(&[("CPU_CYCLES", 300), ("INSTRUCTIONS", 200)]), Some(1.5));
//! # anyhow::Ok(())
//! ```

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

/// An event as `perf_event_open` takes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Encoding {
    /// perf's `type`: the PMU, or the kind of generic event.
    pub kind: u32,
    /// The event's code.
    pub config: u64,
    /// The event's second register, which a few events need.
    pub config1: u64,
}

impl Encoding {
    /// perf's type of the events that all CPUs share.
    pub const GENERIC: u32 = 0;
    /// perf's type of a CPU's own events.
    pub const RAW: u32 = 4;
}

/// An event or a unit mask, as a [`Catalogue`] lists it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CatalogueEntry {
    /// The name, in the catalogue's own spelling.
    pub name: String,
    /// The description that ophelp shows.
    pub description: String,
    /// The PMU's number for the event or the mask.
    pub code: u64,
    /// The event's unit masks.
    pub masks: Vec<CatalogueEntry>,
}

/// An event with its unit mask, ready to be counted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CounterEvent {
    /// The event's name, with a named mask after a colon. It is safe in a file's name.
    pub name: String,
    /// The description that reports show.
    pub description: String,
    /// The unit mask if it was given as a number, and otherwise 0.
    pub unit_mask: u64,
    /// What to give perf to count the event.
    pub encoding: Encoding,
}

/// A kind of CPU that has a table of events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Processor {
    /// The name that `--cpu-type` takes.
    pub name: String,
    /// The CPU's name for people.
    pub description: String,
    /// How many events the CPU can count at once, or 0 if that is not known.
    pub counters: usize,
}
