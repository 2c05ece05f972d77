// SPDX-License-Identifier: GPL-2.0

//! Records in the order of their cuts, for each address space or thread. Nothing here sleeps.

use super::{
    cuts::{
        Cut,
        NewCut,
        SamplePosition, //
    },
    os::{
        self,
        probe_flags,
        RBTree,
        Result, //
    }, //
};
use core::ops::Range;

/// The bytes of a record's node in its tree, and of the node of its key.
pub(super) const BYTES_OF_A_RECORD: usize = 384;

/// The limit up to which records are no longer needed.
#[derive(Clone, Copy)]
pub(super) struct Horizon<'a> {
    /// For each queue, the position up to which its samples have been drained.
    pub(super) positions: &'a [u64],
    /// The serial number of the last cut that is old enough.
    pub(super) serial: u64,
}

impl Horizon<'_> {
    /// Whether the cut with these positions and this serial number lies before the horizon.
    pub(super) fn has_passed(
        self,
        mut cut: impl Iterator<Item = (usize, u64)>,
        serial: u64,
    ) -> bool {
        let is_drained = |(queue, cut)| self.positions.get(queue).is_none_or(|it: &u64| cut <= *it);
        serial <= self.serial && cut.all(is_drained)
    }
}

pub(super) struct Record<T> {
    pub(super) cut: Cut,
    /// The number of cuts that had been made when this one was.
    pub(super) serial: u64,
    pub(super) value: T,
}

impl<T> Record<T> {
    pub(super) fn bytes(&self) -> usize {
        BYTES_OF_A_RECORD + self.cut.bytes()
    }

    /// Makes the record answer up to `now`, if it can. Returns whether it does.
    pub(super) fn move_to(&mut self, now: &mut NewCut) -> bool {
        let fits = |cut: &mut Cut| cut.covers(&self.cut) && cut.bytes() == self.cut.bytes();
        let cut = now.cut.take_if(fits);
        cut.map(|cut| (self.cut, self.serial) = (cut, now.serial))
            .is_some()
    }
}

/// For each key, records in the order of their cuts.
///
/// Each record is allocated by itself, because a long list could not grow in fragmented memory.
///
/// # Invariants
///
/// `records` has an entry for each number in a key's range, and no range is empty.
pub(super) struct Timelines<K, T> {
    numbers: RBTree<K, Range<u64>>,
    records: RBTree<(K, u64), Record<T>>,
}

impl<K: Ord + Copy, T> Timelines<K, T> {
    pub(super) fn new() -> Self {
        Self {
            numbers: RBTree::new(),
            records: RBTree::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    fn numbers_of(&self, key: K) -> Range<u64> {
        self.numbers.get(&key).cloned().unwrap_or(0..0)
    }

    pub(super) fn push(&mut self, key: K, record: Record<T>) -> Result {
        let number = self.numbers_of(key).end;
        (self.records).try_create_and_insert((key, number), record, probe_flags())?;
        if let Some(numbers) = self.numbers.get_mut(&key) {
            numbers.end += 1;
        } else if let Err(error) = self.numbers.try_create_and_insert(key, 0..1, probe_flags()) {
            self.records.remove(&(key, number));
            return Err(error);
        }
        Ok(())
    }

    pub(super) fn last_mut(&mut self, key: K) -> Option<&mut Record<T>> {
        let number = self.numbers_of(key).next_back()?;
        self.records.get_mut(&(key, number))
    }

    fn records(&self, key: K, numbers: Range<u64>) -> impl DoubleEndedIterator<Item = &Record<T>> {
        numbers.filter_map(move |number| self.records.get(&(key, number)))
    }

    /// All records of `key`, from the last back.
    pub(super) fn latest(&self, key: K) -> impl Iterator<Item = &Record<T>> {
        self.records(key, self.numbers_of(key)).rev()
    }

    /// The numbers of the records whose cuts lie before a sample, and of those after.
    ///
    /// Those from the serial number `end` on count as after it. They may be of the key's next
    /// owner, and then their cuts say nothing about this sample.
    fn split(&self, key: K, at: SamplePosition, end: u64) -> [Range<u64>; 2] {
        let all = self.numbers_of(key);
        let (mut low, mut high) = (all.start, all.end);
        while low < high {
            let middle = low + (high - low) / 2;
            let record = self.records.get(&(key, middle));
            match record.is_some_and(|it| it.serial < end && it.cut.on(at.queue) <= at.position) {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        [all.start..low, low..all.end]
    }

    pub(super) fn last_before(&self, key: K, at: SamplePosition) -> Option<&Record<T>> {
        let [before, _] = self.split(key, at, u64::MAX);
        self.records(key, before).next_back()
    }

    /// The records whose cuts lie after a sample, from the first on.
    pub(super) fn after(
        &self,
        key: K,
        at: SamplePosition,
        end: u64,
    ) -> impl Iterator<Item = &Record<T>> {
        let [_, after] = self.split(key, at, end);
        self.records(key, after)
    }

    /// Drops the records that lie before `horizon`. Returns the bytes of those that remain.
    pub(super) fn forget_before(&mut self, horizon: Horizon<'_>) -> usize {
        let is_obsolete =
            |record: &Record<T>| horizon.has_passed(record.cut.entries(), record.serial);
        os::retain(&mut self.numbers, |key, numbers| {
            while os::remove_if(&mut self.records, &(*key, numbers.start), is_obsolete) {
                numbers.start += 1;
            }
            !numbers.is_empty()
        });
        self.records.values().map(Record::bytes).sum()
    }
}
