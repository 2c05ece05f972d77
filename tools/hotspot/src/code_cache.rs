// SPDX-License-Identifier: MIT OR Apache-2.0

//! The heaps that HotSpot keeps all its generated code in. Each is a row of blocks, used or free.

use crate::{
    memory::{Field, Memory, Reading},
    tables::Tables,
    Error,
};
use std::ops::Range;

/// HotSpot has three, or four.
const MOST_HEAPS: u64 = 8;
/// The segment map's mark of a segment that no block has.
const FREE: u8 = 0xff;
/// The most steps back through the segment map, to the start of a block.
const MOST_HOPS: usize = 4096;
const MAP_CHUNK: u64 = 512;

pub(crate) struct HeapLayout {
    /// The address of the pointer to the array of heaps.
    heaps: u64,
    count: Field,
    elements: Field,
    memory: usize,
    segment_map: usize,
    low: Field,
    high: Field,
    high_boundary: Field,
    segment_bits: Field,
    block_segments: Field,
    block_is_used: Field,
    pub block_header: usize,
}

impl HeapLayout {
    pub fn new(tables: &Tables) -> Result<Self, Error> {
        Ok(Self {
            heaps: tables.address("CodeCache::_heaps")?,
            count: (tables.field("GrowableArrayBase::_len"))
                .or_else(|_| tables.field("GenericGrowableArray::_len"))?,
            elements: tables.field("GrowableArray<int>::_data")?,
            memory: tables.offset("CodeHeap::_memory")?,
            segment_map: tables.offset("CodeHeap::_segmap")?,
            low: tables.field("VirtualSpace::_low")?,
            high: tables.field("VirtualSpace::_high")?,
            high_boundary: tables.field("VirtualSpace::_high_boundary")?,
            segment_bits: tables.field("CodeHeap::_log2_segment_size")?,
            block_segments: tables.field("HeapBlock::Header::_length")?,
            block_is_used: tables.field("HeapBlock::Header::_used")?,
            block_header: tables.size("HeapBlock")?,
        })
    }

    /// The heaps that the JVM has made by now.
    pub fn heaps(&self, memory: &impl Memory) -> Option<Vec<Heap>> {
        let array = memory.word(self.heaps)?;
        let elements = memory.field(array, self.elements)?;
        let heap = |index| {
            let heap = memory.word(elements.checked_add(8 * index)?)?;
            let space = heap.checked_add(self.memory as u64)?;
            let map = heap.checked_add(self.segment_map as u64)?;
            let low = memory.field(space, self.low)?;
            Some(Heap {
                reserved: low..memory.field(space, self.high_boundary)?,
                committed_end: memory.field(space, self.high)?,
                segment_map: memory.field(map, self.low)?,
                segment_bits: Some(memory.field(heap, self.segment_bits)?)
                    .filter(|bits| (4..=16).contains(bits))?,
            })
        };
        let count = memory.field(array, self.count)?.min(MOST_HEAPS);
        (0..count).map(heap).collect()
    }

    /// The length of the block that `bytes` begin with, and whether it is used.
    pub fn block(&self, heap: &Heap, bytes: &[u8]) -> Option<(u64, bool)> {
        let segments = self.block_segments.of(bytes).filter(|it| *it > 0)?;
        let length = segments.checked_mul(1 << heap.segment_bits)?;
        Some((length, self.block_is_used.of(bytes)? != 0))
    }
}

#[derive(Clone)]
pub(crate) struct Heap {
    /// The addresses that the heap can grow to.
    pub reserved: Range<u64>,
    pub committed_end: u64,
    /// The address of a byte for each segment, which says how far back to look for its block's start.
    segment_map: u64,
    segment_bits: u64,
}

impl Heap {
    /// The address of the block that `address` lies in.
    pub fn block_at(&self, memory: &impl Memory, address: u64) -> Option<u64> {
        let mut segment = address.checked_sub(self.reserved.start)? >> self.segment_bits;
        let (mut first, mut chunk) = (u64::MAX, Vec::new());
        for _ in 0..MOST_HOPS {
            if segment < first {
                first = segment.saturating_sub(MAP_CHUNK - 1);
                let length = (segment - first + 1) as usize;
                chunk = memory.bytes(self.segment_map.checked_add(first)?, length)?;
            }
            match chunk[(segment - first) as usize] {
                FREE => return None,
                0 => return Some(self.reserved.start + (segment << self.segment_bits)),
                distance => segment = segment.checked_sub(distance.into())?,
            }
        }
        None
    }
}
