// SPDX-License-Identifier: GPL-2.0

//! A sample-data block: entries, and then a trailer.

use crate::{
    entry::Entry,
    position::ENTRIES_PER_BLOCK, //
};
use core::ops::Range;
use kernel::{
    bitfield,
    prelude::*, //
};
use kext_base::s390::page::{
    SharedPage,
    WORDS, //
};

/// The index of the trailer's first word. Its second is the overflow count, and the timestamp
/// takes the next two.
const TRAILER: usize = ENTRIES_PER_BLOCK * Entry::WORDS;
static_assert!(TRAILER + 8 == WORDS);

bitfield! {
    /// The first doubleword of a block's trailer.
    struct TrailerFlags(u64) {
        /// Whether the block is full. The hardware sets this, and the driver clears it.
        63:63 full => bool;
        /// Whether the hardware is to raise an alert when the block becomes full.
        62:62 alert => bool;
        /// Whether the timestamp has a byte for the epoch before the time-of-day clock.
        61:61 has_epoch => bool;
    }
}

/// A page into which the hardware stores entries.
pub(crate) struct Block(SharedPage);

impl Block {
    /// Makes an empty block that does or does not ask for an `alert` when it is full.
    pub(crate) fn new(alert: bool) -> Result<Self> {
        let block = Self(SharedPage::new()?);
        block
            .0
            .write(TRAILER, TrailerFlags::zeroed().with_alert(alert).into());
        Ok(block)
    }

    pub(crate) fn physical_address(&self) -> u64 {
        self.0.physical_address()
    }

    pub(crate) fn is_full(&self) -> bool {
        TrailerFlags::from(self.0.read(TRAILER)).full()
    }

    pub(crate) fn is_stored(&self, entry: usize) -> bool {
        Entry::is_stored(self.0.read(entry * Entry::WORDS))
    }

    /// The time-of-day clock at which a full block became so.
    pub(crate) fn timestamp(&self) -> u64 {
        let first = self.0.read(TRAILER + 2);
        match TrailerFlags::from(self.0.read(TRAILER)).has_epoch() {
            true => first << 8 | self.0.read(TRAILER + 3) >> 56,
            false => first,
        }
    }

    /// The given entries, of which the first is at `position`.
    pub(crate) fn batch(
        &self,
        entries: Range<usize>,
        position: u64,
        time: Range<u64>,
    ) -> Batch<'_> {
        Batch {
            page: &self.0,
            entries,
            position,
            time,
        }
    }

    /// Empties a full block for the hardware, and returns how many samples it counted as lost.
    pub(crate) fn hand_back(&self, alert: bool) -> u64 {
        for entry in 0..ENTRIES_PER_BLOCK {
            self.0.write(entry * Entry::WORDS, 0);
        }
        // The hardware may be counting in this very trailer, so only the swap gives the total.
        let flags = TrailerFlags::zeroed().with_alert(alert);
        let [_, overflow] = self.0.exchange_pair(TRAILER, [flags.into(), 0]);
        overflow
    }
}

/// Consecutive samples of one CPU, read straight from the ring.
pub struct Batch<'a> {
    page: &'a SharedPage,
    entries: Range<usize>,
    position: u64,
    time: Range<u64>,
}

impl Batch<'_> {
    /// The position of the batch's first sample. See [`Sampler::position`].
    ///
    /// [`Sampler::position`]: crate::Sampler::position
    #[inline]
    pub fn start(&self) -> u64 {
        self.position
    }

    /// The earliest and the latest time of the batch's samples, in nanoseconds by `CLOCK_MONOTONIC`.
    ///
    /// They are about 4 ms apart, and more by as long as the CPU may have taken no samples around
    /// then. [`Sampler::mark`] narrows that.
    ///
    /// [`Sampler::mark`]: crate::Sampler::mark
    #[inline]
    pub fn time(&self) -> Range<u64> {
        self.time.clone()
    }

    /// Takes the next entry, and those after it that are [like](Entry::is_like) it, as far as
    /// `addresses` has room. Returns that entry, and the addresses of them all.
    #[inline]
    pub fn next_run<'a>(&mut self, addresses: &'a mut [u64]) -> Option<(Entry, &'a [u64])> {
        let mut entries = self
            .page
            .rows::<{ Entry::WORDS }>(self.entries.clone())
            .map(Entry);
        let (first, (own, rest)) = (entries.next()?, addresses.split_first_mut()?);
        *own = first.address();
        let mut free = rest.iter_mut();
        for entry in entries.take_while(|entry| first.is_like(entry)) {
            let Some(slot) = free.next() else { break };
            *slot = entry.address();
        }
        let unused = free.len();
        let length = addresses.len() - unused;
        self.entries.start += length;
        Some((first, &addresses[..length]))
    }
}

impl Iterator for Batch<'_> {
    type Item = Entry;

    #[inline]
    fn next(&mut self) -> Option<Entry> {
        let first = self.entries.next()?.wrapping_mul(Entry::WORDS);
        Some(Entry(core::array::from_fn(|word| {
            self.page.read(first | word)
        })))
    }
}
