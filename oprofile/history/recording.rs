// SPDX-License-Identifier: GPL-2.0

//! Recording what is about to change.

use super::{
    data_ranges::DataRanges,
    followed::{
        Follow,
        FollowedSet, //
    },
    os::{
        self,
        probe_flags,
        Arc,
        Atomic,
        Flags,
        Intent,
        LockedMm,
        MappedFile,
        MmWithUser,
        Name,
        Pinned,
        Queues,
        Relaxed,
        Result,
        SeenFiles,
        SpinLock, //
    },
    records::{
        space_id,
        Fill,
        LeftSpace,
        Records,
        SpaceId,
        Thread,
        ThreadIds, //
    },
    snapshot::{
        self,
        Snapshot, //
    }, //
};
use core::ops::Range;

/// The most parts between two whole versions. A look-up copies the parts of a space, back to a
/// whole version, under the records' lock.
const MAX_PARTS: usize = 1024;

/// For how long a process's last departure waits for its mmap lock, which others can hold for ever.
const DEPARTURE_WAIT_MS: u32 = 1000;

/// The result of a call that has added to the history.
pub(crate) struct Recorded {
    /// The current process's jitdump file, if that was among the code.
    pub(crate) jit_dump: Option<MappedFile>,
}

impl Recorded {
    pub(crate) fn of(space: Option<Arc<Snapshot>>) -> Self {
        Self {
            jit_dump: space.and_then(|space| space.jit_dump().cloned()),
        }
    }
}

/// The records of one run. The kernel's probes call the `record_` methods, and drains ask for
/// contexts.
pub(crate) struct History {
    queues: Queues,
    pub(super) follow: Option<Follow>,
    data: DataRanges,
    pub(crate) files: Pinned<SeenFiles>,
    /// The space whose lock a drain is waiting for, or 0. Its next writer records it instead.
    pub(super) awaited_space: Atomic<usize>,
    /// Whether a drain has waited in vain since the last sweep.
    pub(super) has_timed_out: Atomic<bool>,
    pub(super) records: Pinned<SpinLock<Records>>,
}

impl History {
    /// Makes an empty history of all processes, or of those that are `followed`.
    pub(crate) fn new(queues: Queues, followed: Option<FollowedSet>) -> Result<Self> {
        Ok(Self {
            queues,
            follow: followed.as_ref().map(|followed| followed.follow),
            data: DataRanges::new()?,
            files: SeenFiles::new()?,
            awaited_space: Atomic::new(0),
            has_timed_out: Atomic::new(false),
            records: os::new_lock(Records::new(followed)?)?,
        })
    }

    /// The process that is followed from the start, with the descendants that it has already.
    pub(crate) fn followed_process(&self) -> Option<u32> {
        match self.follow? {
            Follow::Process(tgid) => Some(tgid),
            Follow::CommandOf(_) => None,
        }
    }

    /// Follows a process that was born before the history began.
    pub(crate) fn add_followed(&self, tgid: u32) {
        if let Some(followed) = &mut self.records.lock().followed {
            followed.set(tgid, true);
        }
    }

    /// Makes the cuts from now on take in `cpu`. No program may have run on it in this run yet.
    pub(crate) fn add_cpu(&self, cpu: usize) {
        self.records.lock().add_cpu(cpu);
    }

    pub(crate) fn fill(&self) -> Fill {
        self.records.lock().fill()
    }

    /// Whether there is no record and no hole.
    pub(crate) fn is_empty(&self) -> bool {
        self.records.lock().is_empty()
    }

    /// Ends a sweep that has drained each CPU's samples up to its position in `drained`.
    ///
    /// Only records from before the last call are dropped. A thread leaves samples after the cut
    /// of its exit, and by now those have been drained too.
    pub(crate) fn finish_sweep(&self, drained: &[u64]) {
        self.has_timed_out.store(false, Relaxed);
        self.records.lock().forget_old(drained);
    }

    /// Whether `intent` needs no record. That holds for most calls, and takes no lock.
    #[inline]
    pub(crate) fn is_harmless(&self, mm: &LockedMm<'_>, intent: &Intent) -> bool {
        let Intent::Change {
            replaces,
            adds_code: false,
        } = intent
        else {
            return false;
        };
        let id = space_id(mm.mm());
        self.awaited_space.load(Relaxed) != id.0
            && (replaces.is_empty()
                || self.data.contains(id, replaces)
                || (mm.data_around(replaces).map(|data| self.data.set(id, data))).is_some())
    }

    /// Records the code that the current thread may be about to replace.
    ///
    /// New code needs no record: no earlier sample lies there.
    pub(crate) fn record_remap(
        &self,
        thread: ThreadIds,
        mm: &LockedMm<'_>,
        intent: Intent,
    ) -> Option<Recorded> {
        let id = space_id(mm.mm());
        let is_awaited = self.awaited_space.load(Relaxed) == id.0;
        let recorded = match intent {
            _ if is_awaited => {
                self.awaited_space.store(0, Relaxed);
                Some(Recorded::of(self.record_whole(mm)))
            }
            Intent::Anything => Some(Recorded::of(self.record_whole(mm))),
            Intent::Change { replaces, .. } => self.record_parts(mm, replaces),
            Intent::Load => None,
            Intent::Fork => {
                // Whoever uses the snapshot checks its files, so a fork need not.
                if self.records.lock().cached(id).is_none() {
                    self.cached(mm, probe_flags());
                }
                self.records.lock().begin_fork(id, thread);
                return None;
            }
        };
        self.data.forget(id);
        self.records.lock().set_cached(id, None);
        recorded
    }

    fn record_parts(&self, mm: &LockedMm<'_>, range: Range<u64>) -> Option<Recorded> {
        let id = space_id(mm.mm());
        let mut recorded = None;
        for mapping in mm.code(range) {
            let Recorded { jit_dump } = recorded.get_or_insert(Recorded { jit_dump: None });
            if let Some(dump) = snapshot::jit_dump_in(&mapping.backing) {
                self.files.note_held(dump);
                *jit_dump = Some(dump.clone());
                continue;
            }
            let mapping = mapping.map_file(|file| self.files.note(file, None, probe_flags()));
            // A whole version ends a look-up. Whole versions are so rare that their length does not
            // count.
            let most = mm.mappings().min(MAX_PARTS);
            if !self
                .records
                .lock()
                .add_part(&self.queues, id, mapping, most)
            {
                return Some(Recorded::of(self.record_whole(mm)));
            }
        }
        recorded
    }

    fn record_whole(&self, mm: &LockedMm<'_>) -> Option<Arc<Snapshot>> {
        let (id, space) = (space_id(mm.mm()), self.snapshot(mm));
        self.records
            .lock()
            .add_whole(&self.queues, id, space.clone());
        space
    }

    /// A snapshot of a space that is about to change, and so is not worth caching.
    fn snapshot(&self, mm: &LockedMm<'_>) -> Option<Arc<Snapshot>> {
        let capture = || Snapshot::capture(mm, &self.files, probe_flags()).ok();
        self.valid_cached(space_id(mm.mm())).or_else(capture)
    }

    /// The cached snapshot of a space, unless one of its files has changed since.
    fn valid_cached(&self, id: SpaceId) -> Option<Arc<Snapshot>> {
        let cached = self.records.lock().cached(id);
        cached.filter(|space| space.has_current_files(&self.files))
    }

    /// The cached snapshot of a space, which is made if there is none.
    pub(super) fn cached(&self, mm: &LockedMm<'_>, flags: Flags) -> Option<Arc<Snapshot>> {
        let id = space_id(mm.mm());
        self.valid_cached(id).or_else(|| {
            let space = Snapshot::capture(mm, &self.files, flags).ok();
            self.records.lock().set_cached(id, space.clone());
            space
        })
    }

    /// Records that `maker` has made the thread `child`, whose id may have been another's.
    ///
    /// Each comes with the address of its address space, or with 0 if it has none.
    pub(crate) fn record_birth(&self, maker: (ThreadIds, usize), child: (ThreadIds, usize)) {
        let [(maker, old_space), (child, new_space)] =
            [maker, child].map(|(ids, address)| (ids, SpaceId(address)));
        let mut records = self.records.lock();
        records.end_post_exit(&self.queues, child.tid);
        if new_space != old_space {
            self.data.forget(new_space);
            records.end_fork(old_space, maker, new_space);
        }
        if let Some(followed) = records
            .followed
            .as_mut()
            .filter(|_| child.tid == child.tgid)
        {
            followed.note_birth(maker.tgid, child.tgid);
        }
    }

    /// Records that the current thread's last departure is for another program.
    pub(crate) fn record_exec(&self, tgid: u32) {
        if self.follow.is_some() {
            if let Some(followed) = &mut self.records.lock().followed {
                followed.note_exec(tgid);
            }
        }
    }

    /// Records the name that the thread `tid` is about to lose.
    pub(crate) fn record_rename(&self, tid: u32, old: Name) {
        self.records.lock().add_rename(&self.queues, tid, old);
    }

    /// Records that the current thread leaves its address space, as the `last` to use it or not.
    ///
    /// Returns that space, if it is the last.
    pub(crate) fn record_departure(
        &self,
        thread: Thread,
        mm: Option<&MmWithUser>,
        last: bool,
    ) -> Option<Arc<Snapshot>> {
        let left = match mm {
            None => LeftSpace::Nothing,
            Some(mm) if !last => LeftSpace::InUse(os::reference_to(mm)),
            Some(mm) => return self.record_end(&thread, mm),
        };
        self.records
            .lock()
            .add_departure(&self.queues, &thread, left);
        None
    }

    /// Records a process's last departure, and returns the snapshot of the space that it leaves.
    ///
    /// Another thread can hold the mmap lock: the parent's after `vfork`, or a sibling before
    /// `execve`.
    fn record_end(&self, thread: &Thread, mm: &MmWithUser) -> Option<Arc<Snapshot>> {
        let (id, serial) = (space_id(mm), self.records.lock().serial);
        let abandon = |space: Option<Arc<Snapshot>>| {
            self.records
                .lock()
                .add_last_departure(&self.queues, thread, id, space.clone());
            space
        };
        for _ in 0..DEPARTURE_WAIT_MS {
            if let Some(space) = LockedMm::try_with(mm, |mm| abandon(self.snapshot(mm))) {
                return space;
            }
            // The lock's holder may have recorded the space. A vfork parent records its end later.
            let recorded = self.records.lock().whole_since(id, serial);
            if recorded.is_some() || os::current_is_vfork_child() {
                let left = LeftSpace::InUse(os::reference_to(mm));
                self.records
                    .lock()
                    .add_departure(&self.queues, thread, left);
                return recorded;
            }
            if !os::can_sleep() {
                break;
            }
            self.awaited_space.store(id.0, Relaxed);
            os::sleep_one_ms();
        }
        abandon(None)
    }
}
