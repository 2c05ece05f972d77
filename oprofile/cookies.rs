// SPDX-License-Identifier: GPL-2.0

//! The numbers that stand for files in the stream.

use crate::uapi::*;
use kernel::{
    prelude::*,
    rbtree::RBTree, //
};
use kext::path::{
    FileId,
    MappedFile,
    Path,
    Paths, //
};

const MAX_COOKIES: u64 = OPROFILE_MAX_COOKIES as u64;
/// OProfile's own daemon hashes the bits from this one up.
const SHIFT: u32 = 7;

/// A cookie stands for one state of one file, and never comes to mean another.
///
/// It holds the file until the reader takes that. Only then can a later cookie have its slot.
#[derive(Default)]
pub(crate) struct CookieJar {
    cookies: RBTree<FileId, u64>,
    /// A ring.
    slots: KVVec<(FileId, Option<Paths>)>,
    made: u64,
    /// By the last read. Were later ones offered, a reader might never be done with taking.
    offered: u64,
    taken: u64,
}

fn cookie_of(ordinal: u64) -> u64 {
    (ordinal + 1) << SHIFT
}

fn slot_of(ordinal: u64) -> usize {
    (ordinal % MAX_COOKIES) as usize
}

impl CookieJar {
    /// Returns `None` if the jar is full, or memory is short.
    pub(crate) fn cookie(&mut self, file: &MappedFile) -> Option<u64> {
        let id = file.id();
        if let Some(cookie) = self.cookies.get(&id) {
            return Some(*cookie);
        }
        if self.made - self.taken == MAX_COOKIES {
            return None;
        }
        let (cookie, entry) = (cookie_of(self.made), (id, Some(file.paths())));
        match self.slots.get_mut(slot_of(self.made)) {
            Some(slot) => {
                self.cookies.remove(&slot.0);
                *slot = entry;
            }
            None => self.slots.push(entry, GFP_KERNEL).ok()?,
        }
        self.made += 1;
        // Without this entry, the file's next sample just makes another cookie.
        let _ = self.cookies.try_create_and_insert(id, cookie, GFP_KERNEL);
        Some(cookie)
    }

    pub(crate) fn holds_files(&self) -> bool {
        self.taken < self.made
    }

    /// The file of a cookie that has not been taken.
    pub(crate) fn path(&self, cookie: u64) -> Option<&Path> {
        let ordinal = (cookie >> SHIFT).checked_sub(1)?;
        let is_held = cookie_of(ordinal) == cookie && (self.taken..self.made).contains(&ordinal);
        let (_, held) = self.slots.get(slot_of(ordinal)).filter(|_| is_held)?;
        Some(&held.as_ref()?.name)
    }

    /// The reader has been sent the cookies so far.
    pub(crate) fn offer(&mut self) {
        self.offered = self.made;
    }

    /// Offers the oldest file that is held to `deliver`, and lets go of it if that succeeds.
    pub(crate) fn take(&mut self, deliver: impl FnOnce(&Paths, oprofile_file) -> Result) -> Result {
        if self.taken == self.offered {
            return Err(ENOENT);
        }
        let (id, held) = self.slots.get_mut(slot_of(self.taken)).ok_or(ENOENT)?;
        let (paths, stamp) = (held.as_ref().ok_or(ENOENT)?, id.2);
        let description = oprofile_file {
            kind: OPROFILE_FILE_IMAGE.into(),
            cookie: cookie_of(self.taken),
            size: stamp.size,
            mtime: stamp.mtime,
            ctime: stamp.ctime,
            links: stamp.links.into(),
            renamed: paths.name.is_renamed_since(&stamp).into(),
            ..Default::default()
        };
        deliver(paths, description)?;
        *held = None;
        self.taken += 1;
        Ok(())
    }
}
