// SPDX-License-Identifier: GPL-2.0

//! The processes whose samples the reader wants, if it does not want all.

use super::os::{
    Arc,
    Atomic,
    KVVec,
    Relaxed,
    Result,
    GFP_KERNEL,
    ID_LIMIT, //
};

/// The first process that is followed. Ids are those of the initial namespace.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Follow {
    /// The process with this id.
    Process(u32),
    /// The next program that a child of this process runs.
    CommandOf(u32),
}

/// A bit for each process id, which lasts until that id is given out again.
pub(crate) struct Members(KVVec<Atomic<u64>>);

impl Members {
    /// Takes no lock, and is safe in an NMI.
    pub(crate) fn contains(&self, tgid: u32) -> bool {
        let word = self.0.get((tgid / u64::BITS) as usize);
        word.is_some_and(|word| word.load(Relaxed) >> (tgid % u64::BITS) & 1 == 1)
    }
}

/// The followed processes. A process is followed if its maker was, whoever becomes its parent
/// later.
pub(crate) struct FollowedSet {
    pub(super) follow: Follow,
    /// The process whose child's program is still awaited, or 0.
    parent: Atomic<u32>,
    /// The child that will be followed once it has called exec, or 0.
    pending_child: Atomic<u32>,
    /// Only this set writes to the bits. A source reads them in its interrupts.
    members: Arc<Members>,
}

impl FollowedSet {
    pub(crate) fn new(follow: Follow) -> Result<Self> {
        let length = ID_LIMIT.div_ceil(u64::BITS) as usize;
        let mut words = KVVec::with_capacity(length, GFP_KERNEL)?;
        for _ in 0..length {
            words.push(Atomic::new(0), GFP_KERNEL)?;
        }
        Ok(Self {
            follow,
            parent: Atomic::new(match follow {
                Follow::CommandOf(parent) => parent,
                Follow::Process(_) => 0,
            }),
            pending_child: Atomic::new(0),
            members: Arc::new(Members(words), GFP_KERNEL)?,
        })
    }

    pub(crate) fn members(&self) -> Arc<Members> {
        self.members.clone()
    }

    pub(super) fn has(&self, tgid: u32) -> bool {
        self.members.contains(tgid)
    }

    pub(super) fn set(&self, tgid: u32, is_member: bool) {
        let Some(word) = self.members.0.get((tgid / u64::BITS) as usize) else {
            return;
        };
        let (bit, mut old) = (1 << (tgid % u64::BITS), word.load(Relaxed));
        while (old & bit != 0) != is_member {
            match word.cmpxchg(old, old ^ bit, Relaxed) {
                Ok(_) => break,
                Err(newer) => old = newer,
            }
        }
    }

    pub(super) fn note_birth(&self, maker: u32, child: u32) {
        if maker != 0 && self.parent.load(Relaxed) == maker {
            self.pending_child.store(child, Relaxed);
        } else if self.pending_child.load(Relaxed) == child {
            let _ = self.pending_child.cmpxchg(child, 0, Relaxed);
        }
        self.set(child, self.has(maker));
    }

    pub(super) fn note_exec(&self, tgid: u32) {
        if self.pending_child.load(Relaxed) == tgid {
            self.parent.store(0, Relaxed);
            self.set(tgid, true);
        }
    }
}
