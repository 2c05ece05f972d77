// SPDX-License-Identifier: GPL-2.0

//! Counting equal samples, so that later work is done once for each distinct address.
//!
//! This file needs no kernel, and is tested on the host.

use core::ops::Range;

/// Some equal samples.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Entry {
    pub(crate) address: u64,
    /// A number that stands for all but the address. It is one word, because it is compared for
    /// every sample. It is 0 only in an empty slot.
    pub(crate) origin: u32,
    /// No queue holds so many samples that this could overflow.
    pub(crate) count: u32,
}

/// The number of distinct samples that a table can hold.
pub(crate) const CAPACITY: usize = 1024;
/// At most a quarter of the slots is used, which keeps probing short and makes it end.
pub(crate) const SLOTS: usize = 4 * CAPACITY;
/// The search for similar entries ends after so many others in a row.
const LONGEST_GAP: usize = 24;

/// A hash table in memory that the caller provides.
pub(crate) struct Table<'a> {
    slots: &'a mut [Entry; SLOTS],
    /// The slots that are used, in the order of their filling.
    order: &'a mut [u16; CAPACITY],
    used: usize,
}

impl<'a> Table<'a> {
    /// `slots` must all be empty, as [`Table::take`] leaves them.
    pub(crate) fn new(slots: &'a mut [Entry; SLOTS], order: &'a mut [u16; CAPACITY]) -> Self {
        Self {
            slots,
            order,
            used: 0,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub(crate) fn is_full(&self) -> bool {
        self.used == CAPACITY
    }

    /// Counts as many of the first `addresses` as are sure to fit, and returns how many.
    ///
    /// Nearly every sample passes through this loop. `origin` must not be 0.
    #[inline(never)]
    pub(crate) fn add(&mut self, origin: u32, addresses: &[u64]) -> usize {
        const GOLDEN_RATIO: u64 = 0x61c8_8646_80b5_83eb;
        // Each origin has a factor of its own, which saves mixing it into each address.
        let factor = GOLDEN_RATIO.wrapping_mul(u64::from(origin) << 1 | 1);
        let (slots, order, mut used) = (&mut *self.slots, &mut *self.order, self.used);
        let fitting = &addresses[..addresses.len().min(CAPACITY - used)];
        for &address in fitting {
            let mut slot = (address.wrapping_mul(factor) >> (u64::BITS - SLOTS.ilog2())) as usize;
            loop {
                let entry = &mut slots[slot];
                if entry.origin == origin && entry.address == address {
                    entry.count = entry.count.wrapping_add(1);
                    break;
                }
                if entry.origin == 0 {
                    *entry = Entry {
                        address,
                        origin,
                        count: 1,
                    };
                    order[used % CAPACITY] = slot as u16;
                    used = used.wrapping_add(1);
                    break;
                }
                slot = slot.wrapping_add(1) % SLOTS;
            }
        }
        self.used = used;
        fitting.len()
    }

    /// Empties the table. Every one of the entries must be taken.
    pub(crate) fn take(&mut self) -> Entries<'_> {
        Entries {
            slots: self.slots,
            order: &mut self.order[..core::mem::take(&mut self.used)],
            taken: 0,
        }
    }
}

/// The distinct samples of a table, in the order of their first appearance.
pub(crate) struct Entries<'a> {
    slots: &'a mut [Entry; SLOTS],
    order: &'a mut [u16],
    taken: usize,
}

impl Entries<'_> {
    /// Takes the next entry out.
    pub(crate) fn take_next(&mut self) -> Option<Entry> {
        let slot = &mut self.slots[usize::from(*self.order.get(self.taken)?) % SLOTS];
        self.taken += 1;
        let entry = *slot;
        slot.origin = 0;
        Some(entry)
    }

    /// Moves entries that have this `origin` and lie in `range` to the front. Returns whether it
    /// has found any.
    ///
    /// A program goes back and forth between its libraries, and each change of mapping costs the
    /// stream and its reader as much as 20 samples.
    pub(crate) fn gather(&mut self, origin: u32, range: &Range<u64>) -> bool {
        let rest = self.order.get_mut(self.taken..).unwrap_or_default();
        let (mut found, mut index, mut end) = (0, 0, LONGEST_GAP);
        while index < end.min(rest.len()) {
            let entry = &self.slots[usize::from(rest[index]) % SLOTS];
            if entry.origin == origin && range.contains(&entry.address) {
                rest.swap(found, index);
                (found, end) = (found + 1, index + 1 + LONGEST_GAP);
            }
            index += 1;
        }
        found > 0
    }

    /// Takes the next entries out while they have this `origin`, and lie in `range`. Gives each one's
    /// address plus `shift`, and its count.
    #[inline]
    pub(crate) fn take_similar(
        &mut self,
        origin: u32,
        range: &Range<u64>,
        shift: u64,
    ) -> Similar<'_> {
        Similar {
            slots: self.slots,
            rest: self.order.get(self.taken..).unwrap_or_default(),
            all: self.order.len(),
            taken: &mut self.taken,
            origin,
            start: range.start,
            length: range.end.wrapping_sub(range.start),
            shift,
        }
    }
}

/// It has all that its loop needs by value, so that this can stay in registers.
pub(crate) struct Similar<'a> {
    slots: &'a mut [Entry; SLOTS],
    rest: &'a [u16],
    all: usize,
    taken: &'a mut usize,
    origin: u32,
    start: u64,
    length: u64,
    shift: u64,
}

impl Iterator for Similar<'_> {
    type Item = (u64, u32);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (slot, rest) = self.rest.split_first()?;
        let entry = &mut self.slots[usize::from(*slot) % SLOTS];
        if entry.origin != self.origin || entry.address.wrapping_sub(self.start) >= self.length {
            return None;
        }
        (entry.origin, self.rest) = (0, rest);
        Some((entry.address.wrapping_add(self.shift), entry.count))
    }
}

impl Drop for Similar<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.taken = self.all - self.rest.len();
    }
}
