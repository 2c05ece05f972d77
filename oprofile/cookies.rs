// SPDX-License-Identifier: GPL-2.0

//! The numbers that stand for files in the stream.

use kernel::{
    prelude::*,
    rbtree::RBTree, //
};
use kext::path::{
    MappedFile,
    Path,
    PathId, //
};

const MAX_COOKIES: usize = 65536;
/// OProfile's own daemon hashes the bits from this one up.
const SHIFT: u32 = 7;

/// Each cookie holds its file until the jar is dropped, so it never comes to mean another.
#[derive(Default)]
pub(crate) struct CookieJar {
    cookies: RBTree<PathId, u64>,
    paths: KVVec<Path>,
}

impl CookieJar {
    /// Returns `None` if the jar is full, or memory is short.
    pub(crate) fn cookie(&mut self, file: &MappedFile) -> Option<u64> {
        let id = file.id();
        if let Some(cookie) = self.cookies.get(&id) {
            return Some(*cookie);
        }
        if self.paths.len() == MAX_COOKIES {
            return None;
        }
        self.paths.push(file.path(), GFP_KERNEL).ok()?;
        let cookie = (self.paths.len() as u64) << SHIFT;
        self.cookies
            .try_create_and_insert(id, cookie, GFP_KERNEL)
            .ok()?;
        Some(cookie)
    }

    pub(crate) fn path(&self, cookie: u64) -> Option<&Path> {
        let number = cookie >> SHIFT;
        let path = self.paths.get((number as usize).checked_sub(1)?);
        path.filter(|_| number << SHIFT == cookie)
    }
}
