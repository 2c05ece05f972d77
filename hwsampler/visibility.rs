// SPDX-License-Identifier: GPL-2.0

//! Learning whether a machine shows each entry as soon as it has taken the sample.
//!
//! IBM's public documents leave that open. If entries can appear late, a position that is read
//! from memory is too low, and samples would be blamed on code that was mapped after them.
//!
//! This file needs no kernel, and is tested on the host.

use crate::position::ENTRIES_PER_BLOCK;

/// The ring's position, as memory showed it around one pause of the sampler.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pause {
    /// The position during the pause before this one.
    pub(crate) previous: u64,
    /// The position just before this pause.
    pub(crate) before: u64,
    /// The position during this pause, when every entry is visible.
    pub(crate) during: u64,
}

/// A machine that shows entries in groups passes one pause by luck, but hardly this many.
const PAUSES_TO_TRUST: i32 = 6;

/// What the pauses so far have shown: the number that spoke for prompt entries, or -1 for good.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Evidence(pub(crate) i32);

impl Evidence {
    /// Whether a position can be read from memory without a pause.
    pub(crate) fn entries_are_prompt(self) -> bool {
        self.0 >= PAUSES_TO_TRUST
    }

    /// Takes one more pause into account.
    pub(crate) fn after(self, pause: Pause) -> Self {
        // Any machine shows the entries of a full block, and those from before the last pause.
        let is_telling =
            pause.during != pause.previous && pause.during % ENTRIES_PER_BLOCK as u64 != 0;
        match pause.during.saturating_sub(pause.before) {
            0 if is_telling && self.0 >= 0 => Self((self.0 + 1).min(PAUSES_TO_TRUST)),
            // One sample may have been taken between the look and the pause.
            0 | 1 => self,
            _ => Self(-1),
        }
    }
}
