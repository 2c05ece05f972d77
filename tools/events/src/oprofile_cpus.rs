// SPDX-License-Identifier: MIT OR Apache-2.0

//! OProfile's CPU types for IBM Z, whose only events are hardware sampling and the timer.

use anyhow::{bail, Result};

/// Each type's name in `cpu_type`, its name for people, and its least interval in cycles.
const TYPES: [(&str, &str, u64); 3] = [
    ("s390/z10", "IBM System z10", 2202),
    ("s390/z196", "IBM zEnterprise z196", 2202),
    ("s390/zEC12", "IBM zEnterprise EC12", 19264),
];

const TIMER: &str = "CPU with timer interrupt";

/// A machine as OProfile's ophelp describes it.
pub struct CpuModel {
    /// The machine's name for people.
    pub name: &'static str,
    /// The least sampling interval in cycles, or `None` if the machine has only the timer.
    pub least_interval: Option<u64>,
}

/// The name in `cpu_type` and the description of each type.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    let types = TYPES.map(|(name, description, _)| (name, description));
    [("timer", TIMER)].into_iter().chain(types)
}

impl CpuModel {
    /// Whether `cpu_type` is meant for one of OProfile's types here, and not for a
    /// [`Catalogue`](crate::Catalogue).
    pub fn could_be(cpu_type: &str) -> bool {
        let name = cpu_type.trim().to_ascii_lowercase();
        let is_later = Self::named(&name).is_err() && crate::Catalogue::is_ibm_z_name(&name);
        name == "timer" || name.starts_with("s390") && !is_later
    }

    /// Looks up a value of `cpu_type`, in any letter case.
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
}
