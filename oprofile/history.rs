// SPDX-License-Identifier: GPL-2.0

//! Who ran, and what was mapped, when a sample was taken.
//!
//! A sample is drained long after it was taken, and has no time of its own. So just before an
//! address space changes or a thread leaves it, we record how things stand, together with a cut:
//! the position that each CPU's queue has reached. A sample belongs to the first record whose cut
//! lies after it. If there is none, nothing has changed, and the live task can be asked.

mod records;

use crate::space::Space;
use kernel::{
    alloc::Flags,
    cpu::CpuId,
    mm::MmWithUser,
    prelude::*,
    sync::{
        aref::ARef,
        new_spinlock,
        Arc,
        SpinLock, //
    },
    task::Pid, //
};
use kext::{
    cpu::PerCpu,
    mm::LockedMm,
    task::Process, //
};
use records::{
    Departure,
    Left,
    Place,
    Records, //
};
use sample_source::Queues;

/// Probes must not sleep, and a failure is counted, not logged.
fn probe_flags() -> Flags {
    GFP_ATOMIC | __GFP_NOWARN
}

/// What is known about a thread's samples, from some place on.
pub(crate) struct Context {
    pub(crate) tid: u32,
    /// All zero if it is not known.
    pub(crate) process: Process,
    /// `None` for a kernel thread, and wherever the history has a hole.
    pub(crate) space: Option<Arc<Space>>,
    /// The position on the same CPU at which this stops being true.
    pub(crate) until: u64,
}

#[pin_data]
pub(crate) struct History {
    queues: Arc<dyn Queues>,
    #[pin]
    records: SpinLock<Records>,
}

impl History {
    pub(crate) fn new(queues: Arc<dyn Queues>) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            queues,
            records <- new_spinlock!(Records::new()?),
        })
    }

    /// Whether so much is recorded that it is time to drain every queue and forget.
    pub(crate) fn is_crowded(&self) -> bool {
        self.records.lock().is_crowded()
    }

    /// Drops the records that only samples before the given positions could need.
    pub(crate) fn forget_before(&self, positions: &PerCpu<u64>) {
        self.records.lock().forget_before(positions);
    }

    /// Records `mm` before it changes.
    pub(crate) fn record_space(&self, mm: &LockedMm<'_>) -> Option<Arc<Space>> {
        let space = Space::capture(mm, probe_flags()).ok();
        self.records
            .lock()
            .add_version(&*self.queues, mm.mm(), space.clone());
        space
    }

    /// Records that the id `tid` passes to a new thread.
    pub(crate) fn record_birth(&self, tid: u32) {
        self.records.lock().end_afterlife(&*self.queues, tid);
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
                    LockedMm::try_with(mm, |mm| self.record_space(mm)).unwrap_or_else(|| {
                        self.records.lock().add_version(&*self.queues, mm, None);
                        None
                    });
                abandoned.clone_from(&space);
                Left::Abandoned(records::space_id(mm), space)
            }
        };
        let departure = Departure {
            process: Process::of(task),
            left,
        };
        self.records
            .lock()
            .add_departure(&*self.queues, task.pid() as u32, departure);
        abandoned
    }

    /// The context of the sample that thread `tid` left at `position` on `cpu`. May sleep.
    pub(crate) fn context(&self, tid: u32, cpu: CpuId, position: u64) -> Context {
        let place = Place { cpu, position };
        // The live state is always read first: what changes after that leaves a record.
        let task = kext::task::find(tid as Pid);
        let live_mm = task.as_deref().and_then(kext::task::mm);
        let live = task.as_deref().map(Process::of);

        let (departure, past, blind_until) = {
            let records = self.records.lock();
            (
                records.departure_after(tid, place),
                records.departure_before(tid, place),
                records.blind_until(cpu),
            )
        };
        let (process, (space, until)) = match (departure, live_mm, past) {
            (Some((departure, leaves)), _, _) => {
                let (space, until) = self.space_left(&departure.left, place);
                (departure.process, (space, until.min(leaves)))
            }
            (None, Some(mm), _) => (live.unwrap_or_default(), self.live_space(&mm, place)),
            // A thread goes on running in the kernel for a while after its exit is recorded.
            (None, None, Some(past)) if live.is_none_or(|live| live.tgid == past.process.tgid) => {
                (past.process, self.space_left(&past.left.for_good(), place))
            }
            (None, None, _) => (live.unwrap_or_default(), (None, u64::MAX)),
        };

        let blind = position < blind_until;
        Context {
            tid,
            process,
            space: space.filter(|_| !blind),
            until: if blind { until.min(blind_until) } else { until },
        }
    }

    fn space_left(&self, left: &Left, place: Place) -> (Option<Arc<Space>>, u64) {
        let version = match left {
            Left::Nothing => None,
            Left::Gone(space) => Some((space.clone(), u64::MAX)),
            Left::Abandoned(id, _) => self.records.lock().version_after(*id, place),
            Left::InUse(mm) => match mm.mmget_not_zero() {
                Some(mm) => Some(self.live_space(&mm, place)),
                None => {
                    // Holding the mm keeps its id from reuse, so its last version is its own.
                    let (records, id) = (self.records.lock(), records::space_id(mm));
                    records
                        .version_after(id, place)
                        .or_else(|| records.last_version(id))
                }
            },
        };
        version.unwrap_or((None, u64::MAX))
    }

    fn live_space(&self, mm: &MmWithUser, place: Place) -> (Option<Arc<Space>>, u64) {
        let recorded = || {
            self.records
                .lock()
                .version_after(records::space_id(mm), place)
        };
        recorded().unwrap_or_else(|| {
            let live = LockedMm::with(mm, |mm| Space::capture(mm, GFP_KERNEL)).ok();
            recorded().unwrap_or((live, u64::MAX))
        })
    }
}
