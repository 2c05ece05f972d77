// SPDX-License-Identifier: MIT OR Apache-2.0

//! A profile: one tree of sample files.

use crate::{session::at, write_atomically, Error, Image, SampleFile, SampleName};
use std::{
    collections::BTreeMap,
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};
use walkdir::{DirEntry, WalkDir};

const SAMPLE_TREES: [&str; 2] = ["{root}", "{kern}"];
const STATS: &str = "stats";

/// A tree of sample files, with the statistics of their taking.
///
/// Whoever changes one holds [`SessionDir::lock_samples`](crate::SessionDir::lock_samples).
#[derive(Clone, Debug)]
pub struct Profile(PathBuf);

impl Profile {
    /// The statistic that counts samples which the daemon could not store.
    pub const UNWRITTEN: &str = "sample_lost_unwritten";

    /// The profile in the directory `path`, which need not be in a session.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Its directory.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The path and the name of every sample file, without reading any.
    pub fn names(&self) -> impl Iterator<Item = Result<(PathBuf, SampleName), Error>> + '_ {
        let is_sample_file =
            |entry: &DirEntry| entry.file_type().is_file() && !is_generated_code(entry.path());
        SAMPLE_TREES
            .iter()
            .map(|tree| self.0.join(tree))
            .filter(|tree| tree.try_exists().unwrap_or(true))
            .flat_map(|tree| WalkDir::new(tree).sort_by_file_name())
            .filter(move |entry| entry.as_ref().map_or(true, is_sample_file))
            .map(|entry| {
                let entry = entry.map_err(|error| Error::Io(self.0.clone(), error.into()))?;
                let name = self.name_of(entry.path())?;
                Ok((entry.into_path(), name))
            })
    }

    /// Every file that is no sample file, such as the statistics.
    pub fn companions(&self) -> Result<Vec<PathBuf>, Error> {
        let trees = SAMPLE_TREES.map(|tree| self.0.join(tree));
        let mut paths = Vec::new();
        for entry in WalkDir::new(&self.0).sort_by_file_name() {
            let entry = match entry.map_err(io::Error::from) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                entry => entry.map_err(at(&self.0))?,
            };
            let path = entry.path();
            let is_in_tree = trees.iter().any(|tree| path.starts_with(tree));
            // A name with a dot in front is that of a file that is being written.
            let is_temporary = entry.file_name().as_encoded_bytes().starts_with(b".");
            if entry.file_type().is_file()
                && !is_temporary
                && (!is_in_tree || is_generated_code(path))
            {
                paths.push(entry.into_path());
            }
        }
        Ok(paths)
    }

    fn name_of(&self, path: &Path) -> Result<SampleName, Error> {
        let name = path.strip_prefix(&self.0).ok().and_then(SampleName::parse);
        name.ok_or_else(|| Error::Name(path.into()))
    }

    /// Every sample file, or what is wrong with it.
    pub fn files(&self) -> impl Iterator<Item = Result<(SampleName, SampleFile), Error>> + '_ {
        self.names().map(|entry| {
            let (path, name) = entry?;
            Ok((name, SampleFile::read(&path)?))
        })
    }

    /// Adds `samples` to the file for `name`.
    ///
    /// Counts of an earlier build of the image are moved aside, so that they keep off its symbols.
    pub fn add(&self, name: &SampleName, mut samples: SampleFile) -> Result<(), Error> {
        let path = self.0.join(name.to_path());
        let mtime = samples.header.mtime;
        match SampleFile::read(&path) {
            Ok(old) if old.header.mtime == mtime => samples.add(old.counts),
            Ok(_) => self.move_other_builds_aside(&path, mtime)?,
            Err(Error::Io(_, error)) if error.kind() == ErrorKind::NotFound => {
                // The files of a directory are of one build, so the first speaks for all.
                let first = self.neighbours(&path).next();
                if first.is_some_and(|(_, _, file)| file.header.mtime != mtime) {
                    self.move_other_builds_aside(&path, mtime)?;
                }
            }
            Err(error) => return Err(error),
        }
        write_atomically(&self.0, &path, &samples.encode())
    }

    /// OProfile's tools refuse to merge the files of two builds, so those of all tasks must go.
    fn move_other_builds_aside(&self, path: &Path, mtime: u64) -> Result<(), Error> {
        for (path, name, old) in self.neighbours(path) {
            if old.header.mtime != mtime {
                self.add(&superseded(&name, old.header.mtime), old)?;
                fs::remove_file(&path).map_err(at(&path))?;
            }
        }
        Ok(())
    }

    /// The sound sample files in the directory of `path`.
    fn neighbours(
        &self,
        path: &Path,
    ) -> impl Iterator<Item = (PathBuf, SampleName, SampleFile)> + '_ {
        let entries = path.parent().and_then(|parent| parent.read_dir().ok());
        entries.into_iter().flatten().filter_map(|entry| {
            let path = entry.ok()?.path();
            let (name, file) = (self.name_of(&path).ok()?, SampleFile::read(&path).ok()?);
            Some((path, name, file))
        })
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

    /// The directory of the statistics.
    pub fn stats_directory(&self) -> PathBuf {
        self.0.join(STATS)
    }

    /// The statistics, by their paths within oprofilefs' `stats`.
    pub fn stats(&self) -> BTreeMap<PathBuf, u64> {
        read_stats(&self.stats_directory())
    }

    /// Stores one statistic.
    pub fn set_stat(&self, name: &Path, value: u64) -> Result<(), Error> {
        write_atomically(
            &self.0,
            &self.stats_directory().join(name),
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

/// OProfile keeps the symbols of generated code among the sample files, as `TGID.jo`.
fn is_generated_code(path: &Path) -> bool {
    path.extension() == Some("jo".as_ref())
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
