// SPDX-License-Identifier: MIT OR Apache-2.0

//! The figures of a report: a row for each place, and a column for each event.

use oprofile_store::{Event, Image, SampleFile, SampleName};
use oprofile_symbols::SymbolTable;
use std::collections::BTreeMap;

/// Samples by event. Those of different events are never added up.
#[derive(Clone, Default)]
pub struct Counts(BTreeMap<Event, u64>);

impl Counts {
    pub fn get(&self, event: &Event) -> u64 {
        self.0.get(event).copied().unwrap_or(0)
    }

    fn add(&mut self, event: &Event, samples: u64) {
        *self.0.entry(event.clone()).or_default() += samples;
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub application: Image,
    pub image: Image,
    /// The name, and the start that tells functions of one name apart.
    pub symbol: Option<(Vec<u8>, u64)>,
}

#[derive(Default)]
pub struct Report {
    /// Each event, with the CPU's speed in MHz or 0.
    pub events: BTreeMap<Event, f64>,
    pub total: Counts,
    pub applications: BTreeMap<Image, Counts>,
    pub places: BTreeMap<Place, Counts>,
}

impl Report {
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub fn add(&mut self, name: SampleName, file: &SampleFile, symbols: Option<&SymbolTable>) {
        let mut by_symbol = BTreeMap::new();
        for (&key, &count) in &file.counts {
            let symbol = symbols.and_then(|symbols| symbols.find(key));
            by_symbol
                .entry(symbol.map(|symbol| symbol.keys.start))
                .or_insert((symbol, 0))
                .1 += count;
        }

        let SampleName {
            application,
            image,
            event,
            ..
        } = name;
        for (symbol, count) in by_symbol.into_values() {
            let place = Place {
                application: application.clone(),
                image: image.clone(),
                symbol: symbol.map(|symbol| (symbol.name(), symbol.keys.start)),
            };
            self.places.entry(place).or_default().add(&event, count);
            self.applications
                .entry(application.clone())
                .or_default()
                .add(&event, count);
            self.total.add(&event, count);
        }
        self.events.insert(event, file.header.mhz);
    }
}
