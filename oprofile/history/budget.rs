// SPDX-License-Identifier: GPL-2.0

//! What all shards of the history share: the bound on their memory, and the holes.

use super::{
    cuts::{
        Concerned,
        Cutter,
        NewCut, //
    },
    holes::Holes,
    os::{
        self,
        Atomic,
        Pinned,
        Queues,
        Relaxed,
        Result,
        SpinLock, //
    },
    snapshot::Snapshot,
    timelines::{
        Horizon,
        Record,
        BYTES_OF_A_RECORD, //
    }, //
};

const MAX_BYTES: usize = 32 << 20;
const CROWDED: usize = MAX_BYTES / 32;
const URGENT: usize = MAX_BYTES / 4;

/// How much room the records take.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fill {
    Low,
    /// It is time to drain every queue and forget.
    Crowded,
    /// The next sweep cannot wait.
    Urgent,
}

struct AllHoles {
    /// The thread ids and address spaces that lack a record.
    lacking: Holes,
    /// The thread ids that were given out again while they lacked one. These are kept apart,
    /// because births would otherwise keep a hole open for ever.
    reused: Holes,
}

/// Its lock is taken only while there is a hole. A hole is made under the lock of its key's shard,
/// so whoever has taken that since will see it.
pub(super) struct Budget {
    pub(super) cutter: Cutter,
    bytes: Atomic<usize>,
    has_holes: Atomic<bool>,
    holes: Pinned<SpinLock<AllHoles>>,
}

impl Budget {
    pub(super) fn new(queues: Queues) -> Result<Self> {
        let cutter = Cutter::new(queues)?;
        let holes = AllHoles {
            lacking: Holes::new(cutter.most_queues())?,
            reused: Holes::new(cutter.most_queues())?,
        };
        Ok(Self {
            cutter,
            bytes: Atomic::new(0),
            has_holes: Atomic::new(false),
            holes: os::new_lock(holes)?,
        })
    }

    fn bytes(&self) -> usize {
        self.bytes.load(Relaxed) + Snapshot::total_bytes()
    }

    pub(super) fn fill(&self) -> Fill {
        match self.bytes() {
            ..CROWDED => Fill::Low,
            CROWDED..URGENT => Fill::Crowded,
            URGENT.. => Fill::Urgent,
        }
    }

    /// Charges an entry of a cache to `own`, the bytes of a shard, if half of the room is free.
    pub(super) fn take_spare_room(&self, own: &mut usize) -> bool {
        let has_room = self.bytes() < MAX_BYTES / 2;
        if has_room {
            self.set_bytes(own, *own + BYTES_OF_A_RECORD);
        }
        has_room
    }

    /// Changes `own`, the bytes of a shard.
    pub(super) fn set_bytes(&self, own: &mut usize, bytes: usize) {
        match bytes.checked_sub(*own) {
            Some(0) => {}
            Some(more) => self.bytes.add(more, Relaxed),
            None => drop(self.bytes.fetch_sub(*own - bytes, Relaxed)),
        }
        *own = bytes;
    }

    pub(super) fn cut(&self, concerned: Concerned) -> NewCut {
        self.cutter.cut(concerned)
    }

    /// Has `store` keep a record, and charges that to `own`. If that cannot be done, `key`, which
    /// is the thread's or the space's id, gets a hole.
    pub(super) fn add<T>(
        &self,
        (key, own): (usize, &mut usize),
        NewCut { cut, serial }: NewCut,
        value: T,
        store: impl FnOnce(Record<T>) -> Result,
    ) {
        let cut = cut.filter(|_| self.bytes() < MAX_BYTES);
        let record = cut.map(|cut| Record { cut, serial, value });
        let bytes = record.as_ref().map_or(0, Record::bytes);
        match record.map(store) {
            Some(Ok(())) => self.set_bytes(own, *own + bytes),
            _ => self.add_hole(key, |all| &mut all.lacking),
        }
    }

    /// Notes that the id `tid`, which lacks a record, has been given out again.
    pub(super) fn add_reused_id(&self, tid: u32) {
        self.add_hole(tid as usize, |all| &mut all.reused);
    }

    fn add_hole(&self, key: usize, kind: fn(&mut AllHoles) -> &mut Holes) {
        let mut all = self.holes.lock();
        self.has_holes.store(true, Relaxed);
        kind(&mut all).add(key, self.cutter.positions(), self.cutter.next_serial());
    }

    fn ask_holes<R: Default>(&self, question: impl FnOnce(&AllHoles) -> R) -> R {
        match self.has_holes() {
            true => question(&self.holes.lock()),
            false => R::default(),
        }
    }

    pub(super) fn has_holes(&self) -> bool {
        self.has_holes.load(Relaxed)
    }

    /// Whether a record of this thread id or space may be missing, at any position.
    pub(super) fn may_lack(&self, key: usize) -> bool {
        self.ask_holes(|all| all.lacking.contains(key))
    }

    /// The position in `queue` before which it is not known who had the id `tid`.
    pub(super) fn thread_hole_end(&self, tid: u32, queue: usize) -> u64 {
        let key = tid as usize;
        self.ask_holes(|all| (all.lacking.until(key, queue)).max(all.reused.until(key, queue)))
    }

    /// The position in `queue` before which it is not known what was mapped in the space `key`.
    pub(super) fn space_hole_end(&self, key: usize, queue: usize) -> u64 {
        self.ask_holes(|all| all.lacking.until(key, queue))
    }

    pub(super) fn forget_holes_before(&self, horizon: Horizon<'_>) {
        let mut all = self.holes.lock();
        all.lacking.forget_before(horizon);
        all.reused.forget_before(horizon);
        (self.has_holes).store(!all.lacking.is_empty() || !all.reused.is_empty(), Relaxed);
    }
}
