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

/// A process's moves are forgotten at those of another whose id is equal modulo this.
const SLOTS: usize = 512;
const ID_BITS: u32 = ID_LIMIT.next_power_of_two().ilog2();
/// Times are kept in units of about a millisecond.
const UNIT_BITS: u32 = 20;

/// Each slot has the last moves, the latest first, as times above a process's id.
pub(super) struct Moves(KBox<[[Atomic<u64>; 4]; SLOTS]>);

impl Moves {
    pub(super) fn new() -> Result<Self> {
        let slots = pin_init::init_array_from_fn(|_| [const { Atomic::new(0) }; 4]);
        Ok(Self(KBox::init(slots, GFP_KERNEL)?))
    }

    /// The kernel makes one move at a time.
    pub(super) fn note(&self, tgid: u32, now_ns: u64) {
        let mut next = (now_ns >> UNIT_BITS) << ID_BITS | u64::from(tgid);
        for word in &self.0[tgid as usize % SLOTS] {
            next = word.xchg(next, Relaxed);
        }
    }

    /// Whether the process has moved after the time `from`, and no later than `to`.
    pub(super) fn has_moved(&self, tgid: u32, from: u64, to: u64) -> bool {
        let moves = self.0[tgid as usize % SLOTS]
            .iter()
            .map(|word| word.load(Relaxed));
        moves.take_while(|word| *word != 0).any(|word| {
            let time = (word >> ID_BITS) << UNIT_BITS;
            word % (1 << ID_BITS) == u64::from(tgid) && from < time && time <= to
        })
    }
}
