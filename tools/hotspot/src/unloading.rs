// SPDX-License-Identifier: MIT OR Apache-2.0

//! A number that changes whenever the JVM unloads classes, and so frees methods and their code.

use crate::{
    memory::{Field, Memory, Reading},
    tables::Tables,
    Error,
};
use std::time::Instant;

const COUNTER: &[u8] = b"java.cls.unloadedClasses";
/// HotSpot has some 250 performance counters.
const MOST_COUNTERS: u64 = 4096;

pub(crate) struct Unloading {
    /// The number's address, and its width.
    place: (u64, Field),
    last: Option<u64>,
    /// When the number was last found changed.
    noticed: Option<Instant>,
}

impl Unloading {
    /// Without its performance counters, a JVM tells only of collections, any of which may unload.
    pub fn new(memory: &impl Memory, tables: &Tables) -> Result<Self, Error> {
        let place = match performance_counter(memory, tables) {
            Some(address) => (address, Field::word(0)),
            None => {
                let heap = memory.word(tables.address("Universe::_collectedHeap")?);
                let heap = heap.filter(|heap| *heap != 0).ok_or(Error::NotStarted)?;
                (heap, tables.field("CollectedHeap::_total_collections")?)
            }
        };
        Ok(Self {
            place,
            last: Some(0),
            noticed: None,
        })
    }

    /// A time after the last unloading, if there has been one. The number changes before memory is reused.
    pub fn latest(&mut self, memory: &impl Memory) -> Option<Instant> {
        let now = memory.field(self.place.0, self.place.1);
        if now.is_some() && now != self.last {
            (self.last, self.noticed) = (now, Some(Instant::now()));
        }
        self.noticed
    }
}

fn performance_counter(memory: &impl Memory, tables: &Tables) -> Option<u64> {
    let read = |address, name| memory.field(address, tables.field(name).ok()?);
    let after = |address: u64, name| address.checked_add(read(address, name)?);
    let prologue = memory.word(tables.address("PerfMemory::_prologue").ok()?)?;
    let mut entry = after(prologue, "PerfDataPrologue::entry_offset")?;
    for _ in 0..read(prologue, "PerfDataPrologue::num_entries")?.min(MOST_COUNTERS) {
        if memory.string(after(entry, "PerfDataEntry::name_offset")?)? == COUNTER {
            return after(entry, "PerfDataEntry::data_offset");
        }
        entry = after(entry, "PerfDataEntry::entry_length")?;
    }
    None
}
