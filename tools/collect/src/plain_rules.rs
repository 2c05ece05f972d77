// SPDX-License-Identifier: MIT OR Apache-2.0

//! The unwinding rules of the calls that stacks have lately led through.

use oprofile_unwind::PlainRule;

const SLOTS: usize = 16 << 10;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The file's number, which is never 0, and the offset there.
    site: (u64, u64),
    rule: Option<PlainRule>,
}

/// A site's rule is forgotten when another comes to its slot.
#[derive(Default)]
pub struct PlainRules(Vec<Slot>);

impl PlainRules {
    /// The rule at an `offset` into a `file`. It is worked out if it is not known.
    #[inline]
    pub fn at(
        &mut self,
        file: u64,
        offset: u64,
        work_out: impl FnOnce() -> Option<PlainRule>,
    ) -> Option<PlainRule> {
        const GOLDEN_RATIO: u64 = 0x61c8_8646_80b5_83eb;
        let hash = (offset ^ file << 24).wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - SLOTS.ilog2());
        match self.0.get(hash as usize) {
            Some(slot) if slot.site == (file, offset) => slot.rule,
            _ => self.replace(hash as usize, (file, offset), work_out),
        }
    }

    #[cold]
    fn replace(
        &mut self,
        index: usize,
        site: (u64, u64),
        work_out: impl FnOnce() -> Option<PlainRule>,
    ) -> Option<PlainRule> {
        self.0.resize(SLOTS, Slot::default());
        let rule = work_out();
        self.0[index] = Slot { site, rule };
        rule
    }
}
