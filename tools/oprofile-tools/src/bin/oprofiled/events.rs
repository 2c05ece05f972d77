// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a profile calls the sources of the stream.

use crate::arguments::Arguments;
use anyhow::Result;
use foldhash::HashMap;
use oprofile_events::{Catalogue, Encoding};
use oprofile_store::{Account, Event, Header};
use oprofile_stream::{Counter, Source};
use oprofile_tools::counters::Choice;

/// The names that opcontrol has given to counters. The stream has only their codes.
#[derive(Default)]
pub struct Events {
    names: HashMap<Counter, oprofile_events::CounterEvent>,
    /// What libpfm4 calls the CPU, or nothing.
    pub processor: String,
}

impl Events {
    pub fn new(arguments: &Arguments) -> Result<Self> {
        let choice = match (&arguments.group[..], &arguments.counter[..]) {
            ([], []) => return Ok(Self::default()),
            ([], events) => Choice::Events(events.into()),
            (groups, _) => Choice::Groups(groups.into()),
        };
        let catalogue = Catalogue::open(None)?;
        let names = choice
            .resolve(&catalogue)?
            .into_iter()
            .flatten()
            .map(|counter| {
                let in_stream = Counter {
                    group: counter.group.unwrap_or(0) as u16,
                    number: counter.number as u16,
                    kind: counter.event.encoding.kind,
                    config: counter.event.encoding.config,
                    count: counter.spec.count,
                };
                (in_stream, counter.event)
            });
        Ok(Self {
            names: names.collect(),
            processor: catalogue
                .processor()
                .map(|cpu| cpu.description)
                .unwrap_or_default(),
        })
    }

    /// Its account, with nothing in it.
    pub fn account(&self, source: Source) -> Account {
        let plain = |event: &str, interval, units_per_us| Account {
            event: event.into(),
            interval,
            units_per_us,
            ..Account::default()
        };
        match source {
            Source::Timer { nanoseconds } => plain(Event::TIMER, nanoseconds, 1000),
            Source::Hardware {
                cycles,
                cycles_per_us,
            } => plain(Event::HARDWARE, cycles, cycles_per_us),
            Source::Counter(counter) => {
                let event = self
                    .names
                    .get(&counter)
                    .cloned()
                    .unwrap_or_else(|| unnamed(counter));
                Account {
                    group: (counter.group > 0).then_some(counter.group.into()),
                    unit_mask: event.unit_mask,
                    description: event.description,
                    ..plain(&event.name, counter.count, 0)
                }
            }
        }
    }
}

/// One that has been set up in oprofilefs itself.
fn unnamed(counter: Counter) -> oprofile_events::CounterEvent {
    oprofile_events::CounterEvent::unnamed(Encoding {
        kind: counter.kind,
        config: counter.config,
        config1: 0,
    })
}

/// What a sample file's header says of its source.
pub fn header(source: Source, event: &Event) -> Header {
    let (cpu_type, code, mhz) = match source {
        Source::Timer { .. } => (Header::CPU_TIMER, 0, 0),
        Source::Hardware { cycles_per_us, .. } => (Header::CPU_IBM_Z, 0, cycles_per_us),
        // Under any other type, OProfile's own reports refuse an event that they do not know.
        Source::Counter(counter) => (Header::CPU_TIMER, counter.config as u32, 0),
    };
    Header {
        cpu_type,
        event: code,
        unit_mask: event.unit_mask as u32,
        count: event.count.try_into().unwrap_or(u32::MAX),
        mhz: mhz as f64,
        ..Header::default()
    }
}
