// SPDX-License-Identifier: MIT OR Apache-2.0

//! The session directory, and the profiles in it.

use crate::{FormatError, Image, SampleFile, SampleName};
use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, File, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

/// Where sessions are kept unless the user says otherwise.
pub const DEFAULT_SESSION_DIR: &str = "/var/lib/oprofile";

const SAMPLE_TREES: [&str; 2] = ["{root}", "{kern}"];
const STATS: &str = "stats";

/// What went wrong with which file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused.
    #[error("{0:?}: {1}")]
    Io(PathBuf, io::Error),
    /// Its contents are wrong.
    #[error("{0:?}: {1}")]
    Format(PathBuf, FormatError),
    /// Its path does not say what it counts.
    #[error("{0:?}: not the name of a sample file")]
    Name(PathBuf),
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error + '_ {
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

    /// The profile that the daemon adds to.
    pub fn current(&self) -> Profile {
        self.profile("current".as_ref())
    }

    /// A saved profile.
    pub fn profile(&self, name: &OsStr) -> Profile {
        Profile(self.samples().join(name))
    }

    /// Keeps other writers of profiles out, until the result is dropped.
    pub fn lock_samples(&self) -> Result<File, Error> {
        let samples = self.samples();
        let lock = || {
            fs::create_dir_all(&samples)?;
            let directory = File::open(&samples)?;
            directory.lock()?;
            Ok(directory)
        };
        lock().map_err(at(&samples))
    }
}

/// A tree of sample files, with the statistics of their taking.
///
/// Whoever changes one holds [`SessionDir::lock_samples`].
#[derive(Clone, Debug)]
pub struct Profile(PathBuf);

impl Profile {
    /// The statistic that counts samples which the daemon could not store.
    pub const UNWRITTEN: &str = "sample_lost_unwritten";

    /// Its directory.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Every sample file, or what is wrong with it.
    pub fn files(&self) -> impl Iterator<Item = Result<(SampleName, SampleFile), Error>> + '_ {
        SAMPLE_TREES
            .iter()
            .map(|tree| self.0.join(tree))
            .filter(|tree| tree.try_exists().unwrap_or(true))
            .flat_map(|tree| WalkDir::new(tree).sort_by_file_name())
            .filter(|entry| {
                entry
                    .as_ref()
                    .map_or(true, |entry| entry.file_type().is_file())
            })
            .map(|entry| {
                let entry = entry.map_err(|error| Error::Io(self.0.clone(), error.into()))?;
                let name = entry
                    .path()
                    .strip_prefix(&self.0)
                    .ok()
                    .and_then(SampleName::parse);
                let name = name.ok_or_else(|| Error::Name(entry.path().into()))?;
                Ok((name, read(entry.path())?))
            })
    }

    /// Adds `samples` to the file for `name`.
    ///
    /// Counts of an earlier build of the image are moved aside, so that they keep off its symbols.
    pub fn add(&self, name: &SampleName, mut samples: SampleFile) -> Result<(), Error> {
        let path = self.0.join(name.to_path());
        match read(&path) {
            Ok(old) if old.header.mtime == samples.header.mtime => {
                for (key, count) in old.counts {
                    *samples.counts.entry(key).or_default() += count;
                }
            }
            Ok(old) => self.add(&superseded(name, old.header.mtime), old)?,
            Err(Error::Io(_, error)) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        write_atomically(&self.0, &path, &samples.encode())
    }

    /// Removes the samples and the statistics.
    pub fn reset(&self) -> Result<(), Error> {
        for tree in SAMPLE_TREES
            .iter()
            .chain(&[STATS])
            .map(|tree| self.0.join(tree))
        {
            match fs::remove_dir_all(&tree) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(Error::Io(tree, error))
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The statistics, by their paths within oprofilefs' `stats`.
    pub fn stats(&self) -> BTreeMap<PathBuf, u64> {
        read_stats(&self.0.join(STATS))
    }

    /// Stores one statistic.
    pub fn set_stat(&self, name: &Path, value: u64) -> Result<(), Error> {
        write_atomically(
            &self.0,
            &self.0.join(STATS).join(name),
            format!("{value}\n").as_bytes(),
        )
    }

    /// Stores the statistics in `directory`, which is oprofilefs' `stats`.
    pub fn copy_stats(&self, directory: &Path) -> Result<(), Error> {
        read_stats(directory)
            .iter()
            .try_for_each(|(name, value)| self.set_stat(name, *value))
    }
}

fn read(path: &Path) -> Result<SampleFile, Error> {
    SampleFile::decode(&fs::read(path).map_err(at(path))?)
        .map_err(|error| Error::Format(path.into(), error))
}

fn read_stats(directory: &Path) -> BTreeMap<PathBuf, u64> {
    let read = |path: &Path| {
        let value = fs::read_to_string(path).ok()?.trim().parse().ok()?;
        Some((path.strip_prefix(directory).ok()?.into(), value))
    };
    let entries = WalkDir::new(directory).into_iter().flatten();
    entries
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| read(entry.path()))
        .collect()
}

/// `name`, with its image renamed wherever it appears.
fn superseded(name: &SampleName, mtime: u64) -> SampleName {
    let rename = |image: &Image| {
        if *image != name.image {
            return image.clone();
        }
        let mut path = match image {
            Image::File(path) => path.clone().into_os_string(),
            _ => "/unknown".into(),
        };
        path.push(format!(" (replaced, mtime {mtime})"));
        Image::File(path.into())
    };
    SampleName {
        application: rename(&name.application),
        image: rename(&name.image),
        callee: name.callee.as_ref().map(rename),
        ..name.clone()
    }
}
