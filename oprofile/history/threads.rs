// SPDX-License-Identifier: GPL-2.0

//! One shard of the records of thread ids. Nothing here sleeps.

use super::{
    budget::Budget,
    cuts::{
        Concerned,
        NewCut,
        SamplePosition, //
    },
    os::{
        Arc,
        MmRef,
        Name,
        Names,
        Process, //
    },
    snapshot::Snapshot,
    spaces::{
        space_id,
        SpaceId, //
    },
    timelines::{
        Horizon,
        Timelines, //
    }, //
};

/// The ids of a thread and of its process.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ThreadIds {
    pub(crate) tid: u32,
    pub(crate) tgid: u32,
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

pub(super) struct Threads {
    departures: Timelines<u32, Departure>,
    renames: Timelines<u32, Name>,
    bytes: usize,
    /// No two shards' locks share a cache line.
    _padding: [u64; 26],
}

impl Threads {
    pub(super) fn new() -> Self {
        Self {
            departures: Timelines::new(),
            renames: Timelines::new(),
            bytes: 0,
            _padding: [0; 26],
        }
    }

    pub(super) fn add_rename(&mut self, all: &Budget, tid: u32, concerned: Concerned, old: Name) {
        let now = all.cut(concerned);
        // A name that no CPU has taken a sample under needs no record.
        let last = self.renames.latest(tid).next().zip(now.cut.as_ref());
        if !last.is_some_and(|(last, cut)| last.cut.is_at(cut)) {
            let store = |record| self.renames.push(tid, record);
            all.add((tid as usize, &mut self.bytes), now, old, store);
        }
    }

    pub(super) fn add_departure(&mut self, all: &Budget, tid: u32, now: NewCut, value: Departure) {
        let store = |record| self.departures.push(tid, record);
        all.add((tid as usize, &mut self.bytes), now, value, store);
    }

    /// Keeps the samples that a thread has left after its exit from the next with its id.
    ///
    /// Returns whether an earlier thread with that id has left anything.
    pub(super) fn end_post_exit(&mut self, all: &Budget, tid: u32) -> bool {
        if all.may_lack(tid as usize) {
            // The departure that would have to be repeated may be the missing one.
            all.add_reused_id(tid);
            return true;
        }
        let last = self.departures.latest(tid).next();
        let Some(mut departure) = last.map(|record| record.value.clone()) else {
            return false;
        };
        departure.left = departure.left.after_exit();
        self.add_departure(all, tid, all.cut(Concerned::Anybody), departure);
        true
    }

    /// The thread's next departure, and its position.
    pub(super) fn departure_after(&self, tid: u32, at: SamplePosition) -> Option<(Departure, u64)> {
        let record = self.departures.after(tid, at, u64::MAX).next()?;
        Some((record.value.clone(), record.cut.on(at.queue)))
    }

    pub(super) fn departure_before(&self, tid: u32, at: SamplePosition) -> Option<Departure> {
        Some(self.departures.last_before(tid, at)?.value.clone())
    }

    /// The name that the thread has had at a sample, and the position of its next rename, if that
    /// came before the cut with this `serial`.
    pub(super) fn name_at(&self, tid: u32, at: SamplePosition, serial: u64) -> Option<(Name, u64)> {
        let record = self.renames.after(tid, at, serial).next()?;
        (record.serial < serial).then(|| (record.value, record.cut.on(at.queue)))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.departures.is_empty() && self.renames.is_empty()
    }

    pub(super) fn forget_before(&mut self, all: &Budget, horizon: Horizon<'_>) {
        let bytes = self.departures.forget_before(horizon) + self.renames.forget_before(horizon);
        all.set_bytes(&mut self.bytes, bytes);
    }
}
