// SPDX-License-Identifier: GPL-2.0

//! Counting equal samples, so that later work is done once for each distinct address.
//!
//! This file needs no kernel, and is tested on the host.

/// What makes two samples equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) address: u64,
    /// A number that stands for all but the address. It is one word, because it is compared for
    /// every sample.
    pub(crate) origin: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct KeyCount {
    pub(crate) key: Key,
    pub(crate) count: u32,
}

/// The number of distinct samples that a table can hold.
pub(crate) const CAPACITY: usize = 1024;
/// At most half the slots are used, which keeps probing short and makes it end.
pub(crate) const SLOTS: usize = 2 * CAPACITY;

/// A hash table in memory that the caller provides.
pub(crate) struct Table<'a> {
    /// Each slot holds one more than an index into `entries`, or zero.
    slots: &'a mut [u16; SLOTS],
    entries: &'a mut [KeyCount; CAPACITY],
    used: usize,
}

impl<'a> Table<'a> {
    /// `slots` must be all zero, as [`Table::clear`] leaves it.
    pub(crate) fn new(slots: &'a mut [u16; SLOTS], entries: &'a mut [KeyCount; CAPACITY]) -> Self {
        Self {
            slots,
            entries,
            used: 0,
        }
    }

    /// Counts a sample. Returns `true` if the table has to be cleared before the next.
    #[inline]
    pub(crate) fn add(&mut self, key: Key) -> bool {
        const GOLDEN_RATIO: u64 = 0x61c8_8646_80b5_83eb;
        let hash = (key.address ^ (u64::from(key.origin) << 40)).wrapping_mul(GOLDEN_RATIO);
        let mut slot = (hash >> (u64::BITS - SLOTS.ilog2())) as usize;
        while let Some(index) = self.slots[slot].checked_sub(1) {
            let entry = &mut self.entries[usize::from(index) % CAPACITY];
            if entry.key == key {
                entry.count = entry.count.wrapping_add(1);
                return entry.count == u32::MAX;
            }
            slot = (slot + 1) % SLOTS;
        }
        self.entries[self.used] = KeyCount { key, count: 1 };
        self.used += 1;
        self.slots[slot] = self.used as u16;
        self.used == CAPACITY
    }

    /// The distinct samples, in the order of their first appearance.
    pub(crate) fn entries(&self) -> &[KeyCount] {
        &self.entries[..self.used]
    }

    pub(crate) fn clear(&mut self) {
        if self.used > 0 {
            self.slots.fill(0);
            self.used = 0;
        }
    }
}
