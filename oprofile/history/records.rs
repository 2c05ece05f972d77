// SPDX-License-Identifier: GPL-2.0

//! The history's bounded store. Nothing here sleeps.

use super::{
    family::Family,
    probe_flags, //
};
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
    },
    task::Pid, //
};
use kext::{
    cpu::{
        self,
        PerCpu, //
    },
    mm::Mapping,
    task::Process, //
};
use sample_source::Queues;

const MAX_BYTES: usize = 32 << 20;
const CROWDED: usize = MAX_BYTES / 32;
/// A part costs as much as the copying of about so many mappings.
const NEEDLESS_PART: usize = 32;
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
pub(super) struct SpaceId(pub(super) usize);

pub(super) fn space_id(mm: &Mm) -> SpaceId {
    SpaceId(mm.as_raw().addr())
}

/// A thread's exit or exec.
#[derive(Clone)]
pub(super) struct Departure {
    pub(super) process: Process,
    pub(super) is_wanted: bool,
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

/// An address space as it was up to a cut.
#[derive(Clone)]
pub(super) enum Version {
    /// `None` if it could not be copied.
    Whole(Option<Arc<Space>>),
    /// A mapping that was about to change, and the number of such since the last whole.
    Part(Mapping, usize),
}

/// What the records say of an address space at one place.
pub(super) struct Past {
    /// `None` if memory is short.
    pub(super) replaced: Option<KVec<Mapping>>,
    /// The next whole version, if there is one.
    pub(super) whole: Option<Option<Arc<Space>>>,
    /// The position of the next change.
    pub(super) until: u64,
}

/// The ids of a thread and of its process.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Thread(pub(super) Pid, pub(super) Pid);

/// A copy that is still true.
struct Present {
    space: Arc<Space>,
    /// The last to have begun a fork since it was made.
    forker: Option<Thread>,
}

/// The memory of a record, without its space.
fn record_bytes() -> usize {
    BYTES_BESIDE_A_RECORD + nr_cpu_ids() as usize * size_of::<u64>()
}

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

    fn last_mut(&mut self, key: K) -> Option<&mut Record<T>> {
        self.0.get_mut(&key)?.last_mut()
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
    pub(super) family: Option<Family>,
    versions: Timelines<SpaceId, Version>,
    departures: Timelines<u32, Departure>,
    /// These save copying a space again. They last until the next sweep at most.
    present: RBTree<SpaceId, Present>,
    /// Of the records, and of all entries that `present` has had since the last sweep.
    count: usize,
    /// The cut of the last record that could not be kept. Before it, any answer might be wrong.
    blind_until: PerCpu<u64>,
    /// The cut of the record that is being made.
    now: PerCpu<u64>,
}

impl Records {
    pub(super) fn new(family: Option<Family>) -> Result<Self> {
        Ok(Self {
            family,
            versions: Timelines(RBTree::new()),
            departures: Timelines(RBTree::new()),
            present: RBTree::new(),
            count: 0,
            blind_until: PerCpu::new(GFP_KERNEL, |_| Ok(0))?,
            now: PerCpu::new(GFP_KERNEL, |_| Ok(0))?,
        })
    }

    /// Whether the reader wants the samples that this process is leaving now.
    pub(super) fn wants(&self, tgid: u32) -> bool {
        self.family.as_ref().is_none_or(|family| family.has(tgid))
    }

    fn bytes(&self) -> usize {
        self.count * record_bytes() + Space::total_bytes()
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.bytes() >= CROWDED
    }

    pub(super) fn blind_until(&self, cpu: CpuId) -> u64 {
        self.blind_until[cpu]
    }

    pub(super) fn present(&self, id: SpaceId) -> Option<Arc<Space>> {
        Some(self.present.get(&id)?.space.clone())
    }

    /// The caller holds the mmap lock, or the space's only thread has yet to run.
    pub(super) fn set_present(&mut self, id: SpaceId, space: Option<Arc<Space>>) {
        self.present.remove(&id);
        if let Some(space) = space.filter(|_| self.bytes() < MAX_BYTES / 2) {
            self.count += 1;
            let present = Present {
                space,
                forker: None,
            };
            // Without it, the space is just copied again.
            let _ = self
                .present
                .try_create_and_insert(id, present, probe_flags());
        }
    }

    pub(super) fn begin_fork(&mut self, id: SpaceId, thread: Thread) {
        if let Some(present) = self.present.get_mut(&id) {
            present.forker = Some(thread);
        }
    }

    /// The child's space is as the parent's, unless another thread has changed that meanwhile.
    pub(super) fn end_fork(&mut self, parent: SpaceId, thread: Thread, child: SpaceId) {
        let inherited = self
            .present
            .get(&parent)
            .filter(|present| present.forker == Some(thread));
        self.set_present(child, inherited.map(|present| present.space.clone()));
    }

    /// The space ends with this thread, unless another process has lent it by `vfork`.
    pub(super) fn abandon(&mut self, id: SpaceId, thread: Thread) {
        let forker = self.present.get(&id).and_then(|present| present.forker);
        if forker.is_none_or(|forker| forker.1 == thread.1) {
            self.present.remove(&id);
        }
    }

    pub(super) fn add_whole(
        &mut self,
        queues: &dyn Queues,
        id: SpaceId,
        space: Option<Arc<Space>>,
    ) {
        self.cut(queues);
        if let Some(Record { cut, value }) = self.versions.last_mut(id) {
            if matches!((value, &space), (Version::Whole(Some(old)), Some(new)) if old.same_as(new))
            {
                return cut.values_mut().copy_from_slice(self.now.values());
            }
        }
        self.add(Version::Whole(space), |this, record| {
            this.versions.push(id, record)
        });
    }

    /// Returns `false`, and does nothing, if `most` parts have come since the last whole.
    pub(super) fn add_part(
        &mut self,
        queues: &dyn Queues,
        id: SpaceId,
        mapping: Mapping,
        most: usize,
    ) -> bool {
        self.cut(queues);
        let mut parts = 0;
        if let Some(Record { cut, value }) = self.versions.last_mut(id) {
            // If the last record answers for these addresses, only samples after it need another.
            let has_no_samples = cut.values() == self.now.values();
            match value {
                Version::Whole(_) if has_no_samples => return true,
                Version::Whole(_) => {}
                Version::Part(last, _) if has_no_samples && last.range == mapping.range => {
                    return true
                }
                Version::Part(last, _) if *last == mapping => {
                    cut.values_mut().copy_from_slice(self.now.values());
                    return true;
                }
                // After a whole, the next ones before a sample would need no record at all.
                Version::Part(_, so_far) if has_no_samples => parts = *so_far + NEEDLESS_PART,
                Version::Part(_, so_far) => parts = *so_far,
            }
        }
        if parts < most {
            let part = Version::Part(mapping, parts + 1);
            self.add(part, |this, record| this.versions.push(id, record));
        }
        parts < most
    }

    pub(super) fn add_departure(&mut self, queues: &dyn Queues, tid: u32, departure: Departure) {
        self.cut(queues);
        self.add(departure, |this, record| this.departures.push(tid, record));
    }

    /// Keeps the samples that a thread has left after its exit from the next with its id.
    pub(super) fn end_afterlife(&mut self, queues: &dyn Queues, tid: u32) {
        let last = self
            .departures
            .0
            .get(&tid)
            .and_then(|timeline| timeline.last());
        if let Some(mut departure) = last.map(|record| record.value.clone()) {
            departure.left = departure.left.for_good();
            self.add_departure(queues, tid, departure);
        }
    }

    fn cut(&mut self, queues: &dyn Queues) {
        for (position, cpu) in self.now.values_mut().iter_mut().zip(cpu::ids()) {
            *position = queues.position(cpu);
        }
    }

    fn add<T>(&mut self, value: T, store: impl FnOnce(&mut Self, Record<T>) -> Result) {
        let stored = self.bytes() < MAX_BYTES
            && PerCpu::new(probe_flags(), |cpu| Ok(self.now[cpu]))
                .and_then(|cut| store(self, Record { cut, value }))
                .is_ok();
        if stored {
            self.count += 1;
        } else {
            self.blind_until
                .values_mut()
                .copy_from_slice(self.now.values());
        }
    }

    pub(super) fn past(&self, id: SpaceId, place: Place) -> Past {
        let later = self.versions.split(id, place).1;
        let mut past = Past {
            replaced: Some(KVec::new()),
            whole: None,
            until: later.first().map_or(u64::MAX, |next| next.cut[place.cpu]),
        };
        for record in later {
            match &record.value {
                Version::Part(part, _) => {
                    past.replaced
                        .take_if(|parts| parts.push(part.clone(), probe_flags()).is_err());
                }
                Version::Whole(space) => {
                    past.whole = Some(space.clone());
                    break;
                }
            }
        }
        past
    }

    pub(super) fn last_version(&self, id: SpaceId) -> Option<&Version> {
        Some(&self.versions.0.get(&id)?.last()?.value)
    }

    /// The thread's next departure, and its position.
    pub(super) fn departure_after(&self, tid: u32, place: Place) -> Option<(Departure, u64)> {
        self.departures.first_after(tid, place)
    }

    pub(super) fn departure_before(&self, tid: u32, place: Place) -> Option<Departure> {
        Some(self.departures.split(tid, place).0.last()?.value.clone())
    }

    pub(super) fn forget_before(&mut self, positions: &PerCpu<u64>) -> bool {
        self.present = RBTree::new();
        self.count =
            self.versions.forget_before(positions) + self.departures.forget_before(positions);
        self.count > 0
    }
}
