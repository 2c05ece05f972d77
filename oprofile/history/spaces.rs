// SPDX-License-Identifier: GPL-2.0

//! One shard of the records of address spaces. Nothing here sleeps.

use super::{
    budget::Budget,
    cuts::{
        Concerned,
        NewCut,
        SamplePosition, //
    },
    os::{
        self,
        probe_flags,
        Arc,
        Mapping,
        Mm,
        RBTree, //
    },
    paged::PagedList,
    snapshot::Snapshot,
    timelines::{
        Horizon,
        Timelines, //
    }, //
};

/// The weight of a part that no sample needs. A part costs as much as the copying of about so many
/// mappings.
const NEEDLESS_PART: usize = 32;

/// Names an address space. A later one may get the same id, and then continues its timeline.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SpaceId(pub(super) usize);

pub(super) fn space_id(mm: &Mm) -> SpaceId {
    SpaceId(os::address_of(mm))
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

/// A snapshot that is still true.
struct CachedSnapshot {
    space: Arc<Snapshot>,
    /// The last thread to have begun a fork since the snapshot was made.
    forker: Option<u32>,
}

pub(super) struct Spaces {
    versions: Timelines<SpaceId, Version>,
    /// The snapshots that are still true, which save copying a space again. They last until the
    /// next sweep at most.
    cached: RBTree<SpaceId, CachedSnapshot>,
    /// The bytes of the records, and of all entries that `cached` has had since the last sweep.
    bytes: usize,
    /// No two shards' locks share a cache line.
    _padding: [u64; 27],
}

impl Spaces {
    pub(super) fn new() -> Self {
        Self {
            versions: Timelines::new(),
            cached: RBTree::new(),
            bytes: 0,
            _padding: [0; 27],
        }
    }

    pub(super) fn cached(&self, id: SpaceId) -> Option<Arc<Snapshot>> {
        Some(self.cached.get(&id)?.space.clone())
    }

    /// The caller holds the mmap lock, or the space's only thread has yet to run.
    pub(super) fn set_cached(&mut self, all: &Budget, id: SpaceId, space: Option<Arc<Snapshot>>) {
        self.cached.remove(&id);
        if let Some(space) = space.filter(|_| all.take_spare_room(&mut self.bytes)) {
            let cached = CachedSnapshot {
                space,
                forker: None,
            };
            // If this fails, the space is just copied again.
            let _ = self.cached.try_create_and_insert(id, cached, probe_flags());
        }
    }

    /// Returns whether the space has a cached snapshot.
    pub(super) fn begin_fork(&mut self, id: SpaceId, tid: u32) -> bool {
        let cached = self.cached.get_mut(&id);
        cached.map(|cached| cached.forker = Some(tid)).is_some()
    }

    /// The space of the child that `tid` has made, unless another thread has changed it meanwhile.
    pub(super) fn inherited(&self, parent: SpaceId, tid: u32) -> Option<Arc<Snapshot>> {
        let cached = self.cached.get(&parent)?;
        (cached.forker == Some(tid)).then(|| cached.space.clone())
    }

    /// Stores a whole version at a cut that has been made under this shard's lock.
    pub(super) fn add_whole(
        &mut self,
        all: &Budget,
        id: SpaceId,
        mut now: NewCut,
        space: Option<Arc<Snapshot>>,
    ) {
        if let Some(last) = self.versions.last_mut(id) {
            let is_same = match (&last.value, &space) {
                (Version::Whole(Some(old)), Some(new)) => old.same_as(new),
                _ => false,
            };
            if is_same && last.move_to(&mut now) {
                return;
            }
        }
        self.add(all, id, now, Version::Whole(space));
    }

    /// Returns `false`, and does nothing, if `most` parts have come since the last whole.
    pub(super) fn add_part(
        &mut self,
        all: &Budget,
        (id, tid): (SpaceId, u32),
        mapping: Mapping,
        most: usize,
    ) -> bool {
        let (mut parts, mut now) = (0, all.cut(Concerned::SpaceOf(tid)));
        if let Some(last) = self.versions.last_mut(id) {
            // If the last record answers for these addresses, only samples after it need another.
            let has_no_samples = now.cut.as_ref().is_some_and(|cut| cut.is_at(&last.cut));
            let is_same = match &last.value {
                Version::Whole(_) if has_no_samples => return true,
                Version::Whole(_) => false,
                Version::Part(part, _) if has_no_samples && part.range == mapping.range => {
                    return true
                }
                Version::Part(part, so_far) => {
                    // After a whole version, further changes before the next sample would need no
                    // record at all.
                    parts = *so_far + if has_no_samples { NEEDLESS_PART } else { 0 };
                    *part == mapping
                }
            };
            if is_same && last.move_to(&mut now) {
                return true;
            }
        }
        if parts < most {
            self.add(all, id, now, Version::Part(mapping, parts + 1));
        }
        parts < most
    }

    fn add(&mut self, all: &Budget, id: SpaceId, now: NewCut, version: Version) {
        let store = |record| self.versions.push(id, record);
        all.add((id.0, &mut self.bytes), now, version, store);
    }

    /// The versions after a sample of the space that has ended at the cut with the serial number
    /// `end`, or that has the id now.
    pub(super) fn later_versions(
        &self,
        id: SpaceId,
        at: SamplePosition,
        end: u64,
    ) -> LaterVersions {
        let mut later_versions = LaterVersions {
            replaced: Some(PagedList::default()),
            whole: None,
            until: u64::MAX,
        };
        for record in self.versions.after(id, at, end) {
            if record.serial < end {
                later_versions.until = later_versions.until.min(record.cut.on(at.queue));
            }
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
    pub(super) fn final_snapshot(&self, all: &Budget, id: SpaceId) -> Option<Arc<Snapshot>> {
        match &self.versions.latest(id).next()?.value {
            // If its own end is missing, this may be the end of an earlier space with that id.
            Version::Whole(space) if !all.may_lack(id.0) => space.clone(),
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

    pub(super) fn is_empty(&self) -> bool {
        self.versions.is_empty()
    }

    /// Drops the cached snapshots, and the records before `horizon`.
    pub(super) fn forget_before(&mut self, all: &Budget, horizon: Horizon<'_>) {
        self.cached = RBTree::new();
        all.set_bytes(&mut self.bytes, self.versions.forget_before(horizon));
    }
}
