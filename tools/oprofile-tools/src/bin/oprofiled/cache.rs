// SPDX-License-Identifier: MIT OR Apache-2.0

//! The session's copies of images, of which the least recently used make room for new ones.

use crate::tenancy::is_cache_tag;
use oprofile_store::Tree;
use std::{
    collections::{BTreeMap, HashMap},
    fs::{File, Permissions},
    io::{self, Read, Seek},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

/// What a copy takes at least, with its directories.
const LEAST_SIZE: u64 = 16 << 10;

struct Entry {
    size: u64,
    /// The clock at its last use.
    used: u64,
}

pub struct Cache {
    tree: Tree,
    directory: PathBuf,
    limit: u64,
    entries: HashMap<PathBuf, Entry>,
    /// Their paths, by the clock at their last use.
    by_use: BTreeMap<u64, PathBuf>,
    size: u64,
    clock: u64,
}

impl Cache {
    /// Takes over what earlier daemons have left, as far as that fits into `limit` bytes.
    pub fn open(tree: Tree, directory: PathBuf, limit: u64) -> Self {
        let files = WalkDir::new(&directory).into_iter().flatten();
        let files = files.filter_map(|entry| Some((entry.metadata().ok()?, entry.into_path())));
        let files = files.filter(|(file, path)| file.is_file() && !is_cache_tag(path, &directory));
        let mut files: Vec<_> = files.collect();
        files.sort_by_key(|(file, _)| (file.ctime(), file.ctime_nsec()));

        let mut cache = Self {
            tree,
            directory,
            limit,
            entries: HashMap::new(),
            by_use: BTreeMap::new(),
            size: 0,
            clock: 0,
        };
        for (file, path) in files {
            cache.enter(path, file.len());
        }
        cache.shrink_to(limit);
        cache
    }

    /// The bytes that all copies may take.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn touch(&mut self, path: &Path) {
        self.clock += 1;
        if let Some(entry) = self.entries.get_mut(path) {
            let path = self
                .by_use
                .remove(&entry.used)
                .unwrap_or_else(|| path.into());
            self.by_use.insert(self.clock, path);
            entry.used = self.clock;
        }
    }

    /// Copies `original` to `path`, if it is still `is_sound` afterwards.
    ///
    /// Only root can read the copy, unless it `is_public`.
    pub fn keep(
        &mut self,
        path: &Path,
        mut original: &File,
        is_public: bool,
        is_sound: impl Fn() -> bool,
    ) -> io::Result<()> {
        let metadata = original.metadata()?;
        let size = metadata.len();
        let mode = Permissions::from_mode(if is_public { 0o644 } else { 0o600 });
        // A longer file of one build is the one that has not been stripped.
        let kept = self
            .tree
            .open(path)
            .and_then(|copy| Ok((copy.metadata()?, copy)));
        if let Some((kept, copy)) = kept.ok().filter(|(kept, _)| kept.len() >= size) {
            self.enter(path.into(), kept.len());
            // The new change time tells the next daemon of this use.
            return copy.set_permissions(kept.permissions());
        }
        let Some(others) = self.limit.checked_sub(size.max(LEAST_SIZE)) else {
            return Err(io::Error::other("it is larger than --image-cache"));
        };
        let disk = rustix::fs::fstatvfs(self.tree.make_directory(&self.directory)?)?;
        if size > disk.f_bavail.saturating_mul(disk.f_frsize) / 4 {
            return Err(io::Error::other("the samples need the room that is left"));
        }
        self.shrink_to(others);

        self.tree.publish(&self.directory, path, |copy| {
            original.rewind()?;
            if io::copy(&mut original.take(size), copy)? != size || !is_sound() {
                return Err(io::Error::other("it has changed meanwhile"));
            }
            // OProfile's own tools go by the time.
            copy.set_modified(metadata.modified()?)?;
            copy.set_permissions(mode)
        })?;
        self.enter(path.into(), size);
        Ok(())
    }

    fn enter(&mut self, path: PathBuf, size: u64) {
        self.clock += 1;
        let entry = Entry {
            size: size.max(LEAST_SIZE),
            used: self.clock,
        };
        self.size += entry.size;
        self.by_use.insert(self.clock, path.clone());
        if let Some(old) = self.entries.insert(path, entry) {
            self.size -= old.size;
            self.by_use.remove(&old.used);
        }
    }

    fn shrink_to(&mut self, size: u64) {
        while self.size > size {
            let Some((_, path)) = self.by_use.pop_first() else {
                return;
            };
            self.size -= self.entries.remove(&path).map_or(0, |entry| entry.size);
            // What is not there, or not empty, needs no removing.
            let _ = self.tree.remove_file(&path);
            let mut parents = path.ancestors().skip(1);
            parents.find(|parent| {
                *parent == self.directory || self.tree.remove_directory(parent).is_err()
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file_of(size: u64) -> File {
        let file = tempfile::tempfile().unwrap();
        file.set_len(size).unwrap();
        file
    }

    #[test]
    fn the_least_recently_used_go_with_their_directories() {
        let top = tempfile::tempdir().unwrap();
        let path = |id: &str| top.path().join(id).join("bin/x");
        let present = || ["a", "b", "c"].map(|id| top.path().join(id).exists());
        let mut cache = Cache::open(Tree::new(top.path()), top.path().into(), 250_000);
        for id in ["a", "b"] {
            cache
                .keep(&path(id), &file_of(100_000), true, || true)
                .unwrap();
        }
        cache.touch(&path("a"));
        cache
            .keep(&path("c"), &file_of(100_000), false, || true)
            .unwrap();
        assert_eq!(present(), [true, false, true]);
        assert_eq!(path("c").metadata().unwrap().mode() & 0o777, 0o600);

        assert!(cache
            .keep(&path("b"), &file_of(250_001), true, || true)
            .is_err());
        cache
            .keep(&path("b"), &file_of(10), true, || false)
            .unwrap_err();
        assert_eq!(present(), [true, false, true]);
        Cache::open(Tree::new(top.path()), top.path().into(), 0);
        assert_eq!(present(), [false; 3]);
    }
}
