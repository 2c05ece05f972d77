// SPDX-License-Identifier: GPL-2.0

//! Which samples a record that could not be kept would have answered for.

use super::{
    os::{
        KVVec,
        KVec,
        Result,
        GFP_KERNEL, //
    },
    timelines::Horizon, //
};

const WORDS: usize = 256;

/// The threads and address spaces that lack a record. Noting one needs no memory.
pub(super) struct Holes {
    /// The cut of the last record that is missing.
    until: KVVec<u64>,
    /// The serial number of that cut.
    serial: u64,
    /// A bit for each thread id or space id. Several can share one.
    keys: KVec<u64>,
    is_empty: bool,
}

fn bit_of(key: usize) -> (usize, u64) {
    const GOLDEN_RATIO: u64 = 0x61c8_8646_80b5_83eb;
    let hash = (key as u64).wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - (WORDS * 64).ilog2());
    (hash as usize / 64, 1 << (hash % 64))
}

impl Holes {
    pub(super) fn new(queues: usize) -> Result<Self> {
        Ok(Self {
            until: KVVec::from_elem(0, queues, GFP_KERNEL)?,
            keys: KVec::from_elem(0, WORDS, GFP_KERNEL)?,
            serial: 0,
            is_empty: true,
        })
    }

    /// A record of `key`, with a cut at `positions`, is missing.
    pub(super) fn add(&mut self, key: usize, positions: impl Iterator<Item = u64>, serial: u64) {
        let (word, bit) = bit_of(key);
        self.keys[word] |= bit;
        (self.serial, self.is_empty) = (serial, false);
        for (until, position) in self.until.iter_mut().zip(positions) {
            *until = position;
        }
    }

    /// The position in `queue` before which any answer about `key` might be wrong.
    pub(super) fn until(&self, key: usize, queue: usize) -> u64 {
        match self.contains(key) {
            true => self.until.get(queue).copied().unwrap_or(u64::MAX),
            false => 0,
        }
    }

    /// Whether `key` may lack a record.
    pub(super) fn contains(&self, key: usize) -> bool {
        !self.is_empty && {
            let (word, bit) = bit_of(key);
            self.keys[word] & bit != 0
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Closes all holes at once, if the last lies before `horizon`.
    pub(super) fn forget_before(&mut self, horizon: Horizon<'_>) {
        if !self.is_empty && horizon.has_passed(self.until.iter().copied().enumerate(), self.serial)
        {
            self.keys.fill(0);
            self.is_empty = true;
        }
    }
}
