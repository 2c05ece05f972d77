// SPDX-License-Identifier: MIT OR Apache-2.0

//! All the events of one kind of CPU, by name.

use crate::{
    generic,
    ibm_z::{self, Generation},
    libpfm::{Libpfm, WHY_MISSING},
    metrics, CatalogueEntry, CounterEvent, Metric, Processor,
};
use anyhow::{anyhow, bail, ensure, Context, Error, Result};

/// Event names that have been used with OProfile, each with libpfm4's name for the event.
const ALIASES: [(&str, &str); 1] = [("PM_LD_MISS_1", "PM_LD_MISS_L1")];

enum EventTable {
    IbmZ(Generation),
    Other(Libpfm),
}

/// The events of one kind of CPU.
pub struct Catalogue {
    table: EventTable,
    own: Vec<CatalogueEntry>,
}

fn generation_of(name: &str) -> Option<Generation> {
    Generation::named(name.rsplit('/').next().unwrap_or_default().trim())
}

impl Catalogue {
    /// Whether `name` is a generation of IBM Z, or one of its machine types.
    pub fn is_ibm_z_name(name: &str) -> bool {
        generation_of(name).is_some()
    }

    /// Opens the catalogue of the CPU called `name`, or else of the CPU that we run on.
    ///
    /// A process can choose only once, and must do so before it starts a thread.
    pub fn open(name: Option<&str>) -> Result<Self> {
        let generation = match name {
            Some(name) => generation_of(name),
            None => cfg!(target_arch = "s390x").then(Generation::running),
        };
        let table = match generation {
            Some(generation) => EventTable::IbmZ(generation),
            None => EventTable::Other(Libpfm::open(name.map(table_name).transpose()?.as_deref())?),
        };
        let own = match &table {
            EventTable::IbmZ(generation) => generation.entries(),
            EventTable::Other(library) => library.entries(),
        };
        Ok(Self { table, own })
    }

    /// The CPUs that have a table.
    pub fn processors() -> Vec<Processor> {
        let generations = Generation::known().filter_map(|generation| generation.processor());
        generations.chain(Libpfm::known()).collect()
    }

    /// The CPU that the catalogue describes, or `None` if its model is not known.
    pub fn processor(&self) -> Option<Processor> {
        match &self.table {
            EventTable::IbmZ(generation) => generation.processor(),
            EventTable::Other(library) => library.processor(),
        }
    }

    /// Whether the catalogue describes an IBM Z, whose counters cannot interrupt.
    pub fn is_ibm_z(&self) -> bool {
        matches!(self.table, EventTable::IbmZ(_))
    }

    /// The metrics that can be worked out from this CPU's events.
    pub fn metrics(&self) -> Vec<Metric> {
        metrics::of(match &self.table {
            EventTable::IbmZ(generation) => Some(generation),
            EventTable::Other(_) => None,
        })
    }

    /// If the catalogue has only the generic events, says why, and what to do about it.
    pub fn why_generic_only(&self) -> Option<&'static str> {
        let unknown = "libpfm4 has no table for this CPU. Give a generic name such as CPU_CYCLES, \
                       or a raw code such as r11";
        self.own.is_empty().then(|| WHY_MISSING.unwrap_or(unknown))
    }

    /// The CPU's own events, and then the generic ones of other names.
    pub fn entries(&self) -> Vec<CatalogueEntry> {
        let mut entries = self.own.clone();
        entries.extend(generic::entries().filter(|entry| self.own_entry(&entry.name).is_none()));
        entries
    }

    fn own_entry(&self, name: &str) -> Option<&CatalogueEntry> {
        self.own
            .iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(name))
    }

    /// Finds an event in any letter case. `mask` is a name, a number or empty.
    pub fn resolve(&self, name: &str, mask: &str) -> Result<CounterEvent> {
        let (name, mask) = (
            name.trim().to_ascii_uppercase(),
            mask.trim().to_ascii_uppercase(),
        );
        // Intel's manuals put the mask after a dot.
        let (name, mask) = match name.split_once('.') {
            Some((name, dotted)) if mask_number(&mask) == Some(0) => (name, dotted),
            _ => (&*name, &*mask),
        };
        let number = mask_number(mask);
        let (stem, _) = split_group_suffix(name);
        let alias = ALIASES.iter().find(|(alias, _)| *alias == stem);
        let in_table = self
            .own_entry(name)
            .map(|entry| (entry, entry.name.as_str()));
        let as_grouped = || Some((self.own_entry(alias.map_or(stem, |(_, real)| real))?, name));
        if let Some((entry, name)) = in_table.or_else(as_grouped) {
            return self.encode(entry, name, mask);
        }

        let mut event = generic::raw(name)
            .or_else(|| generic::find(name))
            .ok_or_else(|| self.unknown(name))?;
        match number {
            Some(0) => {}
            Some(mask @ ..=0xff) if event.encoding.kind == crate::Encoding::RAW => {
                event.encoding.config |= mask << 8;
                event.unit_mask = mask;
            }
            _ => bail!("{} has no unit mask {mask}; give 0", event.name),
        }
        Ok(event)
    }

    fn encode(&self, entry: &CatalogueEntry, name: &str, mask: &str) -> Result<CounterEvent> {
        let number = mask_number(mask);
        let named = entry
            .masks
            .iter()
            .find(|known| known.name.eq_ignore_ascii_case(mask));
        let suffix = match (named, number) {
            (Some(mask), _) => Some(format!(":{}", mask.name)),
            (None, Some(0)) => Some(String::new()),
            (None, Some(number)) if !entry.masks.is_empty() => Some(format!(":{number:#x}")),
            (None, _) => None,
        };
        let encoding = suffix.and_then(|suffix| match &self.table {
            EventTable::IbmZ(_) => Some(ibm_z::encode(entry)),
            EventTable::Other(library) => library.encode(&(entry.name.clone() + &suffix)),
        });
        let encoding = encoding.with_context(|| {
            let names: Vec<_> = entry.masks.iter().map(|mask| &*mask.name).collect();
            match (&names[..], number) {
                ([], Some(0)) => format!("libpfm4 cannot tell perf of {name}; give its raw code"),
                ([], _) => format!("{name} has no unit mask {mask}; give 0"),
                _ => format!("{name} needs one of these unit masks: {}", names.join(", ")),
            }
        })?;
        let name = named.map_or(name.into(), |mask| format!("{name}:{}", mask.name));
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == ':';
        Ok(CounterEvent {
            name: name.replace(|letter| !is_plain(letter), "_"),
            description: named.unwrap_or(entry).description.trim().into(),
            unit_mask: number.filter(|_| named.is_none()).unwrap_or(0),
            encoding,
        })
    }

    fn unknown(&self, name: &str) -> Error {
        let entries = self.entries();
        let hint = match nearest(
            split_group_suffix(name).0,
            entries.iter().map(|entry| &*entry.name),
        ) {
            names if names.is_empty() => String::new(),
            names => format!(" The nearest names are {names}."),
        };
        match self.why_generic_only() {
            Some(why) => anyhow!("No event named {name:?} is available: {why}.{hint}"),
            None if self.is_ibm_z() => {
                anyhow!("No event named {name:?} is available; ophelp --counters lists them.{hint}")
            }
            None => anyhow!("No event named {name:?} is available; ophelp lists them.{hint}"),
        }
    }
}

/// Splits `PM_CYC_GRP1` into the event and the number of the group that OProfile had for it.
pub fn split_group_suffix(name: &str) -> (&str, Option<u64>) {
    let start = name.to_ascii_uppercase().rfind("_GRP");
    let suffix = start.and_then(|start| {
        let digits = &name[start + "_GRP".len()..];
        let number = digits.parse().ok().filter(|_| !digits.starts_with('+'))?;
        Some((&name[..start], Some(number)))
    });
    suffix.unwrap_or((name, None))
}

/// Reads a unit mask as a C number, as an event's count is read: decimal, octal or hexadecimal.
fn mask_number(mask: &str) -> Option<u64> {
    let (digits, radix) = match mask.as_bytes() {
        [] => return Some(0),
        [b'0', b'X', ..] => (&mask[2..], 16),
        [b'0', _, ..] => (mask, 8),
        _ => (mask, 10),
    };
    u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))
}

/// Up to three of `names` that are most like `wanted`, with commas between them.
fn nearest<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> String {
    let likeness = |name: &str| strsim::jaro_winkler(&wanted.to_lowercase(), &name.to_lowercase());
    let mut names: Vec<_> = names.map(|name| (likeness(name), name)).collect();
    names.sort_by(|left, right| right.0.total_cmp(&left.0));
    let names = names
        .iter()
        .take_while(|(likeness, _)| *likeness > 0.6)
        .take(3);
    names.map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
}

/// libpfm4's name for a CPU, which may be given as OProfile or its maker would.
fn table_name(wanted: &str) -> Result<String> {
    ensure!(
        WHY_MISSING.is_none(),
        "cpu_type {wanted:?} is not valid: {}",
        WHY_MISSING.unwrap_or_default()
    );
    let lower = wanted.trim().to_ascii_lowercase().replace('-', "_");
    let model = lower.rsplit('/').next().unwrap_or_default();
    let model =
        (model.replace("cortex_a", "ac").replace("neoverse_", "")).replace("powerpc", "ppc");
    let known = Catalogue::processors();
    let mut spellings = ["", "ppc", "arm_", "amd64_"]
        .into_iter()
        .map(|prefix| format!("{prefix}{model}"));
    let name = spellings.find(|name| known.iter().any(|processor| processor.name == *name));
    name.with_context(|| {
        let hint = match nearest(&model, known.iter().map(|processor| &*processor.name)) {
            names if names.is_empty() => String::new(),
            names => format!(" The nearest are {names}."),
        };
        format!("cpu_type {wanted:?} is not valid; ophelp --list-cpu-types lists them.{hint}")
    })
}
