// SPDX-License-Identifier: GPL-2.0

//! Who ran, and what was mapped, when a sample was taken.
//!
//! A sample is drained long after it was taken, and has no time of its own. So just before code
//! is unmapped or a thread leaves it, we record how things stand, together with a cut:
//! the position that each CPU's queue has reached. A sample belongs to the first record whose cut
//! lies after it. If there is none, nothing has changed, and the live task can be asked.

mod data_ranges;
mod family;
mod records;

pub(crate) use family::Follow;

use crate::{
    space::{
        self,
        Space,
        View, //
    },
    stats::Fate, //
};
use core::ops::Range;
use data_ranges::DataRanges;
use family::Family;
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
    task::{
        Pid,
        Task, //
    },
    time::{
        delay::fsleep,
        Delta, //
    }, //
};
use kext::{
    cpu::PerCpu,
    mm::{
        Intent,
        LockedMm, //
    },
    path::MappedFile,
    task::Process, //
};
use records::{
    space_id,
    Departure,
    Left,
    Past,
    Place,
    Records,
    SpaceId,
    Thread,
    Version, //
};
use sample_source::Queues;

/// A look-up copies the parts of a space, back to a whole version, under the records' lock.
const MOST_PARTS: usize = 1024;
/// For how long a drain waits for an mmap lock, which its process can hold for ever.
const PATIENCE_MS: u32 = 1000;

/// Probes must not sleep, and a failure is counted, not logged.
fn probe_flags() -> Flags {
    GFP_ATOMIC | __GFP_NOWARN
}

fn this_thread() -> Thread {
    Thread(current!().pid(), current!().tgid())
}

/// What is known about a thread's samples, from some place on.
pub(crate) struct Context {
    pub(crate) tid: u32,
    /// All zero if it is not known.
    pub(crate) process: Process,
    /// `None` for a kernel thread, and wherever the history has a hole.
    pub(crate) space: Option<View>,
    /// What becomes of them if the reader does not want them, or may not.
    pub(crate) refusal: Option<Fate>,
    /// The position on the same CPU at which this stops being true.
    pub(crate) until: u64,
}

/// Says that the history has grown.
pub(crate) struct Recorded {
    /// The current process's, if that was among the code.
    pub(crate) jit_dump: Option<MappedFile>,
}

impl Recorded {
    pub(crate) fn of(space: Option<Arc<Space>>) -> Self {
        Self {
            jit_dump: space.and_then(|space| space.jit_dump().cloned()),
        }
    }
}

#[pin_data]
pub(crate) struct History {
    queues: Arc<dyn Queues>,
    follow: Option<Follow>,
    data: DataRanges,
    /// The space whose lock a drain is waiting for, or 0. Its next writer records it instead.
    wanted: Atomic<usize>,
    /// Whether a drain has waited in vain since the last sweep.
    is_impatient: Atomic<bool>,
    #[pin]
    records: SpinLock<Records>,
}

impl History {
    pub(crate) fn new(
        queues: Arc<dyn Queues>,
        follow: Option<Follow>,
    ) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            queues,
            follow,
            data <- DataRanges::new(),
            wanted: Atomic::new(0),
            is_impatient: Atomic::new(false),
            records <- new_spinlock!(Records::new(follow.map(Family::new).transpose()?)?),
        })
    }

    /// Follows the descendants that there are already. Births must be being recorded by now.
    pub(crate) fn find_family(&self) {
        if let Some(Follow::Process(tgid)) = self.follow {
            kext::task::visit_descendants(tgid, &mut |member| {
                if let Some(family) = &mut self.records.lock().family {
                    family.set(member, true);
                }
            });
        }
    }

    /// Whether so much is recorded that it is time to drain every queue and forget.
    pub(crate) fn is_crowded(&self) -> bool {
        self.records.lock().is_crowded()
    }

    /// Drops the records that only samples before the given positions could need.
    ///
    /// Returns whether any remain.
    pub(crate) fn forget_before(&self, positions: &PerCpu<u64>) -> bool {
        self.is_impatient.store(false, Relaxed);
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
            if let Some(dump) = space::jit_dump_in(&mapping) {
                *jit_dump = Some(dump.clone());
                continue;
            }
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

    fn record_whole(&self, mm: &LockedMm<'_>) -> Option<Arc<Space>> {
        let id = space_id(mm.mm());
        let present = self.records.lock().present(id);
        let space = present.or_else(|| Space::capture(mm, probe_flags()).ok());
        self.records
            .lock()
            .add_whole(&*self.queues, id, space.clone());
        space
    }

    fn present(&self, mm: &LockedMm<'_>, flags: Flags) -> Option<Arc<Space>> {
        let id = space_id(mm.mm());
        let present = self.records.lock().present(id);
        present.or_else(|| {
            let space = Space::capture(mm, flags).ok();
            self.records.lock().set_present(id, space.clone());
            space
        })
    }

    /// Records that the current thread has made `task`, whose id may have been another's.
    pub(crate) fn record_birth(&self, task: &Task) {
        let [parent, child] = [current!(), task].map(|task| SpaceId(kext::task::mm_address(task)));
        let mut records = self.records.lock();
        records.end_afterlife(&*self.queues, task.pid() as u32);
        if child != parent {
            self.data.forget(child);
            records.end_fork(parent, this_thread(), child);
        }
        if let Some(family) = records
            .family
            .as_mut()
            .filter(|_| task.pid() == task.tgid())
        {
            family.note_birth(current!().tgid() as u32, task.tgid() as u32);
        }
    }

    /// Records that the current thread's last departure is for another program.
    pub(crate) fn record_exec(&self) {
        if self.follow.is_some() {
            if let Some(family) = &mut self.records.lock().family {
                family.note_exec(current!().tgid() as u32);
            }
        }
    }

    /// Records that the current thread leaves its address space, as the `last` to use it or not.
    ///
    /// Returns that space, if it is the last.
    pub(crate) fn record_departure(&self, last: bool) -> Option<Arc<Space>> {
        let task = current!();
        let mut abandoned = None;
        let left = match task.mm() {
            None => Left::Nothing,
            Some(mm) if !last => Left::InUse(ARef::from(&**mm)),
            Some(mm) => {
                let space =
                    LockedMm::try_with(mm, |mm| self.record_whole(mm)).unwrap_or_else(|| {
                        self.records
                            .lock()
                            .add_whole(&*self.queues, space_id(mm), None);
                        None
                    });
                self.records.lock().abandon(space_id(mm), this_thread());
                abandoned.clone_from(&space);
                Left::Abandoned(space_id(mm), space)
            }
        };
        let process = Process::of(task);
        let mut records = self.records.lock();
        let departure = Departure {
            process,
            is_wanted: records.wants(process.tgid),
            left,
        };
        records.add_departure(&*self.queues, task.pid() as u32, departure);
        abandoned
    }

    /// The context of the sample that thread `tid` left at `position` on `cpu`. May sleep.
    pub(crate) fn context(&self, tid: u32, cpu: CpuId, position: u64) -> Context {
        let place = Place { cpu, position };
        // The live state is always read first: what changes after that leaves a record.
        let task = kext::task::find(tid as Pid);
        let live_mm = task.as_deref().and_then(kext::task::mm);
        // If the process ends meanwhile, its tearing down is not for us to wait for.
        let live_mm = live_mm.map(MmWithUser::into_mmput_async);
        let live = task.as_deref().map(Process::of);

        let (departure, past, wants_live) = {
            let records = self.records.lock();
            (
                records.departure_after(tid, place),
                records.departure_before(tid, place),
                records.wants(live.unwrap_or_default().tgid),
            )
        };
        let mut is_wanted = wants_live;
        let (process, (space, until)) = match (departure, live_mm, past) {
            (Some((departure, leaves)), _, _) => {
                let (space, until) = self.space_left(&departure.left, place);
                is_wanted = departure.is_wanted;
                (departure.process, (space, until.min(leaves)))
            }
            (None, Some(mm), _) => (live.unwrap_or_default(), self.live_space(&mm, place)),
            // A thread goes on running in the kernel for a while after its exit is recorded.
            (None, None, Some(past)) if live.is_none_or(|live| live.tgid == past.process.tgid) => {
                is_wanted = past.is_wanted;
                (past.process, self.space_left(&past.left.for_good(), place))
            }
            (None, None, _) => (live.unwrap_or_default(), (None, u64::MAX)),
        };

        // Read last: a record may have failed while the live space was being copied.
        let blind_until = self.records.lock().blind_until(cpu);
        let blind = position < blind_until;
        Context {
            tid,
            process,
            space: space.filter(|_| !blind),
            refusal: match self.follow {
                Some(_) if blind => Some(Fate::NoSpace),
                _ => (!is_wanted).then_some(Fate::Filtered),
            },
            until: if blind { until.min(blind_until) } else { until },
        }
    }

    /// The space at `place`, and the position at which that changed.
    fn space_left(&self, left: &Left, place: Place) -> (Option<View>, u64) {
        match left {
            Left::Nothing => (None, u64::MAX),
            Left::Gone(space) => {
                let replaced = KVec::new();
                (
                    space.clone().map(|later| View { replaced, later }),
                    u64::MAX,
                )
            }
            Left::Abandoned(id, _) => view(self.records.lock().past(*id, place), None),
            Left::InUse(mm) => match mm.mmget_not_zero().map(MmWithUser::into_mmput_async) {
                Some(mm) => self.live_space(&mm, place),
                None => {
                    // Holding the mm keeps its id from reuse, so its last version is its own.
                    let (records, id) = (self.records.lock(), space_id(mm));
                    let last = match records.last_version(id) {
                        Some(Version::Whole(space)) => space.clone(),
                        _ => None,
                    };
                    view(records.past(id, place), last)
                }
            },
        }
    }

    fn live_space(&self, mm: &MmWithUser, place: Place) -> (Option<View>, u64) {
        let id = space_id(mm);
        for _ in 0..PATIENCE_MS {
            let (past, present) = {
                let records = self.records.lock();
                (records.past(id, place), records.present(id))
            };
            if past.whole.is_some() || present.is_some() {
                return view(past, present);
            }
            let copy = |mm: &LockedMm<'_>| self.present(mm, GFP_KERNEL | __GFP_NOWARN);
            if let Some(present) = LockedMm::try_with(mm, copy) {
                return view(self.records.lock().past(id, place), present);
            }
            self.wanted.store(id.0, Relaxed);
            if self.is_impatient.load(Relaxed) {
                break;
            }
            fsleep(Delta::from_millis(1));
        }
        self.is_impatient.store(true, Relaxed);
        (None, u64::MAX)
    }
}

/// `present` is the space after all the records of `past`.
fn view(past: Past, present: Option<Arc<Space>>) -> (Option<View>, u64) {
    let both = past.replaced.zip(past.whole.unwrap_or(present));
    (
        both.map(|(replaced, later)| View { replaced, later }),
        past.until,
    )
}
