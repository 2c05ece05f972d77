// SPDX-License-Identifier: GPL-2.0

//! Which samples a record that could not be kept would have answered for.

use super::os::{
    self,
    KVVec,
    KVec,
    Result,
    GFP_KERNEL, //
};

const WORDS: usize = 256;

/// The threads and address spaces that lack a record. Noting one needs no memory.
pub(super) struct Holes {
    /// The cut of the last record that is missing.
    until: KVVec<u64>,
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
    pub(super) fn new() -> Result<Self> {
        Ok(Self {
            until: KVVec::from_elem(0, os::cpu_ids(), GFP_KERNEL)?,
            keys: KVec::from_elem(0, WORDS, GFP_KERNEL)?,
            is_empty: true,
        })
    }

    /// A record of `key`, with a cut at `positions`, is missing.
    pub(super) fn add(&mut self, key: usize, positions: &[u64]) {
        let (word, bit) = bit_of(key);
        self.keys[word] |= bit;
        self.is_empty = false;
        for (until, position) in self.until.iter_mut().zip(positions) {
            *until = *position;
        }
    }

    /// The position on `cpu` before which any answer about `key` might be wrong.
    pub(super) fn until(&self, key: usize, cpu: usize) -> u64 {
        match self.contains(key) {
            true => self.until.get(cpu).copied().unwrap_or(u64::MAX),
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

    /// Returns whether any remain.
    pub(super) fn forget_before(&mut self, positions: &[u64]) -> bool {
        let mut pairs = self.until.iter().zip(positions);
        if !self.is_empty && pairs.all(|(until, now)| until <= now) {
            self.keys.fill(0);
            self.is_empty = true;
        }
        !self.is_empty
    }
}
