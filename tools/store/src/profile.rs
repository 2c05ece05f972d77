// SPDX-License-Identifier: MIT OR Apache-2.0

//! A profile: one tree of sample files.

use crate::{
    error::at,
    log::{Entry, LogWriter},
    BuildId, Error, Image, Manifest, SampleFile, SampleName, Tree,
};
use std::{
    collections::BTreeMap,
    fs,
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};
use walkdir::{DirEntry, WalkDir};

const SAMPLE_TREES: [&str; 2] = ["{root}", "{kern}"];
const STATS: &str = "stats";
const LONGEST_MANIFEST: u64 = 4 << 30;

/// A tree of sample files, with the statistics of their taking.
///
/// Whoever changes one holds [`SessionDir::lock_samples`](crate::SessionDir::lock_samples).
#[derive(Clone, Debug)]
pub struct Profile {
    tree: Tree,
    path: PathBuf,
}

impl Profile {
    /// The profile in the directory `path`, which need not be in a session.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self::within(Tree::new(&path), path)
    }

    pub(crate) fn within(tree: Tree, path: PathBuf) -> Self {
        Self { tree, path }
    }

    /// The way to change what is in the profile.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub(crate) fn write(&self, path: &Path, contents: &[u8]) -> Result<(), Error> {
        self.tree
            .write(&self.path, path, contents)
            .map_err(at(path))
    }

    /// The profile's directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The session that the profile lies in, going by its path.
    pub fn session(&self) -> Option<crate::SessionDir> {
        self.path.ancestors().nth(2).map(crate::SessionDir::new)
    }

    /// The path and the name of every sample file, without reading any.
    pub fn names(&self) -> impl Iterator<Item = Result<(PathBuf, SampleName), Error>> + '_ {
        // OProfile keeps the symbols of generated code among the sample files, as `TGID.jo`.
        let is_sample_file = |entry: &DirEntry| {
            entry.file_type().is_file() && entry.path().extension() != Some("jo".as_ref())
        };
        SAMPLE_TREES
            .iter()
            .map(|tree| self.path.join(tree))
            .filter(|tree| tree.try_exists().unwrap_or(true))
            .flat_map(|tree| WalkDir::new(tree).sort_by_file_name())
            .filter(move |entry| entry.as_ref().map_or(true, is_sample_file))
            .map(|entry| {
                let entry = entry.map_err(|error| Error::Io(self.path.clone(), error.into()))?;
                let name = self.name_of(entry.path())?;
                Ok((entry.into_path(), name))
            })
    }

    /// Every file outside the trees of samples, such as the statistics.
    pub fn companions(&self) -> Result<Vec<PathBuf>, Error> {
        let files_first =
            |entry: &DirEntry| (entry.file_type().is_dir(), entry.file_name().to_owned());
        let is_wanted = |entry: &DirEntry| {
            // A name with a dot in front is that of a file that is being written.
            let name = entry.file_name().to_string_lossy();
            !name.starts_with('.') && !SAMPLE_TREES.contains(&&*name)
        };
        let entries = WalkDir::new(&self.path)
            .min_depth(1)
            .sort_by_key(files_first);
        let mut paths = Vec::new();
        for entry in entries.into_iter().filter_entry(is_wanted) {
            match entry.map_err(io::Error::from) {
                Ok(entry) if entry.file_type().is_file() => paths.push(entry.into_path()),
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(at(&self.path)(error))
                }
                _ => {}
            }
        }
        Ok(paths)
    }

    /// Where OProfile's opjitconv puts the symbols of `image`, if that is anonymous memory.
    pub fn generated_code(&self, application: &Image, image: &Image) -> Option<PathBuf> {
        let Image::Anonymous { tgid, .. } = image else {
            return None;
        };
        let range = self.path.join(SampleName::directory(application, image));
        Some(range.with_file_name(format!("{tgid}.jo")))
    }

    pub(crate) fn name_of(&self, path: &Path) -> Result<SampleName, Error> {
        let name = path
            .strip_prefix(&self.path)
            .ok()
            .and_then(SampleName::parse);
        name.ok_or_else(|| Error::Name(path.into()))
    }

    /// Every sample file, or what is wrong with it.
    pub fn files(&self) -> impl Iterator<Item = Result<(SampleName, SampleFile), Error>> + '_ {
        self.names().map(|entry| {
            let (path, name) = entry?;
            Ok((name, SampleFile::read(&path)?))
        })
    }

    /// Removes the samples and the statistics.
    pub fn reset(&self) -> Result<(), Error> {
        for tree in SAMPLE_TREES
            .iter()
            .chain(&[STATS])
            .map(|tree| self.path.join(tree))
        {
            match self.tree.remove_all(&tree) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(Error::Io(tree, error))
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The number of the profile's files and directories, and the bytes that they take on the disk.
    ///
    /// The log has a bound of its own, and does not count.
    pub fn size(&self) -> (u64, u64) {
        let entries = WalkDir::new(&self.path).into_iter().flatten();
        let log = self.log_file();
        let entries = entries.filter(|entry| entry.path() != log);
        let blocks = entries.map(|entry| entry.metadata().map_or(0, |file| file.blocks()));
        blocks.fold((0, 0), |(files, bytes), blocks| {
            (files + 1, bytes + 512 * blocks)
        })
    }

    /// The directory of the statistics.
    pub fn stats_directory(&self) -> PathBuf {
        self.path.join(STATS)
    }

    /// The profile's manifest, unless only OProfile's own daemon has written to it.
    pub fn manifest(&self) -> Result<Option<Manifest>, Error> {
        let mut manifest = self.manifest_file()?;
        if let Some(log) = self.log()? {
            log.update(&mut manifest)?;
        }
        Ok(manifest)
    }

    /// The manifest of a profile that was begun without a log.
    fn manifest_file(&self) -> Result<Option<Manifest>, Error> {
        let path = self.stats_directory().join("manifest.json");
        match self.tree.read(&path, LONGEST_MANIFEST) {
            Ok(bytes) => Manifest::decode(&bytes)
                .map(Some)
                .map_err(|error| Error::Manifest(path, error)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::Io(path, error)),
        }
    }

    /// Replaces the manifest's books and machine, and adds its builds.
    pub fn update_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        LogWriter::open(self)?.append(&[Entry::Builds(&manifest.builds), Entry::Books(manifest)])
    }

    /// The functions that one process has generated.
    pub fn symbols_file(&self, id: &BuildId) -> PathBuf {
        self.stats_directory().join("symbols").join(id.as_str())
    }

    /// The statistics, by their paths within oprofilefs' `stats`.
    pub fn stats(&self) -> BTreeMap<PathBuf, u64> {
        read_stats(&self.stats_directory())
    }

    /// Stores one statistic.
    pub fn set_stat(&self, name: &Path, value: u64) -> Result<(), Error> {
        // There are thousands on a large machine, and the books have it all: so no waiting for the disk.
        let path = self.stats_directory().join(name);
        let fill = |file: &mut _| Tree::fill(file, format!("{value}\n").as_bytes());
        self.tree
            .publish(&self.path, &path, fill)
            .map_err(at(&path))
    }

    /// Stores the statistics in `directory`, which is oprofilefs' `stats`.
    pub fn copy_stats(&self, directory: &Path) -> Result<(), Error> {
        read_stats(directory)
            .iter()
            .try_for_each(|(name, value)| self.set_stat(name, *value))
    }
}

fn read_stats(directory: &Path) -> BTreeMap<PathBuf, u64> {
    let read = |path: &Path| {
        // Not all files there are numbers, or short.
        let head = io::Read::take(fs::File::open(path).ok()?, 32);
        let value = io::read_to_string(head).ok()?.trim().parse().ok()?;
        Some((path.strip_prefix(directory).ok()?.into(), value))
    };
    let entries = WalkDir::new(directory).into_iter().flatten();
    entries
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| read(entry.path()))
        .collect()
}
