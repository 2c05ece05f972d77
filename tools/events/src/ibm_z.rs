// SPDX-License-Identifier: MIT OR Apache-2.0

//! The counters of IBM Z. libpfm4 knows them only on the machine itself, and only up to the z16.

use crate::{CatalogueEntry, Encoding, Processor};
use std::{collections::BTreeMap, fs};

const TABLE: &str = include_str!("ibm_z.txt");

/// One generation of machines.
#[derive(Clone, Default)]
pub(crate) struct Generation {
    /// The generation's name, such as `z16`. It is empty for a machine that is newer than our
    /// table.
    name: &'static str,
    /// The machine types, such as 3931. Their digits are read as hexadecimal, as the CPU reports
    /// them.
    pub(crate) machine_types: Vec<u32>,
    counters: Vec<(&'static str, u64)>,
    /// The numbers of the counters that have each role in a metric, such as `l2`.
    roles: BTreeMap<&'static str, Vec<u64>>,
}

impl Generation {
    /// Reads the table. The first generation is nameless, and has only the counters that all share.
    fn all() -> Vec<Self> {
        let mut all = vec![Self::default()];
        for line in TABLE.lines().filter(|line| !line.starts_with('#')) {
            let mut words = line.split_whitespace();
            let key = words.next().unwrap_or_default();
            if key == "machine" {
                let name = words.next().unwrap_or_default();
                all.push(Self {
                    name,
                    ..all[0].clone()
                });
            }
            let index = all.len() - 1;
            let last = &mut all[index];
            for word in words {
                match (key, word.split_once('=')) {
                    ("machine", _) => last.machine_types.extend(u32::from_str_radix(word, 16)),
                    (_, Some((name, number))) => last
                        .counters
                        .extend(number.parse().map(|number| (name, number))),
                    (_, None) => last
                        .roles
                        .entry(key)
                        .or_default()
                        .extend(word.parse::<u64>()),
                }
            }
        }
        all
    }

    pub(crate) fn known() -> impl Iterator<Item = Self> {
        Self::all().into_iter().skip(1)
    }

    /// Looks up a generation by its name or by a machine type.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let machine_type = u32::from_str_radix(name, 16).ok();
        Self::known().find(|generation| {
            generation.name.eq_ignore_ascii_case(name)
                || machine_type.is_some_and(|wanted| generation.machine_types.contains(&wanted))
        })
    }

    pub(crate) fn running() -> Self {
        let sysinfo = fs::read("/proc/sysinfo").unwrap_or_default();
        let sysinfo = String::from_utf8_lossy(&sysinfo);
        let machine_type = sysinfo.lines().find_map(|line| line.strip_prefix("Type:"));
        let known = machine_type.and_then(|text| Self::named(text.trim()));
        known.unwrap_or_else(|| Self::all().swap_remove(0))
    }

    pub(crate) fn processor(&self) -> Option<Processor> {
        (!self.name.is_empty()).then(|| Processor {
            name: self.name.into(),
            description: format!("IBM {}", self.name),
            counters: 0,
        })
    }

    pub(crate) fn entries(&self) -> Vec<CatalogueEntry> {
        let entry = |&(name, code): &(&str, u64)| {
            let set = counter_set(code);
            CatalogueEntry {
                name: name.into(),
                description: format!("Counter {code}, of the {set} set"),
                code,
                masks: Vec::new(),
            }
        };
        self.counters.iter().map(entry).collect()
    }

    /// The names of the counters that have this role.
    pub(crate) fn role(&self, key: &str) -> Vec<&'static str> {
        let numbers = self.roles.get(key).map_or(&[][..], Vec::as_slice);
        let counters = self
            .counters
            .iter()
            .filter(|(_, number)| numbers.contains(number));
        counters.map(|(name, _)| *name).collect()
    }
}

pub(crate) fn encode(entry: &CatalogueEntry) -> Encoding {
    Encoding {
        // Only as generic events can cycles and instructions be counted in programs alone.
        kind: if entry.code < 2 {
            Encoding::GENERIC
        } else {
            Encoding::RAW
        },
        config: entry.code,
        config1: 0,
    }
}

/// The name of the counter set that holds the counter with this number.
pub(crate) fn counter_set(code: u64) -> &'static str {
    match code {
        ..32 => "basic",
        32..64 => "problem-state",
        64..128 => "crypto-activity",
        128..448 => "extended",
        _ => "MT-diagnostic",
    }
}
