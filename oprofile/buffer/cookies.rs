// SPDX-License-Identifier: GPL-2.0

//! The numbers that stand for files in the stream.

use crate::{
    history::CodeFile,
    uapi::*, //
};
use kernel::{
    prelude::*,
    rbtree::RBTree,
    sync::Arc, //
};
use kext::path::{
    FileId,
    OwnedPath,
    Paths, //
};

const MAX_COOKIES: u64 = OPROFILE_MAX_COOKIES as u64;
/// The most cookies that one lane remembers.
const MAX_KNOWN: usize = 4096;
/// OProfile's own daemon hashes the bits from this one up.
const SHIFT: u32 = 7;

/// A file for the reader to take.
pub(crate) struct PendingFile {
    /// The file, or `None` if its file system has been unmounted.
    pub(crate) paths: Option<Paths>,
    pub(crate) description: oprofile_file,
    /// The file's path. It is empty if the name of `paths` will do.
    pub(crate) path: KVec<u8>,
}

/// A state of a file, and whether its samples may be of earlier contents.
pub(super) type Key = (FileId, bool);

/// What is kept of a cookie's file until the reader takes it.
struct Untaken {
    build_id: u64,
    mount_point: Option<Arc<KVec<u8>>>,
    /// The file or, after an unmount, only the text of its path.
    file: Result<Paths, KVec<u8>>,
}

impl Untaken {
    /// The path that the file had in its process, even if its mount has gone since.
    fn path(&self) -> Option<KVec<u8>> {
        let mut path = KVec::new();
        let name = match &self.file {
            Ok(paths) => &paths.name,
            Err(text) => return path.extend_from_slice(text, GFP_KERNEL).ok().map(|()| path),
        };
        let mut buffer = KVec::from_elem(0, OPROFILE_MAX_PATH as usize, GFP_KERNEL).ok()?;
        let mut skipped = 0;
        if let Some(mount_point) = self.mount_point.as_ref().filter(|_| name.is_detached()) {
            path.extend_from_slice(mount_point, GFP_KERNEL).ok()?;
            let now = name.mount_text(&mut buffer)?;
            skipped = now.strip_suffix(b"/").unwrap_or(now).len();
        }
        let rest = name.text(&mut buffer)?.get(skipped..)?;
        path.extend_from_slice(rest, GFP_KERNEL).ok()?;
        (path.len() <= OPROFILE_MAX_PATH as usize).then_some(path)
    }

    fn lies_on(&self, device: u32) -> bool {
        let lies_on = |paths: &Paths| [&paths.name, &paths.contents].map(|path| path.device());
        (self.file.as_ref()).is_ok_and(|paths| lies_on(paths).contains(&device))
    }
}

/// A cookie stands for one state of one file, and never comes to mean another.
///
/// It holds the file until the reader takes that. Only then can a later cookie have its slot.
#[derive(Default)]
pub(crate) struct CookieTable {
    cookies: RBTree<Key, u64>,
    /// A ring with a slot for each of the last cookies.
    slots: KVVec<(Key, Option<Untaken>)>,
    made: u64,
    /// The cookies made up to the last read. Were later ones offered, a reader might never be done
    /// with taking.
    offered: u64,
    taken: u64,
    retired: u64,
}

fn cookie_of(ordinal: u64) -> u64 {
    (ordinal + 1) << SHIFT
}

fn slot_of(ordinal: u64) -> usize {
    (ordinal % MAX_COOKIES) as usize
}

impl CookieTable {
    /// Returns `None` if the table is full, or memory is short.
    pub(super) fn cookie(&mut self, key: Key, code: &CodeFile) -> Option<u64> {
        if let Some(cookie) = self.cookies.get(&key) {
            return Some(*cookie);
        }
        if self.made - self.taken == MAX_COOKIES {
            return None;
        }
        let untaken = Untaken {
            build_id: code.contents.build_id,
            mount_point: code.mount_point.clone(),
            file: Ok(code.file.paths()),
        };
        let (cookie, entry) = (cookie_of(self.made), (key, Some(untaken)));
        match self.slots.get_mut(slot_of(self.made)) {
            Some(slot) => {
                self.cookies.remove(&slot.0);
                self.retired += 1;
                *slot = entry;
            }
            None => self.slots.push(entry, GFP_KERNEL).ok()?,
        }
        self.made += 1;
        // Without this entry, the file's next sample just makes another cookie.
        let _ = self.cookies.try_create_and_insert(key, cookie, GFP_KERNEL);
        Some(cookie)
    }

    /// The number of cookies that no further sample may have.
    pub(super) fn retired(&self) -> u64 {
        self.retired
    }

    /// Whether there are files that the reader can take only after another read.
    pub(crate) fn has_unoffered(&self) -> bool {
        self.offered < self.made
    }

    fn untaken(&self, ordinal: u64) -> Option<(&Key, &Untaken)> {
        let is_untaken = (self.taken..self.made).contains(&ordinal);
        let (key, untaken) = self.slots.get(slot_of(ordinal)).filter(|_| is_untaken)?;
        Some((key, untaken.as_ref()?))
    }

    /// Whether any file is held that lies on this file system.
    pub(crate) fn holds_files_of(&self, device: u32) -> bool {
        let mut all = (self.taken..self.made).filter_map(|ordinal| self.untaken(ordinal));
        all.any(|(_, untaken)| untaken.lies_on(device))
    }

    /// Lets go of the files of a file system. Their later samples get new cookies.
    pub(crate) fn drop_files_of(&mut self, device: u32) {
        for ordinal in self.taken..self.made {
            if let Some((key, Some(untaken))) = self.slots.get_mut(slot_of(ordinal)) {
                if untaken.lies_on(device) {
                    untaken.file = Err(untaken.path().unwrap_or_default());
                    self.cookies.remove(key);
                    self.retired += 1;
                }
            }
        }
    }

    /// The file of a cookie that has not been taken.
    pub(crate) fn path(&self, cookie: u64) -> Option<&OwnedPath> {
        let ordinal = (cookie >> SHIFT).checked_sub(1)?;
        let (_, untaken) = self
            .untaken(ordinal)
            .filter(|_| cookie_of(ordinal) == cookie)?;
        Some(&untaken.file.as_ref().ok()?.name)
    }

    /// The reader has been sent the cookies so far.
    pub(crate) fn offer(&mut self) {
        self.offered = self.made;
    }

    /// The oldest file that the reader can take. It stays until [`CookieTable::take`].
    pub(crate) fn next_pending(&self) -> Option<PendingFile> {
        let ((id, is_overwritten), untaken) =
            (self.untaken(self.taken)).filter(|_| self.taken < self.offered)?;
        let paths = untaken.file.as_ref().ok();
        let has_true_name = paths.is_some_and(|paths| !paths.name.is_detached());
        let is_renamed = paths.is_some_and(|paths| paths.name.name_hash() != id.name_hash);
        let has_new_access =
            paths.is_some_and(|paths| paths.contents.stamp().access != id.stamp.access);
        let path = (!has_true_name).then(|| untaken.path());
        let path = path.flatten().unwrap_or_default();
        let description = oprofile_file {
            kind: OPROFILE_FILE_IMAGE.into(),
            cookie: cookie_of(self.taken),
            size: id.stamp.size,
            mtime: id.stamp.mtime,
            ctime: id.stamp.ctime,
            links: id.stamp.links.into(),
            renamed: is_renamed.into(),
            build_id: untaken.build_id,
            access_changed: has_new_access.into(),
            overwritten: (*is_overwritten).into(),
            path_length: path.len() as u64,
            ..Default::default()
        };
        Some(PendingFile {
            paths: paths.cloned(),
            description,
            path,
        })
    }

    /// Lets go of the file that has been offered with this cookie.
    pub(crate) fn take(&mut self, cookie: u64) {
        if cookie == cookie_of(self.taken) {
            if let Some((_, untaken)) = self.slots.get_mut(slot_of(self.taken)) {
                *untaken = None;
            }
            self.taken += 1;
        }
    }
}

/// The cookies that one lane has used, which spare it the lock of the [`CookieTable`].
#[derive(Default)]
pub(super) struct KnownCookies {
    cookies: RBTree<Key, u64>,
    count: usize,
    /// The table's [`CookieTable::retired`] before these were looked up.
    retired: u64,
}

impl KnownCookies {
    /// Forgets all cookies if the table has `retired` any since the last call.
    #[inline]
    pub(super) fn get(&mut self, key: &Key, retired: u64) -> Option<u64> {
        if self.retired != retired || self.count == MAX_KNOWN {
            *self = Self {
                retired,
                ..Self::default()
            };
        }
        self.cookies.get(key).copied()
    }

    pub(super) fn insert(&mut self, key: Key, cookie: u64) {
        // Without this entry, the table is asked again.
        let _ = self.cookies.try_create_and_insert(key, cookie, GFP_KERNEL);
        self.count += 1;
    }
}
