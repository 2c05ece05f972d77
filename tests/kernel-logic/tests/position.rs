// SPDX-License-Identifier: GPL-2.0

//! Ring arithmetic.

#[path = "../../../hwsampler/position.rs"]
mod position;

use position::*;
use proptest::prelude::*;

/// A ring that holds `stored` entries from the start of block number `oldest` on.
struct Ring {
    blocks: usize,
    oldest: u64,
    stored: usize,
    /// Whether a block is marked full only when the next entry comes.
    late: bool,
}

impl Ring {
    fn entries_before(&self, block: usize) -> usize {
        (block + self.blocks - block_index(self, self.oldest)) % self.blocks * ENTRIES_PER_BLOCK
    }
}

impl RingMemory for Ring {
    fn blocks(&self) -> usize {
        self.blocks
    }

    fn is_full(&self, block: usize) -> bool {
        self.stored >= self.entries_before(block) + ENTRIES_PER_BLOCK + usize::from(self.late)
    }

    fn is_stored(&self, block: usize, entry: usize) -> bool {
        self.stored > self.entries_before(block) + entry
    }
}

#[test]
fn every_fill_of_a_small_ring_is_found() {
    for (blocks, oldest, late) in [
        (2, 0, false),
        (2, 5, true),
        (3, 4, false),
        (3, 1 << 40, true),
    ] {
        for stored in 0..=blocks * ENTRIES_PER_BLOCK {
            let ring = Ring {
                blocks,
                oldest,
                stored,
                late,
            };
            assert_eq!(
                next_position(&ring, oldest),
                block_start(oldest) + stored as u64
            );
        }
    }
}

proptest! {
    #[test]
    fn any_fill_of_any_ring_is_found(blocks in 2..2000usize, oldest in 0..1u64 << 50, fill in 0.0..=1.0) {
        let stored = ((blocks * ENTRIES_PER_BLOCK) as f64 * fill) as usize;
        let ring = Ring { blocks, oldest, stored, late: false };
        prop_assert_eq!(end_of_full_blocks(&ring, oldest), oldest + (stored / ENTRIES_PER_BLOCK) as u64);
        prop_assert_eq!(next_position(&ring, oldest), block_start(oldest) + stored as u64);
    }

    #[test]
    fn an_alert_comes_before_the_ring_is_half_full(blocks in 2..2000usize, rate in 0..1_000_000u64, cpu in 0..512u32) {
        let alerts = AlertPolicy::new(blocks, rate, cpu);
        let due: Vec<_> = (0..2 * blocks).filter(|block| alerts.is_due_at(block % blocks)).collect();
        let longest = due.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
        prop_assert!(longest <= blocks / 2);
        // Even an idle CPU calls its reader with a quarter of the ring to spare.
        prop_assert!(alerts.idle_backlog + longest <= blocks - blocks / 4);
    }
}

#[test]
fn eight_cpus_have_their_alerts_at_different_blocks() {
    let first = |cpu| (0..511).find(|&block| AlertPolicy::new(511, 250_000, cpu).is_due_at(block));
    let firsts: std::collections::BTreeSet<_> = (0..8).filter_map(first).collect();
    assert_eq!(Vec::from_iter(firsts), [11, 23, 35, 47, 59, 71, 83, 95]);
}
