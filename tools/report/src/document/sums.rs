// SPDX-License-Identifier: MIT OR Apache-2.0

//! Adding up the equal samples of a document.

use foldhash::{fast::RandomState, HashMap};
use indexmap::IndexMap;

/// All that makes two samples equal but their stack. Each number is an index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Owner {
    pub event: u32,
    pub process: u32,
    pub thread: Option<u32>,
    pub cpu: Option<u32>,
}

/// The samples of one owner and stack.
struct Sum {
    owner: u32,
    stack: u32,
    count: u64,
}

/// Samples, numbered in the order of their first coming.
#[derive(Default)]
pub(super) struct Sums {
    /// The numbers by their stacks. Samples come in runs of one owner, whose table then stays in
    /// the processor's cache.
    owners: IndexMap<Owner, HashMap<u32, u32>, RandomState>,
    sums: Vec<Sum>,
}

impl Sums {
    pub fn len(&self) -> usize {
        self.sums.len()
    }

    /// The number by which [`Sums::add`] knows an owner.
    pub fn index_of(&mut self, owner: Owner) -> u32 {
        let entry = self.owners.entry(owner);
        let index = entry.index();
        entry.or_default();
        index as u32
    }

    /// Returns the sample's number.
    #[inline]
    pub fn add(&mut self, owner: u32, stack: u32, count: u64) -> usize {
        let index = *self.owners[owner as usize].entry(stack).or_insert_with(|| {
            self.sums.push(Sum {
                owner,
                stack,
                count: 0,
            });
            self.sums.len() as u32 - 1
        });
        let sum = &mut self.sums[index as usize].count;
        *sum = sum.saturating_add(count);
        index as usize
    }

    /// Each owner, stack and count, by the sample's number.
    pub fn into_samples(self) -> impl Iterator<Item = (Owner, u32, u64)> {
        let owners = Vec::from_iter(self.owners.into_keys());
        (self.sums.into_iter()).map(move |sum| (owners[sum.owner as usize], sum.stack, sum.count))
    }

    /// Adds up the samples that differ only in their CPU. Returns the new number of each.
    pub fn merge_cpus(&mut self) -> Vec<usize> {
        let apart = std::mem::take(self).into_samples();
        let add = |(owner, stack, count)| {
            let owner = self.index_of(Owner { cpu: None, ..owner });
            self.add(owner, stack, count)
        };
        apart.map(add).collect()
    }
}
