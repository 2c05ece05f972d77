// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which function lay at an address at a given time, where a JIT compiler has put several there.

use crate::MapEntry;
use std::{collections::HashMap, ops::Range};

/// Functions are found through the blocks of so many bytes that they touch.
const BLOCK_BITS: u32 = 10;
/// A process chooses its functions' sizes. Beyond so many blocks in all, none is told apart.
const MOST_BLOCKS: u64 = 16 << 20;
/// A search gives up after so many neighbours.
const LONGEST_SEARCH: usize = 4096;

/// The functions that have shared addresses with others, and whose times are known.
#[derive(Debug, Default)]
pub struct ReusedCode {
    /// Each function after the millisecond of its loading, in that order.
    pub(crate) functions: Vec<(u64, MapEntry)>,
    /// For each block, the indices of the functions that touch it.
    blocks: HashMap<u64, Vec<usize>>,
}

fn blocks_of(code: &Range<u64>) -> Range<u64> {
    code.start >> BLOCK_BITS..code.end.div_ceil(1 << BLOCK_BITS)
}

impl ReusedCode {
    pub(crate) fn new(mut functions: Vec<(u64, MapEntry)>) -> Self {
        let blocks = functions.iter().map(|(_, it)| blocks_of(&it.code));
        if blocks.fold(0u64, |sum, it| sum.saturating_add(it.end - it.start)) > MOST_BLOCKS {
            return Self::default();
        }
        functions.sort_by_key(|(loaded, _)| *loaded);
        let mut blocks = HashMap::<_, Vec<_>>::new();
        for (index, (_, function)) in functions.iter().enumerate() {
            blocks_of(&function.code)
                .for_each(|block| blocks.entry(block).or_default().push(index));
        }
        Self { functions, blocks }
    }

    /// Whether no address can be told apart by time.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// The key of the function with this `index` in the table of `region`. It lies beyond the keys
    /// of addresses, and fits into an arc.
    pub(crate) fn key_of(index: usize, region: &Range<u64>) -> Option<u64> {
        let key = (region.end.checked_sub(region.start)?).checked_add(index as u64)?;
        (key < u32::MAX.into()).then_some(key)
    }

    /// The key, in the table of `region`, of the function that lay at `key` all through the
    /// milliseconds `time`. It is `None` if the address tells as much.
    pub fn key_at(&self, key: u64, region: &Range<u64>, time: Range<u64>) -> Option<u64> {
        let address = region
            .start
            .checked_add(key)
            .filter(|it| *it < region.end)?;
        let near = self.blocks.get(&(address >> BLOCK_BITS))?;
        let loaded = near.partition_point(|index| self.functions[*index].0 <= time.end);
        let mut found: Option<usize> = None;
        for &index in near[..loaded].iter().rev().take(LONGEST_SEARCH) {
            let (since, function) = &self.functions[index];
            if function.code.contains(&address) {
                let latest = *found.get_or_insert(index);
                (self.functions[latest].1.name == function.name).then_some(())?;
                if *since < time.start {
                    return Self::key_of(latest, region);
                }
            }
        }
        Self::key_of(found.filter(|_| loaded <= LONGEST_SEARCH)?, region)
    }
}
