// SPDX-License-Identifier: MIT OR Apache-2.0

//! Changing files under a directory in which somebody else may have planted things.

use rustix::{
    fs::{self, AtFlags, FileType, Mode, OFlags, ResolveFlags, Stat, CWD},
    io::Errno,
    process::geteuid,
};
use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read, Write},
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
};

/// What the names of unfinished files begin with.
const UNFINISHED: &str = ".writing-";
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC).union(OFlags::NOFOLLOW);
const DIRECTORY: OFlags = HANDLE.union(OFlags::DIRECTORY);
const MOST_LINKS: u32 = 40;

/// A directory, and all that lies under it. Paths are given in full.
///
/// No link under it is followed, and on the way to it only root's and our own. Only regular files
/// are opened, and only one without a second name is written to.
#[derive(Clone, Debug)]
pub struct Tree {
    top: PathBuf,
    /// The mode of the directories that are made right under the top.
    top_level_mode: u32,
}

fn planted(name: &OsStr, what: &str) -> io::Error {
    io::Error::other(format!("{name:?} is {what}; remove it"))
}

/// A path that leads to what `handle` stands for, whatever happens to its name.
fn path_of(handle: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_fd().as_raw_fd()).into()
}

fn kind(file: &Stat) -> FileType {
    FileType::from_raw_mode(file.st_mode)
}

/// Goes from `parent` to `name`, which is made with `mode` if there is one and need be.
fn step(parent: &OwnedFd, name: &OsStr, mode: Option<u32>) -> io::Result<OwnedFd> {
    let open = || fs::openat(parent, name, HANDLE, Mode::empty());
    match (open(), mode) {
        (Err(Errno::NOENT), Some(mode)) => match fs::mkdirat(parent, name, mode.into()) {
            Ok(()) | Err(Errno::EXIST) => Ok(open()?),
            Err(error) => Err(error.into()),
        },
        (opened, _) => Ok(opened?),
    }
}

fn walk(mut at: OwnedFd, path: &Path, make: bool, links: &mut u32) -> io::Result<OwnedFd> {
    for name in path {
        let next = step(&at, name, make.then_some(0o755))?;
        let file = fs::fstat(&next)?;
        at = if kind(&file) != FileType::Symlink {
            next
        } else if ![0, geteuid().as_raw()].contains(&file.st_uid) {
            return Err(planted(name, "another user's symbolic link"));
        } else {
            *links = links.checked_sub(1).ok_or(Errno::LOOP)?;
            let target = fs::readlinkat(&next, "", Vec::new())?;
            walk(
                at,
                OsStr::from_bytes(target.to_bytes()).as_ref(),
                false,
                links,
            )?
        };
    }
    Ok(at)
}

impl Tree {
    /// The tree under `top`. Nothing is made or read yet.
    pub fn new(top: impl Into<PathBuf>) -> Self {
        Self {
            top: top.into(),
            top_level_mode: 0o755,
        }
    }

    /// Like [`Tree::new`], but other users get no way into the directories that are made in it.
    pub fn private(top: impl Into<PathBuf>) -> Self {
        Self {
            top_level_mode: 0o750,
            ..Self::new(top)
        }
    }

    /// The directory itself.
    pub fn top(&self) -> &Path {
        &self.top
    }

    fn directory(&self, path: &Path, make: bool) -> io::Result<OwnedFd> {
        let inner = path.strip_prefix(&self.top).ok();
        let inner = inner.filter(|inner| inner.iter().all(|name| name != ".."));
        let inner = inner.ok_or_else(|| io::Error::other("it lies outside the session"))?;
        match fs::openat2(
            CWD,
            path,
            DIRECTORY,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        ) {
            Err(Errno::NOENT) if !make && path != "" => return Err(Errno::NOENT.into()),
            Ok(directory) => return Ok(directory),
            Err(_) => {}
        }
        let start = if self.top.has_root() { "/" } else { "." };
        let start = fs::open(start, DIRECTORY, Mode::empty())?;
        let mut at = walk(start, &self.top, make, &mut { MOST_LINKS })?;
        let mut mode = self.top_level_mode;
        for name in inner {
            at = step(&at, name, make.then_some(mode))?;
            if kind(&fs::fstat(&at)?) != FileType::Directory {
                return Err(planted(name, "not a directory, and links are not followed"));
            }
            mode = 0o755;
        }
        Ok(at)
    }

    fn locate<'a>(&self, path: &'a Path, make: bool) -> io::Result<(OwnedFd, &'a OsStr)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        Ok((self.directory(parent, make)?, name))
    }

    /// Opens a directory, and makes it and those above it if need be.
    pub fn make_directory(&self, path: &Path) -> io::Result<File> {
        File::open(path_of(&self.directory(path, true)?))
    }

    /// The paths of what is in a directory, as far as that can be read.
    pub fn list(&self, path: &Path) -> Vec<PathBuf> {
        self.entries(path).collect()
    }

    /// Like [`Tree::list`], but the directory is read only as far as the paths are asked for.
    pub(crate) fn entries<'a>(&self, path: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        let entries = self.directory(path, false);
        let entries = entries.and_then(|directory| path_of(&directory).read_dir());
        let entries = entries.into_iter().flatten().flatten();
        entries.map(|entry| path.join(entry.file_name()))
    }

    /// Opens a file for reading.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        let (parent, name) = self.locate(path, false)?;
        // To open a device or a FIFO could do anything.
        let handle = step(&parent, name, None)?;
        if kind(&fs::fstat(&handle)?) != FileType::RegularFile {
            return Err(planted(name, "not a regular file"));
        }
        let flags = OFlags::CLOEXEC | OFlags::NONBLOCK;
        Ok(fs::open(path_of(&handle), flags, Mode::empty())?.into())
    }

    /// Reads a file of up to `most` bytes.
    pub fn read(&self, path: &Path, most: u64) -> io::Result<Vec<u8>> {
        let (file, mut bytes) = (self.open(path)?, Vec::new());
        let length = file.metadata()?.len();
        if length > most {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        bytes.try_reserve_exact(length as usize)?;
        file.take(most).read_to_end(&mut bytes).map(|_| bytes)
    }

    /// Opens a file for appending. A new one gets `mode`.
    pub fn append(&self, path: &Path, mode: u32) -> io::Result<File> {
        let (parent, name) = self.locate(path, true)?;
        let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let handle = match step(&parent, name, None) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                match fs::openat(
                    &parent,
                    name,
                    flags | OFlags::CREATE | OFlags::EXCL,
                    mode.into(),
                ) {
                    Err(Errno::EXIST) => step(&parent, name, None)?,
                    made => return Ok(made?.into()),
                }
            }
            found => found?,
        };
        let file = fs::fstat(&handle)?;
        if kind(&file) != FileType::RegularFile || file.st_nlink > 1 {
            return Err(planted(name, "a link, or not a regular file"));
        }
        if ![geteuid().as_raw(), fs::fstat(&parent)?.st_uid].contains(&file.st_uid) {
            return Err(planted(name, "another user's"));
        }
        Ok(fs::open(path_of(&handle), flags, Mode::empty())?.into())
    }

    /// Replaces `path` in one step, by a file that `fill` has written in the directory `scratch`.
    ///
    /// That file is ours alone, unless `fill` changes its mode. Missing directories are made.
    pub fn publish(
        &self,
        scratch: &Path,
        path: &Path,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let scratch = self.directory(scratch, true)?;
        let unfinished = format!("{UNFINISHED}{}", rustix::thread::gettid().as_raw_nonzero());
        let discard = || fs::unlinkat(&scratch, &unfinished, AtFlags::empty());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let create = || fs::openat(&scratch, &unfinished, flags, 0o600.into());
        let file = match create() {
            Err(Errno::EXIST) => discard().and_then(|()| create()),
            file => file,
        };
        let published = fill(&mut file?.into()).and_then(|()| {
            let (parent, name) = self.locate(path, true)?;
            Ok(fs::renameat(&scratch, &unfinished, parent, name)?)
        });
        if published.is_err() {
            // The first failure is the one to tell.
            let _ = discard();
        }
        published
    }

    /// Like [`Tree::publish`], for given contents. Even a crash of the machine leaves the old file or the new.
    pub fn write(&self, scratch: &Path, path: &Path, contents: &[u8]) -> io::Result<()> {
        self.publish(scratch, path, |file| {
            Self::fill(file, contents)?;
            file.sync_data()
        })
    }

    /// Writes a file that all may read who can reach it.
    pub(crate) fn fill(file: &mut File, contents: &[u8]) -> io::Result<()> {
        file.write_all(contents)?;
        Ok(fs::fchmod(file, 0o644.into())?)
    }

    /// Removes what writers have left in `scratch` when they were killed.
    pub fn discard_unfinished(&self, scratch: &Path) {
        let is_unfinished = |name: &OsStr| name.as_bytes().starts_with(UNFINISHED.as_bytes());
        for path in self.list(scratch) {
            if path.file_name().is_some_and(is_unfinished) {
                // It only takes room.
                let _ = self.remove_file(&path);
            }
        }
    }

    /// Sets a file's times to now.
    pub fn touch(&self, path: &Path) -> io::Result<()> {
        let (parent, name) = self.locate(path, false)?;
        let now = fs::Timespec {
            tv_sec: 0,
            tv_nsec: fs::UTIME_NOW,
        };
        let times = fs::Timestamps {
            last_access: now,
            last_modification: now,
        };
        Ok(fs::utimensat(
            parent,
            name,
            &times,
            AtFlags::SYMLINK_NOFOLLOW,
        )?)
    }

    /// Renames a file or a directory.
    pub fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (from, to) = (self.locate(from, false)?, self.locate(to, false)?);
        Ok(fs::renameat(from.0, from.1, to.0, to.1)?)
    }

    /// Removes anything but a directory.
    pub fn remove_file(&self, path: &Path) -> io::Result<()> {
        let (parent, name) = self.locate(path, false)?;
        Ok(fs::unlinkat(parent, name, AtFlags::empty())?)
    }

    /// Removes an empty directory.
    pub fn remove_directory(&self, path: &Path) -> io::Result<()> {
        let (parent, name) = self.locate(path, false)?;
        Ok(fs::unlinkat(parent, name, AtFlags::REMOVEDIR)?)
    }

    /// Removes a directory with all that is in it, or whatever lies in its place.
    pub fn remove_all(&self, path: &Path) -> io::Result<()> {
        let (parent, name) = self.locate(path, false)?;
        match fs::unlinkat(&parent, name, AtFlags::empty()) {
            Err(Errno::ISDIR) => std::fs::remove_dir_all(path_of(&parent).join(name)),
            removed => Ok(removed?),
        }
    }
}
