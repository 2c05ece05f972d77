// SPDX-License-Identifier: GPL-2.0

//! The history's bounded store. Nothing here sleeps.

use super::probe_flags;
use crate::space::Space;
use kernel::{
    cpu::CpuId,
    mm::Mm,
    prelude::*,
    rbtree::RBTree,
    sync::{
        aref::ARef,
        Arc, //
    }, //
};
use kext::cpu::{
    self,
    PerCpu, //
};
use sample_source::Queues;

const CROWDED: usize = 1024;
const MAX_RECORDS: usize = 16384;

/// Where a sample lies.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) cpu: CpuId,
    pub(super) position: u64,
}

/// Names an address space. A later one may get the same id, and then continues its timeline.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SpaceId(usize);

pub(super) fn space_id(mm: &Mm) -> SpaceId {
    SpaceId(mm.as_raw().addr())
}

/// A thread's exit or exec.
#[derive(Clone)]
pub(super) struct Departure {
    pub(super) tgid: u32,
    pub(super) left: Left,
}

/// The address space that a thread has left.
#[derive(Clone)]
pub(super) enum Left {
    /// A kernel thread has none.
    Nothing,
    /// Other threads go on using it.
    InUse(ARef<Mm>),
    /// It ended like this, and its timeline reaches to the departure.
    Abandoned(SpaceId, Option<Arc<Space>>),
}

/// An address space as it was up to a cut; `None` if it could not be copied.
type Version = Option<Arc<Space>>;

struct Record<T> {
    cut: PerCpu<u64>,
    value: T,
}

/// For each key, records in the order of their cuts.
struct Timelines<K, T>(RBTree<K, KVec<Record<T>>>);

impl<K: Ord + Copy, T: Clone> Timelines<K, T> {
    fn push(&mut self, key: K, record: Record<T>) -> Result {
        if self.0.get(&key).is_none() {
            self.0
                .try_create_and_insert(key, KVec::new(), probe_flags())?;
        }
        Ok(self
            .0
            .get_mut(&key)
            .ok_or(ENOMEM)?
            .push(record, probe_flags())?)
    }

    /// The records whose cuts lie before `place`, and those after.
    fn split(&self, key: K, place: Place) -> (&[Record<T>], &[Record<T>]) {
        let timeline = self.0.get(&key).map_or(&[][..], |timeline| timeline);
        timeline
            .split_at(timeline.partition_point(|record| record.cut[place.cpu] <= place.position))
    }

    fn first_after(&self, key: K, place: Place) -> Option<(T, u64)> {
        let record = self.split(key, place).1.first()?;
        Some((record.value.clone(), record.cut[place.cpu]))
    }

    /// Returns the number of records that remain.
    fn forget_before(&mut self, positions: &PerCpu<u64>) -> usize {
        let mut remaining = 0;
        let mut next = self.0.cursor_front_mut();
        while let Some(mut cursor) = next {
            let timeline = cursor.current_mut().1;
            timeline.retain(|record| cpu::ids().any(|cpu| record.cut[cpu] > positions[cpu]));
            remaining += timeline.len();
            next = if timeline.is_empty() {
                cursor.remove_current().0
            } else {
                cursor.move_next()
            };
        }
        remaining
    }
}

pub(super) struct Records {
    versions: Timelines<SpaceId, Version>,
    departures: Timelines<u32, Departure>,
    count: usize,
    /// The cut of the last record that could not be kept. Before it, any answer might be wrong.
    blind_until: PerCpu<u64>,
}

impl Records {
    pub(super) fn new() -> Result<Self> {
        Ok(Self {
            versions: Timelines(RBTree::new()),
            departures: Timelines(RBTree::new()),
            count: 0,
            blind_until: PerCpu::new(GFP_KERNEL, |_| Ok(0))?,
        })
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.count >= CROWDED
    }

    pub(super) fn blind_until(&self, cpu: CpuId) -> u64 {
        self.blind_until[cpu]
    }

    pub(super) fn add_version(&mut self, queues: &dyn Queues, mm: &Mm, version: Version) {
        let id = space_id(mm);
        if let Some(last) = self
            .versions
            .0
            .get_mut(&id)
            .and_then(|timeline| timeline.last_mut())
        {
            // Most changes leave the code alone.
            if matches!((&last.value, &version), (Some(old), Some(new)) if old.same_as(new)) {
                return advance(&mut last.cut, queues);
            }
        }
        self.add(queues, version, |this, record| {
            this.versions.push(id, record)
        });
    }

    pub(super) fn add_departure(&mut self, queues: &dyn Queues, tid: u32, departure: Departure) {
        self.add(queues, departure, |this, record| {
            this.departures.push(tid, record)
        });
    }

    fn add<T>(
        &mut self,
        queues: &dyn Queues,
        value: T,
        store: impl FnOnce(&mut Self, Record<T>) -> Result,
    ) {
        let stored = self.count < MAX_RECORDS
            && PerCpu::new(probe_flags(), |cpu| Ok(queues.position(cpu)))
                .and_then(|cut| store(self, Record { cut, value }))
                .is_ok();
        if stored {
            self.count += 1;
        } else {
            advance(&mut self.blind_until, queues);
        }
    }

    /// The address space at `place`, and the position at which it changed.
    pub(super) fn version_after(&self, id: SpaceId, place: Place) -> Option<(Version, u64)> {
        self.versions.first_after(id, place)
    }

    pub(super) fn last_version(&self, id: SpaceId) -> Option<(Version, u64)> {
        Some((self.versions.0.get(&id)?.last()?.value.clone(), u64::MAX))
    }

    /// The thread's next departure, and its position.
    pub(super) fn departure_after(&self, tid: u32, place: Place) -> Option<(Departure, u64)> {
        self.departures.first_after(tid, place)
    }

    pub(super) fn departure_before(&self, tid: u32, place: Place) -> Option<Departure> {
        Some(self.departures.split(tid, place).0.last()?.value.clone())
    }

    pub(super) fn forget_before(&mut self, positions: &PerCpu<u64>) {
        self.count =
            self.versions.forget_before(positions) + self.departures.forget_before(positions);
    }
}

fn advance(cut: &mut PerCpu<u64>, queues: &dyn Queues) {
    for (position, cpu) in cut.values_mut().iter_mut().zip(cpu::ids()) {
        *position = queues.position(cpu);
    }
}
