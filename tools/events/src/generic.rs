// SPDX-License-Identifier: MIT OR Apache-2.0

//! The events that need no table: perf's generic ones, and raw codes.

use crate::{CatalogueEntry, CounterEvent, Encoding};

/// The names and the description of each generic event, in the order of perf's numbers.
const GENERIC: [(&[&str], &str); 10] = [
    (&["CPU_CYCLES", "CYCLES"], "Cycles"),
    (&["INSTRUCTIONS"], "Instructions completed"),
    (
        &["CACHE_REFERENCES"],
        "Accesses to a cache, as a rule the last",
    ),
    (&["CACHE_MISSES"], "Misses in that cache"),
    (&["BRANCH_INSTRUCTIONS", "BRANCHES"], "Branches completed"),
    (&["BRANCH_MISSES"], "Branches mispredicted"),
    (&["BUS_CYCLES"], "Cycles of the bus"),
    (
        &["STALLED_CYCLES_FRONTEND"],
        "Cycles in which nothing was issued",
    ),
    (
        &["STALLED_CYCLES_BACKEND"],
        "Cycles in which nothing was completed",
    ),
    (&["REF_CYCLES"], "Cycles at a constant frequency"),
];

pub(crate) fn entries() -> impl Iterator<Item = CatalogueEntry> {
    GENERIC
        .iter()
        .zip(0..)
        .flat_map(|((names, description), code)| {
            names.iter().map(move |name| CatalogueEntry {
                name: (*name).into(),
                description: (*description).into(),
                code,
                masks: Vec::new(),
            })
        })
}

/// Looks up a generic event by its upper-case name. perf's spelling, with dashes, will do.
pub(crate) fn find(name: &str) -> Option<CounterEvent> {
    let entry = entries().find(|entry| entry.name == name.replace('-', "_"))?;
    Some(CounterEvent {
        name: entry.name,
        description: entry.description,
        unit_mask: 0,
        encoding: Encoding {
            kind: Encoding::GENERIC,
            config: entry.code,
            config1: 0,
        },
    })
}

/// Reads a raw event: `R` or `0X`, and a code in hexadecimal.
pub(crate) fn raw(name: &str) -> Option<CounterEvent> {
    let digits = name.strip_prefix("0X").or_else(|| name.strip_prefix('R'))?;
    let config = u64::from_str_radix(digits, 16).ok();
    config
        .filter(|_| !digits.starts_with('+'))
        .map(CounterEvent::raw)
}

impl CounterEvent {
    /// The CPU's own event with this code.
    pub fn raw(config: u64) -> Self {
        Self {
            name: format!("r{config:x}"),
            description: format!("Raw event {config:#x}"),
            unit_mask: 0,
            encoding: Encoding {
                kind: Encoding::RAW,
                config,
                config1: 0,
            },
        }
    }

    /// A name for an event of which only the encoding is known.
    pub fn unnamed(encoding: Encoding) -> Self {
        let is_it = |entry: &CatalogueEntry| {
            (Encoding::GENERIC, entry.code) == (encoding.kind, encoding.config)
        };
        let generic = entries().find(is_it).and_then(|entry| find(&entry.name));
        Self {
            encoding,
            ..generic.unwrap_or_else(|| Self::raw(encoding.config))
        }
    }
}
