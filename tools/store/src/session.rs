// SPDX-License-Identifier: MIT OR Apache-2.0

//! The session directory.

use crate::{BuildId, FormatError, ManifestError, Profile};
use std::{
    ffi::OsStr,
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

/// Where sessions are kept unless the user says otherwise.
pub const DEFAULT_SESSION_DIR: &str = "/var/lib/oprofile";

/// What went wrong with which file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused.
    #[error("{0:?}: {1}")]
    Io(PathBuf, io::Error),
    /// Its contents are wrong.
    #[error("{0:?}: {1}")]
    Format(PathBuf, FormatError),
    /// It is a manifest that cannot be used.
    #[error("{0:?}: {1}")]
    Manifest(PathBuf, ManifestError),
    /// Its path does not say what it counts.
    #[error("{0:?}: not the name of a sample file")]
    Name(PathBuf),
}

pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Error + '_ {
    |error| Error::Io(path.into(), error)
}

/// Replaces `path` in one step, by way of a temporary file in `scratch`. Makes missing directories.
pub fn write_atomically(scratch: &Path, path: &Path, contents: &[u8]) -> Result<(), Error> {
    let write = || {
        fs::create_dir_all(scratch)?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o644))
            .tempfile_in(scratch)?;
        file.as_file_mut().write_all(contents)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(at(path))
}

/// A session directory.
#[derive(Clone, Debug)]
pub struct SessionDir(PathBuf);

impl SessionDir {
    /// Nothing is made or read yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The directory itself.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The directory of the profiles.
    pub fn samples(&self) -> PathBuf {
        self.0.join("samples")
    }

    /// The file that holds the daemon's process id.
    pub fn lock_file(&self) -> PathBuf {
        self.0.join("lock")
    }

    /// The file that a client removes to ask for a dump, and the daemon makes when that is done.
    pub fn dump_marker(&self) -> PathBuf {
        self.0.join("complete_dump")
    }

    /// The file that holds [`describe_abi`](crate::describe_abi) of the daemon's machine.
    pub fn abi_file(&self) -> PathBuf {
        self.0.join("abi")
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
        self.0.join("images")
    }

    /// Where the cache would have the build `id` of the file `origin`.
    pub fn cached_image(&self, id: &BuildId, origin: &Path) -> PathBuf {
        let inner = origin.strip_prefix("/").unwrap_or(origin);
        self.images().join(id.as_str()).join(inner)
    }

    /// The functions of a kernel or a module.
    pub fn symbols_file(&self, id: &BuildId) -> PathBuf {
        self.0.join("symbols").join(id.as_str())
    }

    /// The profile that the daemon adds to.
    pub fn current(&self) -> Profile {
        self.profile("current".as_ref())
    }

    /// A saved profile.
    pub fn profile(&self, name: &OsStr) -> Profile {
        Profile::new(self.samples().join(name))
    }

    /// Keeps other writers of profiles out, until the result is dropped.
    pub fn lock_samples(&self) -> Result<File, Error> {
        // Whoever can open it can hold everyone up.
        let path = self.0.join("samples.lock");
        let lock = || {
            fs::create_dir_all(self.samples())?;
            let file = File::options()
                .create(true)
                .append(true)
                .mode(0o600)
                .open(&path)?;
            file.lock().map(|()| file)
        };
        lock().map_err(at(&path))
    }
}
