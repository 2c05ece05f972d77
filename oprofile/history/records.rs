// SPDX-License-Identifier: GPL-2.0

//! The history's bounded store. Nothing here sleeps.

use super::{
    followed::FollowedSet,
    holes::Holes,
    os::{
        self,
        probe_flags,
        Arc,
        KVVec,
        Mapping,
        Mm,
        MmRef,
        Name,
        Names,
        Process,
        Queues,
        RBTree,
        Result,
        GFP_KERNEL, //
    },
    paged::PagedList,
    snapshot::Snapshot,
    timelines::{
        Cut,
        Horizon,
        Record,
        SamplePosition,
        Timelines, //
    }, //
};

const MAX_BYTES: usize = 32 << 20;
const CROWDED: usize = MAX_BYTES / 32;
const URGENT: usize = MAX_BYTES / 4;
/// The weight of a part that no sample needs. A part costs as much as the copying of about so many
/// mappings.
const NEEDLESS_PART: usize = 32;
/// The bytes of a record's node in its tree, and of the node of its key.
const BYTES_BESIDE_A_CUT: usize = 320;

/// How much room the records take.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fill {
    Low,
    /// It is time to drain every queue and forget.
    Crowded,
    /// The next sweep cannot wait.
    Urgent,
}

/// Names an address space. A later one may get the same id, and then continues its timeline.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SpaceId(pub(super) usize);

pub(super) fn space_id(mm: &Mm) -> SpaceId {
    SpaceId(os::address_of(mm))
}

/// A thread, as it is at one moment.
pub(crate) struct Thread {
    pub(crate) tid: u32,
    pub(crate) process: Process,
    pub(crate) names: Names,
}

/// A thread's exit or exec.
#[derive(Clone)]
pub(super) struct Departure {
    pub(super) process: Process,
    pub(super) names: Names,
    /// The serial number of the cut at which the thread had those names.
    pub(super) serial: u64,
    pub(super) is_wanted: bool,
    pub(super) left: LeftSpace,
}

/// The address space that a thread has left.
#[derive(Clone)]
pub(super) enum LeftSpace {
    /// A kernel thread has no address space.
    Nothing,
    /// Other threads go on using the space.
    InUse(MmRef),
    /// The space ended with this snapshot, and its timeline reaches to the departure.
    Abandoned(SpaceId, Option<Arc<Snapshot>>),
    /// The space had ended with this snapshot before, and its id may be another's by now.
    Gone(Option<Arc<Snapshot>>),
}

impl LeftSpace {
    /// The space whose versions answer for the samples before the departure.
    pub(super) fn space_id(&self) -> Option<SpaceId> {
        match self {
            Self::InUse(mm) => Some(space_id(mm)),
            Self::Abandoned(id, _) => Some(*id),
            Self::Nothing | Self::Gone(_) => None,
        }
    }

    /// What holds for the samples after the departure.
    pub(super) fn after_exit(self) -> Self {
        match self {
            Self::Abandoned(_, space) => Self::Gone(space),
            other => other,
        }
    }
}

/// An address space as it was up to a cut.
#[derive(Clone)]
enum Version {
    /// A snapshot of all its code, or `None` if there was no memory for one.
    Whole(Option<Arc<Snapshot>>),
    /// A mapping that was about to change, and the number of such since the last whole.
    Part(Mapping, usize),
}

/// The versions of an address space that lie after one sample.
pub(super) struct LaterVersions {
    /// The mappings that were replaced before the next whole version, or `None` if memory is short.
    pub(super) replaced: Option<PagedList<Mapping>>,
    /// The next whole version, if there is one.
    pub(super) whole: Option<Option<Arc<Snapshot>>>,
    /// The position of the next change.
    pub(super) until: u64,
}

/// The ids of a thread and of its process.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ThreadIds {
    pub(crate) tid: u32,
    pub(crate) tgid: u32,
}

/// A snapshot that is still true.
struct CachedSnapshot {
    space: Arc<Snapshot>,
    /// The last thread to have begun a fork since the snapshot was made.
    forker: Option<ThreadIds>,
}

/// All that the history's spinlock protects.
pub(super) struct Records {
    pub(super) followed: Option<FollowedSet>,
    versions: Timelines<SpaceId, Version>,
    departures: Timelines<u32, Departure>,
    renames: Timelines<u32, Name>,
    /// The snapshots that are still true, which save copying a space again. They last until the
    /// next sweep at most.
    cached: RBTree<SpaceId, CachedSnapshot>,
    /// The number of records, and of all entries that `cached` has had since the last sweep.
    count: usize,
    /// The thread ids and address spaces that lack a record.
    holes: Holes,
    /// The thread ids that were given out again while they lacked one. These are kept apart,
    /// because births would otherwise keep a hole open for ever.
    reused_ids: Holes,
    /// The cut of the record that is being made.
    now: KVVec<u64>,
    /// One more than the id of the last CPU that has been online.
    cpus: usize,
    /// The number of cuts that have been made.
    pub(super) serial: u64,
    serial_at_last_sweep: u64,
}

impl Records {
    pub(super) fn new(followed: Option<FollowedSet>) -> Result<Self> {
        Ok(Self {
            followed,
            versions: Timelines::new(),
            departures: Timelines::new(),
            renames: Timelines::new(),
            cached: RBTree::new(),
            count: 0,
            holes: Holes::new()?,
            reused_ids: Holes::new()?,
            now: KVVec::from_elem(0, os::cpu_ids(), GFP_KERNEL)?,
            cpus: 0,
            serial: 0,
            serial_at_last_sweep: 0,
        })
    }

    pub(super) fn add_cpu(&mut self, cpu: usize) {
        self.cpus = self.cpus.max(cpu + 1).min(self.now.len());
    }

    /// Whether the reader wants the samples that this process is leaving now.
    pub(super) fn wants(&self, tgid: u32) -> bool {
        self.followed
            .as_ref()
            .is_none_or(|followed| followed.has(tgid))
    }

    fn bytes(&self) -> usize {
        self.count * (BYTES_BESIDE_A_CUT + self.cpus * size_of::<u64>()) + Snapshot::total_bytes()
    }

    pub(super) fn fill(&self) -> Fill {
        match self.bytes() {
            ..CROWDED => Fill::Low,
            CROWDED..URGENT => Fill::Crowded,
            URGENT.. => Fill::Urgent,
        }
    }

    pub(super) fn cached(&self, id: SpaceId) -> Option<Arc<Snapshot>> {
        Some(self.cached.get(&id)?.space.clone())
    }

    /// The caller holds the mmap lock, or the space's only thread has yet to run.
    pub(super) fn set_cached(&mut self, id: SpaceId, space: Option<Arc<Snapshot>>) {
        self.cached.remove(&id);
        if let Some(space) = space.filter(|_| self.bytes() < MAX_BYTES / 2) {
            self.count += 1;
            let cached = CachedSnapshot {
                space,
                forker: None,
            };
            // If this fails, the space is just copied again.
            let _ = self.cached.try_create_and_insert(id, cached, probe_flags());
        }
    }

    pub(super) fn begin_fork(&mut self, id: SpaceId, thread: ThreadIds) {
        if let Some(cached) = self.cached.get_mut(&id) {
            cached.forker = Some(thread);
        }
    }

    /// The child's space is as the parent's, unless another thread has changed that meanwhile.
    pub(super) fn end_fork(&mut self, parent: SpaceId, thread: ThreadIds, child: SpaceId) {
        let inherited = self
            .cached
            .get(&parent)
            .filter(|cached| cached.forker == Some(thread));
        self.set_cached(child, inherited.map(|cached| cached.space.clone()));
    }

    pub(super) fn add_whole(&mut self, queues: &Queues, id: SpaceId, space: Option<Arc<Snapshot>>) {
        self.cut(queues);
        self.store_whole(id, space);
    }

    /// Stores a whole version at the cut that has just been taken.
    fn store_whole(&mut self, id: SpaceId, space: Option<Arc<Snapshot>>) {
        if let Some(last) = self.versions.last_mut(id) {
            let is_same = match (&last.value, &space) {
                (Version::Whole(Some(old)), Some(new)) => old.same_as(new),
                _ => false,
            };
            if is_same && last.cut.move_to(&self.now[..self.cpus]) {
                last.serial = self.serial;
                return;
            }
        }
        self.add_version(id, Version::Whole(space));
    }

    /// Returns `false`, and does nothing, if `most` parts have come since the last whole.
    pub(super) fn add_part(
        &mut self,
        queues: &Queues,
        id: SpaceId,
        mapping: Mapping,
        most: usize,
    ) -> bool {
        self.cut(queues);
        let (mut parts, now) = (0, &self.now[..self.cpus]);
        if let Some(Record { cut, value, .. }) = self.versions.last_mut(id) {
            // If the last record answers for these addresses, only samples after it need another.
            let has_no_samples = cut.is_at(now);
            match value {
                Version::Whole(_) if has_no_samples => return true,
                Version::Whole(_) => {}
                Version::Part(last, _) if has_no_samples && last.range == mapping.range => {
                    return true
                }
                Version::Part(last, _) if *last == mapping && cut.move_to(now) => return true,
                // After a whole version, further changes before the next sample would need no
                // record at all.
                Version::Part(_, so_far) if has_no_samples => parts = *so_far + NEEDLESS_PART,
                Version::Part(_, so_far) => parts = *so_far,
            }
        }
        if parts < most {
            self.add_version(id, Version::Part(mapping, parts + 1));
        }
        parts < most
    }

    fn add_version(&mut self, id: SpaceId, version: Version) {
        self.add(id.0, version, |this, record| this.versions.push(id, record));
    }

    pub(super) fn add_rename(&mut self, queues: &Queues, tid: u32, old: Name) {
        self.cut(queues);
        // A name that no CPU has taken a sample under needs no record.
        let last = self.renames.latest(tid).next();
        if !last.is_some_and(|last| last.cut.is_at(&self.now[..self.cpus])) {
            self.add(tid as usize, old, |this, record| {
                this.renames.push(tid, record)
            });
        }
    }

    pub(super) fn add_departure(&mut self, queues: &Queues, thread: &Thread, left: LeftSpace) {
        self.cut(queues);
        self.store_departure(thread.tid, self.departure(thread, left));
    }

    /// Records the end of the address space `id`, and the departure of its last thread.
    ///
    /// Both records share one cut. A sample between two cuts would be taken for one of the next
    /// address space with this id.
    pub(super) fn add_last_departure(
        &mut self,
        queues: &Queues,
        thread: &Thread,
        id: SpaceId,
        space: Option<Arc<Snapshot>>,
    ) {
        self.cut(queues);
        self.store_whole(id, space.clone());
        self.store_departure(
            thread.tid,
            self.departure(thread, LeftSpace::Abandoned(id, space)),
        );
        // The cached snapshot stays if another process has only lent the space, by `vfork`.
        let forker = self.cached.get(&id).and_then(|cached| cached.forker);
        if forker.is_none_or(|forker| forker.tgid == thread.process.tgid) {
            self.cached.remove(&id);
        }
    }

    fn departure(&self, thread: &Thread, left: LeftSpace) -> Departure {
        Departure {
            process: thread.process,
            names: thread.names.clone(),
            serial: self.serial,
            is_wanted: self.wants(thread.process.tgid),
            left,
        }
    }

    /// Stores a departure at the cut that has just been taken.
    fn store_departure(&mut self, tid: u32, departure: Departure) {
        self.add(tid as usize, departure, |this, record| {
            this.departures.push(tid, record)
        });
    }

    /// Keeps the samples that a thread has left after its exit from the next with its id.
    pub(super) fn end_post_exit(&mut self, queues: &Queues, tid: u32) {
        if self.holes.contains(tid as usize) {
            // The departure that would have to be repeated may be the missing one.
            self.cut(queues);
            return self.reused_ids.add(tid as usize, &self.now, self.serial);
        }
        let last = self.departures.latest(tid).next();
        if let Some(mut departure) = last.map(|record| record.value.clone()) {
            departure.left = departure.left.after_exit();
            self.cut(queues);
            self.store_departure(tid, departure);
        }
    }

    fn cut(&mut self, queues: &Queues) {
        self.serial += 1;
        os::read_positions(queues, &mut self.now[..self.cpus]);
    }

    /// `key` is the thread's or the space's id, which gets a hole if the record cannot be kept.
    fn add<T>(&mut self, key: usize, value: T, store: impl FnOnce(&mut Self, Record<T>) -> Result) {
        let serial = self.serial;
        let stored = self.bytes() < MAX_BYTES
            && Cut::new(&self.now[..self.cpus])
                .and_then(|cut| store(self, Record { cut, serial, value }))
                .is_ok();
        if stored {
            self.count += 1;
        } else {
            self.holes.add(key, &self.now, self.serial);
        }
    }

    pub(super) fn later_versions(&self, id: SpaceId, at: SamplePosition) -> LaterVersions {
        let mut later_versions = LaterVersions {
            replaced: Some(PagedList::default()),
            whole: None,
            until: u64::MAX,
        };
        for record in self.versions.after(id, at) {
            later_versions.until = later_versions.until.min(record.cut.on(at.cpu));
            match &record.value {
                Version::Part(part, _) => {
                    later_versions
                        .replaced
                        .take_if(|parts| parts.push(part.clone(), probe_flags()).is_err());
                }
                Version::Whole(space) => {
                    later_versions.whole = Some(space.clone());
                    break;
                }
            }
        }
        later_versions
    }

    /// The snapshot with which the address space `id` has ended. The caller keeps `id` from reuse.
    pub(super) fn final_snapshot(&self, id: SpaceId) -> Option<Arc<Snapshot>> {
        match &self.versions.latest(id).next()?.value {
            // If its own end is missing, this may be the end of an earlier space with that id.
            Version::Whole(space) if !self.holes.contains(id.0) => space.clone(),
            _ => None,
        }
    }

    /// A whole version of the space whose cut has been made after that with this `serial`.
    pub(super) fn whole_since(&self, id: SpaceId, serial: u64) -> Option<Arc<Snapshot>> {
        let mut recent = (self.versions.latest(id)).take_while(|record| record.serial > serial);
        recent.find_map(|record| match &record.value {
            Version::Whole(space) => space.clone(),
            Version::Part(..) => None,
        })
    }

    /// The thread's next departure, and its position.
    pub(super) fn departure_after(&self, tid: u32, at: SamplePosition) -> Option<(Departure, u64)> {
        let record = self.departures.after(tid, at).next()?;
        Some((record.value.clone(), record.cut.on(at.cpu)))
    }

    /// The name that the thread has had at a sample, and the position of its next rename, if that
    /// came before the cut with this `serial`.
    pub(super) fn name_at(&self, tid: u32, at: SamplePosition, serial: u64) -> Option<(Name, u64)> {
        let record = self.renames.after(tid, at).next()?;
        (record.serial < serial).then(|| (record.value, record.cut.on(at.cpu)))
    }

    pub(super) fn departure_before(&self, tid: u32, at: SamplePosition) -> Option<Departure> {
        Some(self.departures.last_before(tid, at)?.value.clone())
    }

    /// The position on `cpu` before which it is not known who had the id `tid`.
    pub(super) fn thread_hole_end(&self, tid: u32, cpu: usize) -> u64 {
        let key = tid as usize;
        self.holes
            .until(key, cpu)
            .max(self.reused_ids.until(key, cpu))
    }

    /// The position on `cpu` before which it is not known what was mapped in the space `id`.
    pub(super) fn space_hole_end(&self, id: SpaceId, cpu: usize) -> u64 {
        self.holes.until(id.0, cpu)
    }

    /// Whether a departure of the thread id `tid` may be missing, at any position.
    pub(super) fn may_lack_departure(&self, tid: u32) -> bool {
        self.holes.contains(tid as usize)
    }

    /// Whether there is no record and no hole.
    pub(super) fn is_empty(&self) -> bool {
        self.versions.is_empty()
            && self.departures.is_empty()
            && self.renames.is_empty()
            && self.holes.is_empty()
            && self.reused_ids.is_empty()
    }

    /// Drops the cached snapshots, and what was there at the last call and lies before `drained`.
    pub(super) fn forget_old(&mut self, drained: &[u64]) {
        let horizon = Horizon {
            positions: drained,
            serial: core::mem::replace(&mut self.serial_at_last_sweep, self.serial),
        };
        self.cached = RBTree::new();
        self.count = self.versions.forget_before(horizon)
            + self.departures.forget_before(horizon)
            + self.renames.forget_before(horizon);
        self.holes.forget_before(horizon);
        self.reused_ids.forget_before(horizon);
    }
}
