// SPDX-License-Identifier: MIT OR Apache-2.0

//! The kinds of machine, and their events.

use anyhow::{bail, Result};
use oprofile_tools::{event::Source, facility::Facility, oprofilefs};

/// OProfile's types: the name in `cpu_type`, the one for people, and the least interval.
const TYPES: [(&str, &str, u64); 3] = [
    ("s390/z10", "IBM System z10", 2202),
    ("s390/z196", "IBM zEnterprise z196", 2202),
    ("s390/zEC12", "IBM zEnterprise EC12", 19264),
];

const TIMER: &str = "CPU with timer interrupt";

pub struct CpuModel {
    pub name: &'static str,
    /// In cycles. `None` if there is only the timer.
    pub least_interval: Option<u64>,
}

pub struct EventHelp {
    pub source: Source,
    pub description: &'static str,
    pub least_count: u64,
}

/// As `--list-cpu-types` shows them.
pub fn list() -> String {
    let types = TYPES.map(|(name, description, _)| (name, description));
    let line = |(name, description)| format!("{name:<24} {description}\n");
    [("timer", TIMER)]
        .into_iter()
        .chain(types)
        .map(line)
        .collect()
}

impl CpuModel {
    /// Whether `cpu_type` is meant for one of these, and not for a CPU with overflowing counters.
    pub fn could_be(cpu_type: &str) -> bool {
        let name = cpu_type.trim().to_ascii_lowercase();
        let is_later =
            Self::named(&name).is_err() && oprofile_events::Catalogue::is_ibm_z_name(&name);
        name == "timer" || name.starts_with("s390") && !is_later
    }

    pub fn named(cpu_type: &str) -> Result<Self> {
        let is = |name: &str| name.eq_ignore_ascii_case(cpu_type.trim());
        match TYPES.iter().find(|(name, ..)| is(name)) {
            Some(&(_, name, least)) => Ok(Self {
                name,
                least_interval: Some(least),
            }),
            None if is("timer") => Ok(Self {
                name: TIMER,
                least_interval: None,
            }),
            None => bail!(
                "cpu_type {cpu_type:?} is not valid; there are timer, {}",
                TYPES.map(|(name, ..)| name).join(", ")
            ),
        }
    }

    /// What this machine really offers, even where `cpu_type` says `timer`.
    pub fn running() -> Result<Self> {
        let named = Self::named(&oprofilefs::read_text("cpu_type")?)?;
        Ok(match Facility::query()? {
            Some(facility) => Self {
                name: named.least_interval.map_or("IBM Z", |_| named.name),
                least_interval: Some(*facility.intervals.start()),
            },
            None => Self::named("timer")?,
        })
    }
}

pub fn events(least_interval: u64) -> [EventHelp; 2] {
    [
        EventHelp {
            source: Source::Hardware,
            description: "Sampling using Basic Mode Hardware Sampling",
            least_count: least_interval,
        },
        EventHelp {
            source: Source::Timer,
            description: "Timer based sampling",
            least_count: 0,
        },
    ]
}
