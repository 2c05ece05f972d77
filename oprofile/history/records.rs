// SPDX-License-Identifier: GPL-2.0

//! The history's bounded store. Nothing here sleeps.

use super::probe_flags;
use crate::space::Space;
use kernel::{
    cpu::{
        nr_cpu_ids,
        CpuId, //
    },
    mm::Mm,
    prelude::*,
    rbtree::RBTree,
    sync::{
        aref::ARef,
        Arc, //
    }, //
};
use kext::{
    cpu::{
        self,
        PerCpu, //
    },
    task::Process, //
};
use sample_source::Queues;

const MAX_BYTES: usize = 32 << 20;
const CROWDED: usize = MAX_BYTES / 32;
/// A tree's node, and the least that a timeline allocates.
const BYTES_BESIDE_A_RECORD: usize = 256;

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
    pub(super) process: Process,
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
    /// It had ended like this before, and its id may be another's by now.
    Gone(Option<Arc<Space>>),
}

impl Left {
    /// What holds for the samples after the departure.
    pub(super) fn for_good(self) -> Self {
        match self {
            Self::Abandoned(_, space) => Self::Gone(space),
            other => other,
        }
    }
}

/// An address space as it was up to a cut; `None` if it could not be copied.
type Version = Option<Arc<Space>>;

/// What a record can hold.
trait Value: Clone {
    fn space(&self) -> Option<&Space>;

    /// The memory of such a record. A space that two share is counted twice.
    fn bytes(&self) -> usize {
        let cut = nr_cpu_ids() as usize * size_of::<u64>();
        BYTES_BESIDE_A_RECORD + cut + self.space().map_or(0, Space::bytes)
    }
}

impl Value for Version {
    fn space(&self) -> Option<&Space> {
        self.as_deref()
    }
}

impl Value for Departure {
    fn space(&self) -> Option<&Space> {
        match &self.left {
            Left::Nothing | Left::InUse(_) => None,
            Left::Abandoned(_, space) | Left::Gone(space) => space.as_deref(),
        }
    }
}

struct Record<T> {
    cut: PerCpu<u64>,
    value: T,
}

/// For each key, records in the order of their cuts.
struct Timelines<K, T>(RBTree<K, KVec<Record<T>>>);

impl<K: Ord + Copy, T: Value> Timelines<K, T> {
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

    /// Returns the bytes that remain.
    fn forget_before(&mut self, positions: &PerCpu<u64>) -> usize {
        let mut remaining = 0;
        let mut next = self.0.cursor_front_mut();
        while let Some(mut cursor) = next {
            let timeline = cursor.current_mut().1;
            timeline.retain(|record| cpu::ids().any(|cpu| record.cut[cpu] > positions[cpu]));
            remaining += timeline
                .iter()
                .map(|record| record.value.bytes())
                .sum::<usize>();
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
    bytes: usize,
    /// The cut of the last record that could not be kept. Before it, any answer might be wrong.
    blind_until: PerCpu<u64>,
}

impl Records {
    pub(super) fn new() -> Result<Self> {
        Ok(Self {
            versions: Timelines(RBTree::new()),
            departures: Timelines(RBTree::new()),
            bytes: 0,
            blind_until: PerCpu::new(GFP_KERNEL, |_| Ok(0))?,
        })
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.bytes >= CROWDED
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

    /// Keeps the samples that a thread has left after its exit from the next with its id.
    pub(super) fn end_afterlife(&mut self, queues: &dyn Queues, tid: u32) {
        let last = self
            .departures
            .0
            .get(&tid)
            .and_then(|timeline| timeline.last());
        if let Some(Departure { process, left }) = last.map(|record| record.value.clone()) {
            let left = left.for_good();
            self.add_departure(queues, tid, Departure { process, left });
        }
    }

    fn add<T: Value>(
        &mut self,
        queues: &dyn Queues,
        value: T,
        store: impl FnOnce(&mut Self, Record<T>) -> Result,
    ) {
        let bytes = self.bytes + value.bytes();
        let stored = bytes <= MAX_BYTES
            && PerCpu::new(probe_flags(), |cpu| Ok(queues.position(cpu)))
                .and_then(|cut| store(self, Record { cut, value }))
                .is_ok();
        if stored {
            self.bytes = bytes;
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
        self.bytes =
            self.versions.forget_before(positions) + self.departures.forget_before(positions);
    }
}

fn advance(cut: &mut PerCpu<u64>, queues: &dyn Queues) {
    for (position, cpu) in cut.values_mut().iter_mut().zip(cpu::ids()) {
        *position = queues.position(cpu);
    }
}
