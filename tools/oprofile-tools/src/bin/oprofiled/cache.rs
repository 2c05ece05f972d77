// SPDX-License-Identifier: MIT OR Apache-2.0

//! The session's copies of images, of which the least recently used make room for new ones.

use std::{
    collections::HashMap,
    fs::{self, File, Permissions},
    io::{self, Read, Seek},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};
use tempfile::NamedTempFile;
use walkdir::WalkDir;

/// What a copy takes at least, with its directories.
const LEAST_SIZE: u64 = 16 << 10;

struct Entry {
    size: u64,
    /// The clock at its last use.
    used: u64,
}

pub struct Cache {
    directory: PathBuf,
    limit: u64,
    entries: HashMap<PathBuf, Entry>,
    size: u64,
    clock: u64,
}

impl Cache {
    /// Takes over what earlier daemons have left, as far as that fits into `limit` bytes.
    pub fn open(directory: PathBuf, limit: u64) -> Self {
        let files = WalkDir::new(&directory).into_iter().flatten();
        let files = files.filter_map(|entry| Some((entry.metadata().ok()?, entry.into_path())));
        let mut files: Vec<_> = files.filter(|(file, _)| file.is_file()).collect();
        files.sort_by_key(|(file, _)| (file.ctime(), file.ctime_nsec()));

        let mut cache = Self {
            directory,
            limit,
            entries: HashMap::new(),
            size: 0,
            clock: 0,
        };
        for (file, path) in files {
            cache.enter(path, file.len());
        }
        cache.shrink_to(limit);
        cache
    }

    pub fn touch(&mut self, path: &Path) {
        self.clock += 1;
        if let Some(entry) = self.entries.get_mut(path) {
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
        if let Some(copy) = path.metadata().ok().filter(|copy| copy.len() >= size) {
            self.enter(path.into(), copy.len());
            // The new change time tells the next daemon of this use.
            return fs::set_permissions(path, copy.permissions());
        }
        let Some(others) = self.limit.checked_sub(size.max(LEAST_SIZE)) else {
            return Err(io::Error::other("it is larger than --image-cache"));
        };
        fs::create_dir_all(&self.directory)?;
        let disk = rustix::fs::statvfs(&self.directory)?;
        if size > disk.f_bavail.saturating_mul(disk.f_frsize) / 4 {
            return Err(io::Error::other("the samples need the room that is left"));
        }
        self.shrink_to(others);

        let mut copy = NamedTempFile::new_in(&self.directory)?;
        original.rewind()?;
        io::copy(&mut original.take(size), copy.as_file_mut())?;
        if is_sound() {
            // OProfile's own tools go by the time.
            copy.as_file().set_modified(metadata.modified()?)?;
            copy.as_file().set_permissions(mode)?;
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            copy.persist(path)?;
            self.enter(path.into(), size);
        }
        Ok(())
    }

    fn enter(&mut self, path: PathBuf, size: u64) {
        self.clock += 1;
        let entry = Entry {
            size: size.max(LEAST_SIZE),
            used: self.clock,
        };
        self.size += entry.size;
        self.size -= self.entries.insert(path, entry).map_or(0, |old| old.size);
    }

    fn shrink_to(&mut self, size: u64) {
        while self.size > size {
            let oldest = self.entries.iter().min_by_key(|(_, entry)| entry.used);
            let Some(path) = oldest.map(|(path, _)| path.clone()) else {
                return;
            };
            self.size -= self.entries.remove(&path).map_or(0, |entry| entry.size);
            // What is not there, or not empty, needs no removing.
            let _ = fs::remove_file(&path);
            let mut parents = path.ancestors().skip(1);
            parents.find(|parent| *parent == self.directory || fs::remove_dir(parent).is_err());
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
        let mut cache = Cache::open(top.path().into(), 250_000);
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
            .unwrap();
        assert_eq!(present(), [true, false, true]);
        Cache::open(top.path().into(), 0);
        assert_eq!(present(), [false; 3]);
    }
}
