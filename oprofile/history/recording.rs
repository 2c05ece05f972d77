// SPDX-License-Identifier: GPL-2.0

//! Recording what is about to change.

use super::{
    budget::{
        Budget,
        Fill, //
    },
    cuts::{
        Concerned,
        NewCut, //
    },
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
    snapshot::{
        self,
        Snapshot, //
    },
    spaces::{
        space_id,
        SpaceId,
        Spaces, //
    },
    threads::{
        Departure,
        LeftSpace,
        Thread,
        ThreadIds,
        Threads, //
    },
    timelines::Horizon, //
};
use core::ops::Range;

/// The most parts between two whole versions. A look-up copies the parts of a space, back to a
/// whole version, under its shard's lock.
const MAX_PARTS: usize = 1024;

/// For how long a process's last departure waits for its mmap lock, which others can hold for ever.
const DEPARTURE_WAIT_MS: u32 = 1000;

/// The records of threads and those of spaces are each spread over so many locks.
const SHARDS: usize = 64;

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
    pub(super) budget: Budget,
    pub(super) followed: Option<FollowedSet>,
    data: DataRanges,
    pub(crate) files: Pinned<SeenFiles>,
    /// The space whose lock a drain is waiting for, or 0. Its next writer records it instead.
    pub(super) awaited_space: Atomic<usize>,
    /// Whether a drain has waited in vain since the last sweep.
    pub(super) has_timed_out: Atomic<bool>,
    spaces: Pinned<[SpinLock<Spaces>; SHARDS]>,
    threads: Pinned<[SpinLock<Threads>; SHARDS]>,
    serial_at_last_sweep: Atomic<u64>,
}

impl History {
    /// Makes an empty history of all processes, or of those that are `followed`.
    pub(crate) fn new(queues: Queues, followed: Option<FollowedSet>) -> Result<Self> {
        Ok(Self {
            budget: Budget::new(queues)?,
            followed,
            data: DataRanges::new()?,
            files: SeenFiles::new()?,
            awaited_space: Atomic::new(0),
            has_timed_out: Atomic::new(false),
            spaces: os::new_locks(Spaces::new)?,
            threads: os::new_locks(Threads::new)?,
            serial_at_last_sweep: Atomic::new(0),
        })
    }

    pub(super) fn spaces(&self, id: SpaceId) -> &SpinLock<Spaces> {
        // An `mm_struct` takes a KiB or two.
        &self.spaces[(id.0 >> 10 ^ id.0 >> 16) % SHARDS]
    }

    pub(super) fn threads(&self, tid: u32) -> &SpinLock<Threads> {
        &self.threads[tid as usize % SHARDS]
    }

    /// Whether the reader wants the samples that this process is leaving now.
    pub(super) fn wants(&self, tgid: u32) -> bool {
        self.followed.as_ref().is_none_or(|set| set.has(tgid))
    }

    /// The process that is followed from the start, with the descendants that it has already.
    pub(crate) fn followed_process(&self) -> Option<u32> {
        match self.followed.as_ref()?.follow {
            Follow::Process(tgid) => Some(tgid),
            Follow::CommandOf(_) => None,
        }
    }

    /// Follows a process that was born before the history began.
    pub(crate) fn add_followed(&self, tgid: u32) {
        if let Some(followed) = &self.followed {
            followed.set(tgid, true);
        }
    }

    /// Makes the cuts from now on take in `cpu`. No program may have run on it in this run yet.
    pub(crate) fn add_cpu(&self, cpu: usize) {
        self.budget.cutter.add_cpu(cpu);
    }

    pub(crate) fn fill(&self) -> Fill {
        self.budget.fill()
    }

    /// Whether there is no record and no hole.
    pub(crate) fn is_empty(&self) -> bool {
        !self.budget.has_holes()
            && self.threads.iter().all(|shard| shard.lock().is_empty())
            && self.spaces.iter().all(|shard| shard.lock().is_empty())
    }

    /// Ends a sweep that has drained each queue's samples up to its position in `drained`.
    ///
    /// Only records from before the last call are dropped. A thread leaves samples after the cut
    /// of its exit, and by now those have been drained too.
    pub(crate) fn finish_sweep(&self, drained: &[u64]) {
        self.has_timed_out.store(false, Relaxed);
        let all = &self.budget;
        let horizon = Horizon {
            positions: drained,
            serial: self.serial_at_last_sweep.xchg(all.cutter.serial(), Relaxed),
        };
        (self.threads.iter()).for_each(|shard| shard.lock().forget_before(all, horizon));
        (self.spaces.iter()).for_each(|shard| shard.lock().forget_before(all, horizon));
        all.forget_holes_before(horizon);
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
        tid: u32,
        mm: &LockedMm<'_>,
        intent: Intent,
    ) -> Option<Recorded> {
        let id = space_id(mm.mm());
        let is_awaited = self.awaited_space.load(Relaxed) == id.0;
        let recorded = match intent {
            _ if is_awaited => {
                self.awaited_space.store(0, Relaxed);
                Some(Recorded::of(self.record_whole(tid, mm)))
            }
            Intent::Anything => Some(Recorded::of(self.record_whole(tid, mm))),
            Intent::Change { replaces, .. } => self.record_parts(tid, mm, replaces),
            Intent::Load => None,
            Intent::Fork => {
                // Whoever uses the snapshot checks its files, so a fork need not.
                if !self.spaces(id).lock().begin_fork(id, tid) {
                    self.cached(mm, probe_flags());
                    self.spaces(id).lock().begin_fork(id, tid);
                }
                return None;
            }
        };
        self.data.forget(id);
        self.spaces(id).lock().set_cached(&self.budget, id, None);
        recorded
    }

    fn record_parts(&self, tid: u32, mm: &LockedMm<'_>, range: Range<u64>) -> Option<Recorded> {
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
            if !(self.spaces(id).lock()).add_part(&self.budget, (id, tid), mapping, most) {
                return Some(Recorded::of(self.record_whole(tid, mm)));
            }
        }
        recorded
    }

    fn record_whole(&self, tid: u32, mm: &LockedMm<'_>) -> Option<Arc<Snapshot>> {
        let (id, space) = (space_id(mm.mm()), self.snapshot(mm));
        let mut spaces = self.spaces(id).lock();
        let now = self.budget.cut(Concerned::SpaceOf(tid));
        spaces.add_whole(&self.budget, id, now, space.clone());
        space
    }

    /// A snapshot of a space that is about to change, and so is not worth caching.
    fn snapshot(&self, mm: &LockedMm<'_>) -> Option<Arc<Snapshot>> {
        let capture = || Snapshot::capture(mm, &self.files, probe_flags()).ok();
        self.valid_cached(space_id(mm.mm())).or_else(capture)
    }

    /// The cached snapshot of a space, unless one of its files has changed since.
    fn valid_cached(&self, id: SpaceId) -> Option<Arc<Snapshot>> {
        let cached = self.spaces(id).lock().cached(id);
        cached.filter(|space| space.has_current_files(&self.files))
    }

    /// The cached snapshot of a space, which is made if there is none.
    pub(super) fn cached(&self, mm: &LockedMm<'_>, flags: Flags) -> Option<Arc<Snapshot>> {
        let id = space_id(mm.mm());
        self.valid_cached(id).or_else(|| {
            let space = Snapshot::capture(mm, &self.files, flags).ok();
            (self.spaces(id).lock()).set_cached(&self.budget, id, space.clone());
            space
        })
    }

    /// Records that `maker` has made the thread `child`, whose id may have been another's.
    ///
    /// Each comes with the address of its address space, or with 0 if it has none.
    pub(crate) fn record_birth(&self, maker: (ThreadIds, usize), child: (ThreadIds, usize)) {
        let [(maker, old_space), (child, new_space)] =
            [maker, child].map(|(ids, address)| (ids, SpaceId(address)));
        let (all, trails) = (&self.budget, &self.budget.cutter.trails);
        if new_space == old_space {
            trails.set_shares_space(maker.tid, true);
        } else {
            self.data.forget(new_space);
            let inherited = (self.spaces(old_space).lock()).inherited(old_space, maker.tid);
            (self.spaces(new_space).lock()).set_cached(all, new_space, inherited);
        }
        let mut threads = self.threads(child.tid).lock();
        // The cuts of one id must not narrow, while an earlier thread's samples go by them.
        match threads.end_post_exit(all, child.tid) {
            true => trails.forget(child.tid),
            false => trails.begin(child.tid, new_space == old_space),
        }
        if let Some(followed) = self.followed.as_ref().filter(|_| child.tid == child.tgid) {
            followed.note_birth(maker.tgid, child.tgid);
        }
    }

    /// Records that the thread `tid` is leaving `cpu` for another. Takes no lock.
    pub(crate) fn record_migration(&self, tid: u32, cpu: usize) {
        self.budget.cutter.trails.note_leaving(tid, cpu);
    }

    /// Records that the current thread's last departure is for another program.
    pub(crate) fn record_exec(&self, thread: ThreadIds) {
        if thread.tid != thread.tgid {
            // The thread takes the id of the main one, whose trail says nothing about it.
            self.budget.cutter.trails.forget(thread.tgid);
        }
        if let Some(followed) = &self.followed {
            followed.note_exec(thread.tgid);
        }
    }

    /// Records that the current thread has got the address space of its new program.
    pub(crate) fn record_new_program(&self, tid: u32) {
        self.budget.cutter.trails.set_shares_space(tid, false);
    }

    /// Records the name that the thread `tid` is about to lose. It `is_current`, or is not.
    pub(crate) fn record_rename(&self, tid: u32, is_current: bool, old: Name) {
        // The name of a main thread is that of its process too.
        let concerned = match is_current {
            true => Concerned::SpaceOf(tid),
            false => Concerned::Anybody,
        };
        (self.threads(tid).lock()).add_rename(&self.budget, tid, concerned, old);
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
            // The parent of a vfork records the end of the space later.
            Some(mm) if !last || os::current_is_vfork_child() => {
                LeftSpace::InUse(os::reference_to(mm))
            }
            Some(mm) => return self.record_end(&thread, mm),
        };
        self.add_departure(&thread, left, None);
        None
    }

    /// Adds a departure at the cut `earlier`, or else at a new one.
    fn add_departure(&self, thread: &Thread, left: LeftSpace, earlier: Option<NewCut>) {
        let mut threads = self.threads(thread.tid).lock();
        let now = earlier.unwrap_or_else(|| self.budget.cut(Concerned::Thread(thread.tid)));
        let departure = Departure {
            process: thread.process,
            names: thread.names.clone(),
            serial: now.serial,
            is_wanted: self.wants(thread.process.tgid),
            left,
        };
        threads.add_departure(&self.budget, thread.tid, now, departure);
    }

    /// Records a process's last departure, and returns the snapshot of the space that it leaves.
    ///
    /// Another thread can hold the mmap lock, such as a sibling before `execve`.
    fn record_end(&self, thread: &Thread, mm: &MmWithUser) -> Option<Arc<Snapshot>> {
        let (id, serial) = (space_id(mm), self.budget.cutter.serial());
        for _ in 0..DEPARTURE_WAIT_MS {
            let abandon = |mm: &LockedMm<'_>| self.abandon(thread, id, self.snapshot(mm));
            if let Some(space) = LockedMm::try_with(mm, abandon) {
                return space;
            }
            // The lock's holder may have recorded the space.
            let recorded = self.spaces(id).lock().whole_since(id, serial);
            if recorded.is_some() {
                self.add_departure(thread, LeftSpace::InUse(os::reference_to(mm)), None);
                return recorded;
            }
            if !os::can_sleep() {
                break;
            }
            self.awaited_space.store(id.0, Relaxed);
            os::sleep_one_ms();
        }
        self.abandon(thread, id, None)
    }

    /// Records the end of the address space `id`, and the departure of its last thread.
    ///
    /// Both records share one cut. A sample between two cuts would be taken for one of the next
    /// address space with this id.
    fn abandon(
        &self,
        thread: &Thread,
        id: SpaceId,
        space: Option<Arc<Snapshot>>,
    ) -> Option<Arc<Snapshot>> {
        let (all, mut spaces) = (&self.budget, self.spaces(id).lock());
        let now = all.cut(Concerned::SpaceOf(thread.tid));
        let same = NewCut {
            cut: now.cut.as_ref().and_then(|cut| cut.try_clone().ok()),
            serial: now.serial,
        };
        spaces.add_whole(all, id, now, space.clone());
        spaces.set_cached(all, id, None);
        drop(spaces);
        self.add_departure(thread, LeftSpace::Abandoned(id, space.clone()), Some(same));
        space
    }
}
