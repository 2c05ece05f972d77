// SPDX-License-Identifier: MIT OR Apache-2.0

//! The node of each sampled key of one place.
//!
//! Every sample is looked up here. IBM Z has no vector form of the standard table, whose probe costs
//! three times as many instructions there.

use foldhash::fast::RandomState;
use std::{hash::BuildHasher, mem};

const EMPTY: u32 = u32::MAX;

/// At most half the slots are used, and their number is a power of two.
pub struct KeyTable {
    slots: Vec<(u64, u32)>,
    used: usize,
    /// A profiled program chooses its addresses, and must not be able to make them collide.
    seed: u64,
}

impl Default for KeyTable {
    fn default() -> Self {
        Self {
            slots: vec![(0, EMPTY); 8],
            used: 0,
            seed: RandomState::default().hash_one(0),
        }
    }
}

impl KeyTable {
    /// The slot that has `key`, or the empty one where that belongs; and its node.
    #[inline(always)]
    fn find(&self, key: u64) -> (usize, u32) {
        const GOLDEN_RATIO: u128 = 0x9e37_79b9_7f4a_7c15;
        let product = u128::from(key ^ self.seed) * GOLDEN_RATIO;
        let mut index = (product ^ product >> 64) as usize;
        loop {
            index &= self.slots.len() - 1;
            let (known, node) = self.slots[index];
            if known == key || node == EMPTY {
                return (index, node);
            }
            index += 1;
        }
    }

    #[inline(always)]
    pub fn get_or_make(&mut self, key: u64, make: impl FnOnce() -> u32) -> u32 {
        match self.find(key) {
            (index, EMPTY) => self.insert(index, key, make()),
            (_, node) => node,
        }
    }

    #[cold]
    fn insert(&mut self, index: usize, key: u64, node: u32) -> u32 {
        (self.slots[index], self.used) = ((key, node), self.used + 1);
        if 2 * self.used > self.slots.len() {
            let larger = vec![(0, EMPTY); 2 * self.slots.len()];
            for slot @ (key, _) in mem::replace(&mut self.slots, larger)
                .into_iter()
                .filter(|it| it.1 != EMPTY)
            {
                let (index, _) = self.find(key);
                self.slots[index] = slot;
            }
        }
        node
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_keeps_its_first_node() {
        let mut table = KeyTable::default();
        for round in 0..2 {
            for node in 0..5000 {
                let key = u64::from(node).rotate_right(node % 2 * 13);
                assert_eq!(table.get_or_make(key, || node + round), node);
            }
        }
    }
}
