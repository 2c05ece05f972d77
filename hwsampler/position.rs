// SPDX-License-Identifier: GPL-2.0

//! Ring arithmetic. This file needs no kernel, and is tested on the host.
//!
//! A position counts the entries that a ring has ever stored, and a block number the blocks. Both
//! only grow.

pub(crate) const ENTRIES_PER_BLOCK: usize = 126;

/// What the hardware has made visible of a ring.
pub(crate) trait Progress {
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
pub(crate) fn block_index(ring: &impl Progress, number: u64) -> usize {
    (number % ring.blocks() as u64) as usize
}

/// The number of the first block, from `oldest` on, that is not full.
///
/// `oldest` is the first block that has not been handed back.
pub(crate) fn end_of_full_blocks(ring: &impl Progress, oldest: u64) -> u64 {
    let is_full = |ahead| ring.is_full(block_index(ring, oldest + ahead as u64));
    oldest + prefix_length(ring.blocks(), is_full) as u64
}

/// The position of the next entry to be stored, at some moment during the call.
pub(crate) fn next_position(ring: &impl Progress, oldest: u64) -> u64 {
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

/// Every how many blocks to ask for an alert.
///
/// Alerts are what sampling costs, and they wake an idle CPU, so they are rare: one in four
/// seconds. But a drain must fit a consumer's buffer, and most of the ring must be left for the
/// time that it takes to begin.
pub(crate) fn alert_spacing(blocks: usize, samples_per_second: u64) -> usize {
    const MOST: u64 = 64;
    let by_time = (samples_per_second * 4 / ENTRIES_PER_BLOCK as u64).min(MOST);
    (by_time as usize).min(blocks / 4).max(1)
}
