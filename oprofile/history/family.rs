// SPDX-License-Identifier: GPL-2.0

//! The processes whose samples the reader wants, if it does not want all.

use kernel::prelude::*;

/// Where a family begins. Ids are those of the initial namespace.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Follow {
    /// With this process.
    Process(u32),
    /// With the next program that a child of this process runs.
    CommandOf(u32),
}

/// A process belongs to it if its maker did, whoever becomes its parent later.
pub(super) struct Family {
    follow: Follow,
    /// The child that will belong to it once it has called exec.
    heir: Option<u32>,
    /// A bit for each id, which lasts until that id is given out again.
    members: KVVec<u64>,
}

impl Family {
    pub(super) fn new(follow: Follow) -> Result<Self> {
        let words = kext::task::ID_LIMIT.div_ceil(u64::BITS) as usize;
        Ok(Self {
            follow,
            heir: None,
            members: KVVec::from_elem(0, words, GFP_KERNEL)?,
        })
    }

    pub(super) fn has(&self, tgid: u32) -> bool {
        let word = self.members.get((tgid / u64::BITS) as usize);
        word.is_some_and(|word| word >> (tgid % u64::BITS) & 1 == 1)
    }

    pub(super) fn set(&mut self, tgid: u32, is_member: bool) {
        if let Some(word) = self.members.get_mut((tgid / u64::BITS) as usize) {
            let bit = tgid % u64::BITS;
            *word = *word & !(1 << bit) | u64::from(is_member) << bit;
        }
    }

    pub(super) fn note_birth(&mut self, maker: u32, child: u32) {
        self.heir.take_if(|heir| *heir == child);
        if self.follow == Follow::CommandOf(maker) {
            self.heir = Some(child);
        }
        self.set(child, self.has(maker));
    }

    pub(super) fn note_exec(&mut self, tgid: u32) {
        if self.heir == Some(tgid) {
            self.follow = Follow::Process(tgid);
            self.set(tgid, true);
        }
    }
}
