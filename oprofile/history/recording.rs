// SPDX-License-Identifier: GPL-2.0

//! Recording what is about to change.

use super::{
    code_file::SeenFiles,
    data_ranges::DataRanges,
    followed::{
        Follow,
        FollowedSet, //
    },
    records::{
        space_id,
        Departure,
        Fill,
        Left,
        Records,
        SpaceId,
        ThreadIds, //
    },
    snapshot::{
        self,
        Snapshot, //
    },
    timelines::probe_flags, //
};
use core::ops::Range;
use kernel::{
    alloc::Flags,
    cpu::CpuId,
    mm::MmWithUser,
    prelude::*,
    sync::{
        aref::ARef,
        atomic::{
            Atomic,
            Relaxed, //
        },
        new_spinlock,
        Arc,
        SpinLock, //
    },
    task::Task,
    time::{
        delay::fsleep,
        Delta, //
    }, //
};
use kext::{
    mm::{
        Intent,
        LockedMm, //
    },
    path::MappedFile,
    task::Process, //
};
use kext_base::cpu::PerCpu;
use sample_source::Queues;

/// A look-up copies the parts of a space, back to a whole version, under the records' lock.
const MOST_PARTS: usize = 1024;

/// For how long a process's last departure waits for its mmap lock, which others can hold for ever.
const DEPARTURE_WAIT_MS: u32 = 1000;

fn this_thread() -> ThreadIds {
    ThreadIds(current!().pid(), current!().tgid())
}

/// Says that the history has grown.
pub(crate) struct Recorded {
    /// The current process's, if that was among the code.
    pub(crate) jit_dump: Option<MappedFile>,
}

impl Recorded {
    pub(crate) fn of(space: Option<Arc<Snapshot>>) -> Self {
        Self {
            jit_dump: space.and_then(|space| space.jit_dump().cloned()),
        }
    }
}

#[pin_data]
pub(crate) struct History {
    queues: Arc<dyn Queues>,
    pub(super) follow: Option<Follow>,
    data: DataRanges,
    #[pin]
    pub(crate) files: SeenFiles,
    /// The space whose lock a drain is waiting for, or 0. Its next writer records it instead.
    pub(super) wanted: Atomic<usize>,
    /// Whether a drain has waited in vain since the last sweep.
    pub(super) has_timed_out: Atomic<bool>,
    #[pin]
    pub(super) records: SpinLock<Records>,
}

impl History {
    pub(crate) fn new(
        queues: Arc<dyn Queues>,
        followed: Option<FollowedSet>,
    ) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            queues,
            follow: followed.as_ref().map(|followed| followed.follow),
            data <- DataRanges::new(),
            files <- SeenFiles::new(),
            wanted: Atomic::new(0),
            has_timed_out: Atomic::new(false),
            records <- new_spinlock!(Records::new(followed)?),
        })
    }

    /// Follows the descendants that there are already. Births must be being recorded by now.
    pub(crate) fn follow_descendants(&self) {
        if let Some(Follow::Process(tgid)) = self.follow {
            kext::task::visit_descendants(tgid, &mut |member| {
                if let Some(followed) = &mut self.records.lock().followed {
                    followed.set(member, true);
                }
            });
        }
    }

    /// Makes the cuts from now on take in `cpu`. No program may have run on it in this run yet.
    pub(crate) fn add_cpu(&self, cpu: CpuId) {
        self.records.lock().add_cpu(cpu);
    }

    pub(crate) fn fill(&self) -> Fill {
        self.records.lock().fill()
    }

    /// Drops the records that only samples before the given positions could need.
    ///
    /// Returns whether any remain.
    pub(crate) fn forget_before(&self, positions: &PerCpu<u64>) -> bool {
        self.has_timed_out.store(false, Relaxed);
        self.records.lock().forget_before(positions)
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
        self.wanted.load(Relaxed) != id.0
            && (replaces.is_empty()
                || self.data.contains(id, replaces)
                || (mm.data_around(replaces).map(|data| self.data.set(id, data))).is_some())
    }

    /// Records the code that the current thread may be about to replace.
    ///
    /// New code needs no record: no earlier sample lies there.
    pub(crate) fn record_remap(&self, mm: &LockedMm<'_>, intent: Intent) -> Option<Recorded> {
        let id = space_id(mm.mm());
        let is_wanted = self.wanted.load(Relaxed) == id.0;
        if matches!(
            intent,
            Intent::Change {
                adds_code: true,
                ..
            }
        ) {
            kext::remap::with_file_being_mapped(|file| self.files.note_new_mapping(file));
        }
        let recorded = match intent {
            _ if is_wanted => {
                self.wanted.store(0, Relaxed);
                Some(Recorded::of(self.record_whole(mm)))
            }
            Intent::Anything => Some(Recorded::of(self.record_whole(mm))),
            Intent::Change { replaces, .. } => self.record_parts(mm, replaces),
            Intent::Load => None,
            Intent::Fork => {
                self.present(mm, probe_flags());
                self.records.lock().begin_fork(id, this_thread());
                return None;
            }
        };
        self.data.forget(id);
        self.records.lock().set_present(id, None);
        recorded
    }

    fn record_parts(&self, mm: &LockedMm<'_>, range: Range<u64>) -> Option<Recorded> {
        let id = space_id(mm.mm());
        let mut recorded = None;
        for mapping in mm.code(range) {
            let Recorded { jit_dump } = recorded.get_or_insert(Recorded { jit_dump: None });
            if let Some(dump) = snapshot::jit_dump_in(&mapping) {
                self.files.note_held(dump);
                *jit_dump = Some(dump.clone());
                continue;
            }
            let mapping = mapping.map_file(|file| self.files.note(file, None, probe_flags()));
            // A whole version ends a look-up. These are so rare that their length does not count.
            let most = mm.mappings().min(MOST_PARTS);
            if !self
                .records
                .lock()
                .add_part(&*self.queues, id, mapping, most)
            {
                return Some(Recorded::of(self.record_whole(mm)));
            }
        }
        recorded
    }

    fn record_whole(&self, mm: &LockedMm<'_>) -> Option<Arc<Snapshot>> {
        let id = space_id(mm.mm());
        let capture = || Snapshot::capture(mm, &self.files, probe_flags()).ok();
        let space = self.kept_copy(id).or_else(capture);
        self.records
            .lock()
            .add_whole(&*self.queues, id, space.clone());
        space
    }

    /// The copy of a space that has been kept, unless one of its files has changed since.
    fn kept_copy(&self, id: SpaceId) -> Option<Arc<Snapshot>> {
        let present = self.records.lock().present(id);
        present.filter(|space| space.has_current_files(&self.files))
    }

    pub(super) fn present(&self, mm: &LockedMm<'_>, flags: Flags) -> Option<Arc<Snapshot>> {
        let id = space_id(mm.mm());
        self.kept_copy(id).or_else(|| {
            let space = Snapshot::capture(mm, &self.files, flags).ok();
            self.records.lock().set_present(id, space.clone());
            space
        })
    }

    /// Records that the current thread has made `task`, whose id may have been another's.
    pub(crate) fn record_birth(&self, task: &Task) {
        let [parent, child] = [current!(), task].map(|task| SpaceId(kext::task::mm_address(task)));
        let mut records = self.records.lock();
        records.end_post_exit(&*self.queues, task.pid() as u32);
        if child != parent {
            self.data.forget(child);
            records.end_fork(parent, this_thread(), child);
        }
        if let Some(followed) = records
            .followed
            .as_mut()
            .filter(|_| task.pid() == task.tgid())
        {
            followed.note_birth(current!().tgid() as u32, task.tgid() as u32);
        }
    }

    /// Records that the current thread's last departure is for another program.
    pub(crate) fn record_exec(&self) {
        if self.follow.is_some() {
            if let Some(followed) = &mut self.records.lock().followed {
                followed.note_exec(current!().tgid() as u32);
            }
        }
    }

    /// Records that the current thread leaves its address space, as the `last` to use it or not.
    ///
    /// Returns that space, if it is the last.
    pub(crate) fn record_departure(&self, last: bool) -> Option<Arc<Snapshot>> {
        let task = current!();
        let (left, space) = match task.mm() {
            None => (Left::Nothing, None),
            Some(mm) if !last => (Left::InUse(ARef::from(&**mm)), None),
            Some(mm) => self.record_end(mm),
        };
        let process = Process::of(task);
        let mut records = self.records.lock();
        let departure = Departure {
            process,
            is_wanted: records.wants(process.tgid),
            left,
        };
        records.add_departure(&*self.queues, task.pid() as u32, departure);
        space
    }

    /// Records the space that the current process is leaving, and also returns that copy.
    ///
    /// Another thread can hold its lock: the parent's after `vfork`, or a sibling before `execve`.
    fn record_end(&self, mm: &MmWithUser) -> (Left, Option<Arc<Snapshot>>) {
        let (id, serial) = (space_id(mm), self.records.lock().serial);
        let in_use = || Left::InUse(ARef::from(&**mm));
        for _ in 0..DEPARTURE_WAIT_MS {
            if let Some(space) = LockedMm::try_with(mm, |mm| self.record_whole(mm)) {
                self.records.lock().abandon(id, this_thread());
                return (Left::Abandoned(id, space.clone()), space);
            }
            if kext::task::current_is_vfork_child() {
                // The parent goes on with this space, and records its end.
                return (in_use(), None);
            }
            if let Some(space) = self.records.lock().whole_since(id, serial) {
                return (in_use(), Some(space));
            }
            if !kext::task::can_sleep() {
                break;
            }
            self.wanted.store(id.0, Relaxed);
            fsleep(Delta::from_millis(1));
        }
        self.records.lock().add_whole(&*self.queues, id, None);
        (Left::Abandoned(id, None), None)
    }
}
