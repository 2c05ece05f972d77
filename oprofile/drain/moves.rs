// SPDX-License-Identifier: GPL-2.0

//! When processes have last moved to another cgroup.
//!
//! The kernel tells of a move only afterwards, and with interrupts off. So the history can have no
//! record of it, and a sample's time has to say on which side it lies.

use kernel::{
    prelude::*,
    sync::atomic::{
        Atomic,
        Relaxed, //
    }, //
};
use kext::task::ID_LIMIT;

/// A process's last move is forgotten at that of another whose id is equal modulo this.
const SLOTS: usize = 1024;
const ID_BITS: u32 = ID_LIMIT.next_power_of_two().ilog2();
/// Times are kept in units of about a millisecond.
const UNIT_BITS: u32 = 20;

/// Each slot has a time above a process's id.
pub(super) struct Moves(KBox<[Atomic<u64>; SLOTS]>);

impl Moves {
    pub(super) fn new() -> Result<Self> {
        let slots = pin_init::init_array_from_fn(|_| Atomic::new(0));
        Ok(Self(KBox::init(slots, GFP_KERNEL)?))
    }

    pub(super) fn note(&self, tgid: u32, now_ns: u64) {
        let slot = (now_ns >> UNIT_BITS) << ID_BITS | u64::from(tgid);
        self.0[tgid as usize % SLOTS].store(slot, Relaxed);
    }

    /// Whether the process has moved after the time `from`, and no later than `to`.
    pub(super) fn has_moved(&self, tgid: u32, from: u64, to: u64) -> bool {
        let slot = self.0[tgid as usize % SLOTS].load(Relaxed);
        let time = (slot >> ID_BITS) << UNIT_BITS;
        slot % (1 << ID_BITS) == u64::from(tgid) && from < time && time <= to
    }
}
