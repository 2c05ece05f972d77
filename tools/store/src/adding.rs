// SPDX-License-Identifier: MIT OR Apache-2.0

//! Adding counts to a profile's sample files.

use crate::{error::at, sample_file, Error, Header, Image, Profile, SampleFile, SampleName};
use rustix::process::{getrlimit, Resource};
use std::{
    collections::{HashMap, HashSet},
    hash::BuildHasher,
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
};

/// Each file is synced. Syncs that wait together share one flush of the disk.
const MOST_WRITERS: usize = 32;
const FILES_FOR_A_WRITER: usize = 4;
/// A writer has some four descriptors open, and the writers are to leave most to others.
const DESCRIPTORS_FOR_A_WRITER: u64 = 32;

/// New counts for one sample file, by their keys.
pub struct Addition<S> {
    /// The file.
    pub name: SampleName,
    /// What the file is to say of the samples.
    pub header: Header,
    /// The samples to add, by their keys.
    pub counts: HashMap<u64, u64, S>,
}

/// The directories whose files are known to be of the build that is being added.
type Checked = Mutex<HashSet<PathBuf>>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Profile {
    /// Adds `samples` to the file for `name`.
    ///
    /// Counts of an earlier build of the image are moved aside, so that they keep off its symbols.
    pub fn add(&self, name: &SampleName, samples: SampleFile) -> Result<(), Error> {
        let addition = Addition {
            name: name.clone(),
            header: samples.header,
            counts: samples.counts.into_iter().collect::<HashMap<_, _>>(),
        };
        self.add_one(addition, &Checked::default())
    }

    /// Like [`Profile::add`] for many files, which are written side by side. The results are in
    /// the order of the additions.
    pub fn add_all<S>(&self, additions: Vec<Addition<S>>) -> Vec<Result<(), Error>>
    where
        S: BuildHasher + Send,
    {
        let (mut paths, mut builds) = (HashSet::new(), HashMap::new());
        // Two additions to one file, or of two builds to one directory, have to take turns.
        let is_independent = |(_, addition): &(usize, Addition<S>)| {
            let (path, mtime) = (addition.name.to_path(), addition.header.mtime);
            let directory = path.parent().map(Path::to_owned);
            *builds.entry(directory).or_insert(mtime) == mtime && paths.insert(path)
        };
        let numbered = additions.into_iter().enumerate();
        let (independent, others): (Vec<_>, Vec<_>) = numbered.partition(is_independent);

        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let affordable = (descriptors / DESCRIPTORS_FOR_A_WRITER).min(MOST_WRITERS as u64);
        let writers = (independent.len() / FILES_FOR_A_WRITER).min(affordable as usize);
        let (queue, results) = (Mutex::new(independent), Mutex::new(Vec::new()));
        let checked = Checked::default();
        let work = || loop {
            let Some((index, addition)) = lock(&queue).pop() else {
                return;
            };
            let result = self.add_one(addition, &checked);
            lock(&results).push((index, result));
        };
        thread::scope(|scope| {
            for _ in 1..writers {
                // Without that thread, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });

        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        let add_alone = |(index, addition)| (index, self.add_one(addition, &Checked::default()));
        results.extend(others.into_iter().map(add_alone));
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn add_one(
        &self,
        addition: Addition<impl BuildHasher>,
        checked: &Checked,
    ) -> Result<(), Error> {
        let (header, mut counts) = (addition.header, addition.counts);
        let path = self.path().join(addition.name.to_path());
        let directory = path.parent().unwrap_or(&path);
        match sample_file::read_nodes(&path, self.tree().open(&path)) {
            Ok((old, nodes)) if old.mtime == header.mtime => {
                for (key, more) in nodes {
                    let count = counts.entry(key).or_default();
                    *count = count.saturating_add(more);
                }
            }
            Ok(_) => {
                let _alone = lock(checked);
                self.move_other_builds_aside(directory, header.mtime)?;
            }
            Err(Error::Io(_, error)) if error.kind() == ErrorKind::NotFound => {
                let mut checked = lock(checked);
                if !checked.contains(directory) {
                    // The files of a directory are of one build, so the first speaks for all.
                    let first = self.files_in(directory).next();
                    if first.is_some_and(|(_, _, file)| file.header.mtime != header.mtime) {
                        self.move_other_builds_aside(directory, header.mtime)?;
                    }
                    checked.insert(directory.into());
                }
            }
            Err(error) => return Err(error),
        }
        self.write(&path, &sample_file::encode(&header, counts.into_iter()))
    }

    /// OProfile's tools refuse to merge the files of two builds, so those of all tasks must go.
    fn move_other_builds_aside(&self, directory: &Path, mtime: u64) -> Result<(), Error> {
        for (path, name, old) in self.files_in(directory) {
            if old.header.mtime != mtime {
                self.add(&superseded(&name, old.header.mtime), old)?;
                self.tree().remove_file(&path).map_err(at(&path))?;
            }
        }
        Ok(())
    }

    /// The sound sample files in a directory, which is read only as far as they are asked for.
    fn files_in<'a>(
        &'a self,
        directory: &'a Path,
    ) -> impl Iterator<Item = (PathBuf, SampleName, SampleFile)> + 'a {
        self.tree().entries(directory).filter_map(|path| {
            let name = self.name_of(&path).ok()?;
            let (header, nodes) = sample_file::read_nodes(&path, self.tree().open(&path)).ok()?;
            Some((path, name, SampleFile::from_nodes(header, nodes)))
        })
    }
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
