// SPDX-License-Identifier: GPL-2.0

//! For some address spaces, the last range that was found to hold no code.
//!
//! An allocator keeps unmapping and protecting the same addresses, and asking the kernel what lies
//! there costs as much as all else that we add to such a call.

use super::{
    os::{
        self,
        smp_mb,
        Acquire,
        Atomic,
        KBox,
        Read,
        Relaxed,
        Release,
        Result, //
    },
    spaces::SpaceId, //
};
use core::ops::Range;

const SLOTS: usize = 32;
/// No address space has these ids.
const EMPTY: usize = 0;
const BUSY: usize = 1;

/// Spaces may share a slot, but do not share its cache line with those of other slots.
#[repr(C)]
struct CachedRange {
    owner: Atomic<usize>,
    start: Atomic<u64>,
    end: Atomic<u64>,
    _padding: [u64; 29],
}

/// Each method's caller holds the space's write lock, or its only thread has yet to run.
pub(super) struct DataRanges {
    slots: KBox<[CachedRange; SLOTS]>,
}

impl DataRanges {
    pub(super) fn new() -> Result<Self> {
        let slots = os::new_array(|| CachedRange {
            owner: Atomic::new(EMPTY),
            start: Atomic::new(0),
            end: Atomic::new(0),
            _padding: [0; 29],
        })?;
        Ok(Self { slots })
    }

    #[inline]
    fn slot(&self, id: SpaceId) -> &CachedRange {
        // An `mm_struct` takes a KiB or two.
        &self.slots[(id.0 >> 10) % SLOTS]
    }

    #[inline]
    pub(super) fn contains(&self, id: SpaceId, range: &Range<u64>) -> bool {
        let slot = self.slot(id);
        let fits = slot.start.load(Relaxed) <= range.start && range.end <= slot.end.load(Relaxed);
        // Another space takes the slot before it writes its range, and we cannot take it back.
        smp_mb(Read);
        fits && slot.owner.load(Relaxed) == id.0
    }

    pub(super) fn set(&self, id: SpaceId, range: Range<u64>) {
        let slot = self.slot(id);
        if slot.owner.xchg(BUSY, Acquire) != BUSY {
            slot.start.store(range.start, Release);
            slot.end.store(range.end, Release);
            slot.owner.store(id.0, Release);
        }
    }

    /// The space may get new code, or its id stands for a new space.
    pub(super) fn forget(&self, id: SpaceId) {
        let _ = self.slot(id).owner.cmpxchg(id.0, EMPTY, Relaxed);
    }
}
