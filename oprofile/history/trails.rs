// SPDX-License-Identifier: GPL-2.0

//! The CPUs that each young thread has run on. No other CPU can have a sample of it.

use super::os::{
    Atomic,
    KVVec,
    Relaxed,
    Result,
    GFP_KERNEL,
    ID_LIMIT, //
};

/// A thread's trail is forgotten at the birth of another whose id is equal modulo this.
const SLOTS: u32 = if ID_LIMIT > 1 << 17 {
    8192
} else {
    ID_LIMIT / 16
};
/// The most CPUs that a thread can have left, before its trail is forgotten.
pub(super) const MOST_LEFT: usize = 4;

const CPU_BITS: usize = 10;
const SHARES_SPACE: u64 = 1 << (MOST_LEFT * CPU_BITS);
const OWNER_SHIFT: usize = MOST_LEFT * CPU_BITS + 1;
const UNKNOWN: u64 = 0;

/// One word: one more than each CPU that the thread has left, [`SHARES_SPACE`], and its owner.
#[derive(Clone, Copy)]
pub(super) struct Trail(u64);

impl Trail {
    /// The CPUs that the thread has left.
    pub(super) fn left(self) -> impl Iterator<Item = usize> {
        let fields = (0..MOST_LEFT).map(move |index| self.0 >> (index * CPU_BITS));
        fields.map_while(|field| (field as usize % (1 << CPU_BITS)).checked_sub(1))
    }

    /// Whether another thread has ever run in the thread's address space.
    pub(super) fn shares_space(self) -> bool {
        self.0 & SHARES_SPACE != 0
    }

    fn with(self, cpu: usize) -> u64 {
        match self.left().count() {
            _ if self.left().any(|known| known == cpu) => self.0,
            count @ ..MOST_LEFT if cpu + 1 < 1 << CPU_BITS => {
                self.0 | (cpu as u64 + 1) << (count * CPU_BITS)
            }
            _ => UNKNOWN,
        }
    }
}

/// The trails of the threads that were born in this run. No method takes a lock.
pub(super) struct Trails(KVVec<Atomic<u64>>);

fn owner(tid: u32) -> u64 {
    u64::from(tid / SLOTS + 1)
}

impl Trails {
    pub(super) fn new() -> Result<Self> {
        let mut slots = KVVec::with_capacity(SLOTS as usize, GFP_KERNEL)?;
        for _ in 0..SLOTS {
            slots.push(Atomic::new(UNKNOWN), GFP_KERNEL)?;
        }
        Ok(Self(slots))
    }

    fn slot(&self, tid: u32) -> &Atomic<u64> {
        &self.0[(tid % SLOTS) as usize]
    }

    /// The trail of the current thread. The scheduler's locks order it after that thread's moves.
    pub(super) fn of(&self, tid: u32) -> Option<Trail> {
        let word = self.slot(tid).load(Relaxed);
        (word >> OWNER_SHIFT == owner(tid)).then_some(Trail(word))
    }

    /// Begins the trail of a thread that has yet to run.
    pub(super) fn begin(&self, tid: u32, shares_space: bool) {
        let word = owner(tid) << OWNER_SHIFT | if shares_space { SHARES_SPACE } else { 0 };
        self.slot(tid).store(word, Relaxed);
    }

    pub(super) fn forget(&self, tid: u32) {
        self.change(tid, |_| UNKNOWN);
    }

    pub(super) fn note_leaving(&self, tid: u32, cpu: usize) {
        self.change(tid, |trail| trail.with(cpu));
    }

    pub(super) fn set_shares_space(&self, tid: u32, shares_space: bool) {
        self.change(tid, |Trail(word)| match shares_space {
            true => word | SHARES_SPACE,
            false => word & !SHARES_SPACE,
        });
    }

    fn change(&self, tid: u32, change: impl Fn(Trail) -> u64) {
        while let Some(old) = self.of(tid) {
            let new = change(old);
            if new == old.0 || self.slot(tid).cmpxchg(old.0, new, Relaxed).is_ok() {
                return;
            }
        }
    }
}
