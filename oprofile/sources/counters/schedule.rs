// SPDX-License-Identifier: GPL-2.0

//! When a group's turn ends. This file needs no kernel, and is tested on the host.

/// What a group's trigger has done in its turn so far.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TurnProgress {
    /// The overflows that are still to come; below zero if the switch is late.
    pub(crate) due: i64,
    /// The time since the last overflow, or since the turn began.
    pub(crate) quiet_ns: u64,
}

impl TurnProgress {
    /// For how many milliseconds the turn may go on without an overflow. `None` if it is over.
    pub(crate) fn timeout(self, timeout_ms: u32) -> Option<u32> {
        let quiet_ms = u32::try_from(self.quiet_ns / 1_000_000).unwrap_or(u32::MAX);
        let left = timeout_ms.saturating_sub(quiet_ms);
        (self.due > 0 && left > 0).then_some(left)
    }

    /// The overflows of this group's next turn, given that it has a `weight`.
    ///
    /// A switch takes time, and would favour short turns. So what a turn has had too much, the next
    /// gets less. What it has not had is not made up for, nor is more than one turn's excess.
    pub(crate) fn next_allowance(self, weight: i64) -> i64 {
        weight.saturating_add(self.due.min(0)).max(1)
    }
}

/// Keeps the switches from taking the CPU over, which a real-time thread could do.
///
/// All turns are stretched by one factor, so the groups keep their shares.
#[derive(Default)]
pub(crate) struct Pace {
    doublings: u32,
    round_began_ns: u64,
    switching_ns: u64,
}

impl Pace {
    /// The limit of the factor, as a power of two. A weight has 32 bits.
    const MOST_DOUBLINGS: u32 = 24;

    pub(crate) fn stretch(&self, weight: i64) -> i64 {
        weight.saturating_mul(1 << self.doublings)
    }

    pub(crate) fn add_switch(&mut self, duration_ns: u64) {
        self.switching_ns = self.switching_ns.saturating_add(duration_ns);
    }

    /// Adjusts the factor, once each group has had a turn since the last call.
    pub(crate) fn end_round(&mut self, now_ns: u64) {
        let round_ns = now_ns.saturating_sub(self.round_began_ns);
        if self.switching_ns > round_ns / 4 {
            self.doublings = (self.doublings + 1).min(Self::MOST_DOUBLINGS);
        } else if self.switching_ns < round_ns / 16 {
            self.doublings = self.doublings.saturating_sub(1);
        }
        (self.round_began_ns, self.switching_ns) = (now_ns, 0);
    }
}
