// SPDX-License-Identifier: MIT OR Apache-2.0

//! The session's copies of images, of which the least recently used make room for new ones.

use crate::session_setup::is_cache_tag;
use lru::LruCache;
use oprofile_store::Tree;
use std::{
    fs::{File, Permissions},
    io::{self, Read, Seek},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

/// What a copy takes at least, with its directories.
const LEAST_SIZE: u64 = 16 << 10;

pub struct ImageCache {
    tree: Tree,
    directory: PathBuf,
    limit: u64,
    /// The bytes that each copy takes, by its path.
    copies: LruCache<PathBuf, u64>,
    size: u64,
}

impl ImageCache {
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
            copies: LruCache::unbounded(),
            size: 0,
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

    /// Notes that the copy at `path` has been used.
    pub fn touch(&mut self, path: &Path) {
        self.copies.promote(path);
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
        let size = size.max(LEAST_SIZE);
        self.size += size;
        self.size -= self.copies.put(path, size).unwrap_or(0);
    }

    fn shrink_to(&mut self, size: u64) {
        while self.size > size {
            let Some((path, freed)) = self.copies.pop_lru() else {
                return;
            };
            self.size -= freed;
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
        let mut cache = ImageCache::open(Tree::new(top.path()), top.path().into(), 250_000);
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
        ImageCache::open(Tree::new(top.path()), top.path().into(), 0);
        assert_eq!(present(), [false; 3]);
    }
}
