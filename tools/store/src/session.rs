// SPDX-License-Identifier: MIT OR Apache-2.0

//! The session directory.

use crate::{
    error::at,
    name::{fileable_stand_in, is_fileable},
    BuildId, Error, Profile, Tree,
};
use std::{
    ffi::OsStr,
    fs::File,
    io,
    path::{Path, PathBuf},
};

/// Where sessions are kept unless the user says otherwise.
pub const DEFAULT_SESSION_DIR: &str = "/var/lib/oprofile";
/// Where operf keeps its session, within the current directory.
pub const LOCAL_SESSION_DIR: &str = "oprofile_data";

/// Replaces `path`, which lies under `top`, in one step. Makes missing directories.
pub fn write_atomically(top: &Path, path: &Path, contents: &[u8]) -> Result<(), Error> {
    Tree::new(top).write(top, path, contents).map_err(at(path))
}

/// A session directory.
#[derive(Clone, Debug)]
pub struct SessionDir(Tree);

impl SessionDir {
    /// The session in the directory `path`. Nothing is made or read yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(Tree::private(path))
    }

    /// The directory itself.
    pub fn path(&self) -> &Path {
        self.0.top()
    }

    /// The way to change what is in the session.
    pub fn tree(&self) -> &Tree {
        &self.0
    }

    /// Replaces a file of the session that holds no secret.
    pub fn write(&self, path: &Path, contents: &[u8]) -> Result<(), Error> {
        self.0.write(self.path(), path, contents).map_err(at(path))
    }

    /// The directory of the profiles.
    pub fn samples(&self) -> PathBuf {
        self.path().join("samples")
    }

    /// The file that holds the daemon's process id.
    pub fn lock_file(&self) -> PathBuf {
        self.path().join("lock")
    }

    /// The file that a client removes to ask for a dump, and the daemon makes when that is done.
    pub fn dump_marker(&self) -> PathBuf {
        self.path().join("complete_dump")
    }

    /// The file that holds [`describe_abi`](crate::describe_abi) of the daemon's machine.
    pub fn abi_file(&self) -> PathBuf {
        self.path().join("abi")
    }

    /// The socket on which the daemon serves live counts. Whoever can read the samples can reach it.
    pub fn live_socket(&self) -> PathBuf {
        self.samples().join(".live")
    }

    /// The file that names the socket of a daemon which samples through perf's events.
    pub fn control_file(&self) -> PathBuf {
        self.path().join("control")
    }

    /// The daemon's log.
    pub fn log_file(&self) -> PathBuf {
        self.samples().join("oprofiled.log")
    }

    /// The files that belong to all its profiles: the layout, the kernel's symbols and the logs.
    ///
    /// The directory itself may be one that holds a user's other files, so those go by name.
    pub fn companions(&self) -> Vec<PathBuf> {
        let entries = self.samples().read_dir().into_iter().flatten().flatten();
        let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
        paths.sort_by_key(|path| (*path != self.log_file(), path.clone()));
        let named = [self.abi_file()];
        let is_file = |path: &PathBuf| path.symlink_metadata().is_ok_and(|file| file.is_file());
        named.into_iter().chain(paths).filter(is_file).collect()
    }

    /// The cache of images.
    pub fn images(&self) -> PathBuf {
        self.path().join("images")
    }

    /// Where the cache would have the build `id` of the file `origin`.
    pub fn cached_image(&self, id: &BuildId, origin: &Path) -> PathBuf {
        let inner = origin.strip_prefix("/").unwrap_or(origin);
        let directory = self.images().join(id.as_str());
        match is_fileable(origin) {
            true => directory.join(inner),
            false => directory.join(fileable_stand_in(origin)),
        }
    }

    /// The functions of a kernel or a module.
    pub fn symbols_file(&self, id: &BuildId) -> PathBuf {
        self.path().join("symbols").join(id.as_str())
    }

    /// The profile that the daemon adds to.
    pub fn current(&self) -> Profile {
        self.profile("current".as_ref())
    }

    /// A saved profile.
    pub fn profile(&self, name: &OsStr) -> Profile {
        Profile::within(self.0.clone(), self.samples().join(name))
    }

    /// The file that [`SessionDir::lock_samples`] locks.
    pub fn samples_lock_file(&self) -> PathBuf {
        self.path().join("samples.lock")
    }

    /// Keeps other writers of profiles out, until the result is dropped.
    pub fn lock_samples(&self) -> Result<File, Error> {
        let path = self.samples_lock_file();
        // Whoever can open it can hold everyone up. A disk that takes no writes can still lock.
        let file = self
            .0
            .append(&path, 0o600)
            .or_else(|error| match error.kind() {
                io::ErrorKind::ReadOnlyFilesystem => self.0.open(&path).or(Err(error)),
                _ => Err(error),
            });
        file.and_then(|file| file.lock().map(|()| file))
            .map_err(at(&path))
    }
}
