// SPDX-License-Identifier: GPL-2.0

//! Ring arithmetic. This file needs no kernel, and is tested on the host.
//!
//! A position counts the entries that a ring has ever stored, and a block number the blocks. Both
//! only grow.

/// The basic entries, of 32 bytes each, that fit into a page before its trailer.
pub(crate) const ENTRIES_PER_BLOCK: usize = 126;

/// What the hardware has made visible of a ring.
pub(crate) trait RingMemory {
    /// The number of blocks, which is not zero.
    fn blocks(&self) -> usize;

    /// Whether the block at this index in the ring is marked full.
    fn is_full(&self, block: usize) -> bool;

    /// Whether an entry of that block has been stored since the block was last handed back.
    fn is_stored(&self, block: usize, entry: usize) -> bool;
}

/// The position of the first entry of block number `number`.
pub(crate) fn block_start(number: u64) -> u64 {
    number * ENTRIES_PER_BLOCK as u64
}

/// The index in the ring of block number `number`.
pub(crate) fn block_index(ring: &impl RingMemory, number: u64) -> usize {
    (number % ring.blocks() as u64) as usize
}

/// The number of the first block, from `oldest` on, that is not full.
///
/// `oldest` is the first block that has not been handed back.
pub(crate) fn end_of_full_blocks(ring: &impl RingMemory, oldest: u64) -> u64 {
    let is_full = |ahead| ring.is_full(block_index(ring, oldest + ahead as u64));
    oldest + prefix_length(ring.blocks(), is_full) as u64
}

/// The position of the next entry to be stored, at some moment during the call.
pub(crate) fn next_position(ring: &impl RingMemory, oldest: u64) -> u64 {
    let filling = end_of_full_blocks(ring, oldest);
    if filling - oldest == ring.blocks() as u64 {
        return block_start(filling);
    }
    let block = block_index(ring, filling);
    let stored = prefix_length(ENTRIES_PER_BLOCK, |entry| ring.is_stored(block, entry));
    block_start(filling) + stored as u64
}

/// How many of `0..length` satisfy `holds`, given that those come first.
fn prefix_length(length: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, length);
    while low < high {
        let middle = low + (high - low) / 2;
        if holds(middle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// When a ring calls for its reader.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AlertPolicy {
    /// Every how many blocks to ask for an alert.
    pub(crate) spacing: usize,
    phase: usize,
    /// The full blocks that an idle CPU leaves to a reader who comes by itself.
    pub(crate) idle_backlog: usize,
}

impl AlertPolicy {
    /// Alerts are what sampling costs, and each lets an idle CPU's deferred timers run, so they are
    /// rare: one in eight seconds. But a drain must fit a consumer's buffer, and most of the ring
    /// must be left for the time that it takes to begin.
    pub(crate) fn new(blocks: usize, samples_per_second: u64, cpu: u32) -> Self {
        const MOST: u64 = 96;
        let blocks_in = |seconds| samples_per_second * seconds / ENTRIES_PER_BLOCK as u64;
        let spacing = (blocks_in(8).min(MOST) as usize).min(blocks / 4).max(1);
        let reserve = (blocks_in(1) as usize).max(blocks / 4);
        Self {
            spacing,
            // All CPUs start together. Spread out, their drains do not wait for each other.
            phase: usize::from((cpu as u8).reverse_bits()) * spacing / 256,
            // The alerts are furthest apart where the ring wraps.
            idle_backlog: blocks.saturating_sub(reserve + 2 * spacing),
        }
    }

    /// Whether the block at this index in the ring asks for one.
    pub(crate) fn is_due_at(&self, block: usize) -> bool {
        (block + 1 + self.phase) % self.spacing == 0
    }
}
