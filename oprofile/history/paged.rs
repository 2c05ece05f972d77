// SPDX-License-Identifier: GPL-2.0

//! A list that never asks for more than one page at a time.

use super::os::{
    Flags,
    KVec,
    RBTree,
    Result,
    PAGE_SIZE, //
};

/// A list for contexts that cannot sleep. There, a [`KVec`] of many pages fails to grow once memory
/// is fragmented.
///
/// # Invariants
///
/// The pages are numbered from 1, after `first`, and all but the last are full.
pub(super) struct PagedList<T> {
    first: KVec<T>,
    pages: RBTree<usize, KVec<T>>,
    length: usize,
}

impl<T> Default for PagedList<T> {
    fn default() -> Self {
        Self {
            first: KVec::new(),
            pages: RBTree::new(),
            length: 0,
        }
    }
}

impl<T> PagedList<T> {
    /// A power of two, because the capacity of `first` doubles. The values fill a quarter of a
    /// page, because with the slab allocator's red zones a larger object takes two pages.
    const PER_PAGE: usize = 1 << (PAGE_SIZE / 4 / size_of::<T>()).ilog2();

    /// Appends `value`. After a failure the list is as it was.
    pub(super) fn push(&mut self, value: T, flags: Flags) -> Result {
        let number = self.length / Self::PER_PAGE;
        if number == 0 {
            self.first.push(value, flags)?;
        } else if let Some(page) = self.pages.get_mut(&number) {
            page.push(value, flags)?;
        } else {
            let mut page = KVec::with_capacity(Self::PER_PAGE, flags)?;
            page.push(value, flags)?;
            self.pages.try_create_and_insert(number, page, flags)?;
        }
        self.length += 1;
        Ok(())
    }

    /// The number of values.
    pub(super) fn len(&self) -> usize {
        self.length
    }

    /// Whether the list has no values.
    pub(super) fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The value that has come last.
    pub(super) fn last(&self) -> Option<&T> {
        let number = self.length.checked_sub(1)? / Self::PER_PAGE;
        self.pages.get(&number).unwrap_or(&self.first).last()
    }

    /// The memory that its values take.
    pub(super) fn bytes(&self) -> usize {
        self.length.max(self.first.capacity()) * size_of::<T>()
    }

    /// The values, in the order of their coming.
    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        Iterator::chain(self.first.iter(), self.pages.values().flatten())
    }

    /// The first value that fails `is_before`, given that those that pass it come first.
    #[inline]
    pub(super) fn first_from(&self, is_before: impl Fn(&T) -> bool) -> Option<&T> {
        let mut page = &self.first;
        let (mut low, mut high) = (1, self.length.div_ceil(Self::PER_PAGE));
        if low < high && page.last().is_some_and(&is_before) {
            while low < high {
                let middle = low + (high - low) / 2;
                match self.pages.get(&middle)?.last().is_some_and(&is_before) {
                    true => low = middle + 1,
                    false => high = middle,
                }
            }
            page = self.pages.get(&low)?;
        }
        page.get(page.partition_point(is_before))
    }
}
