// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the files of images: in an archive, under another root, or by name.

use crate::ImageName;
use anyhow::{bail, ensure, Context, Result};
use oprofile_symbols::DebugSearch;
use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

/// Where the user says that samples and images are.
#[derive(Clone, Debug, Default)]
pub struct SearchPaths {
    /// The session directory, as the profiled machine knew it.
    pub session_dir: PathBuf,
    /// Directories to search for modules, and for images that have moved.
    pub image_path: Vec<PathBuf>,
    /// A copy of the profiled machine's root directory.
    pub root: Option<PathBuf>,
}

/// The file of an image.
#[derive(Clone, Debug)]
pub struct Found {
    /// Where it is, without symbolic links.
    pub path: PathBuf,
    /// Where an archive must have it for the same search to find it.
    pub home: PathBuf,
}

/// Looks for images.
#[derive(Debug)]
pub struct Locator {
    archive: Option<PathBuf>,
    /// Its roots are the archive and the user's root or, without either, `/`.
    search: DebugSearch,
}

/// The absolute path `inner`, as seen from outside `root`.
pub(crate) fn under(root: &Path, inner: &Path) -> PathBuf {
    root.join(inner.strip_prefix("/").unwrap_or(inner))
}

impl Locator {
    /// Lists the files of the image path.
    pub fn new(archive: Option<&Path>, paths: &SearchPaths) -> Result<Self> {
        let resolve = |what: &str, path: &Path| {
            path.canonicalize()
                .with_context(|| format!("cannot use {path:?} as the {what}"))
        };
        let archive = archive.map(|path| resolve("archive", path)).transpose()?;
        let root = paths.root.as_deref().map(|path| resolve("root", path));
        let mut search = DebugSearch::default();
        search.roots.extend(archive.clone());
        search.roots.extend(root.transpose()?);
        if search.roots.is_empty() {
            search.roots.push("/".into());
        }

        for directory in &paths.image_path {
            let absolute = std::path::absolute(directory)?;
            let places = search.roots.iter().map(|root| under(root, &absolute));
            let places: Vec<_> = places.filter(|place| place.is_dir()).collect();
            ensure!(
                !places.is_empty(),
                "invalid --image-path: {:?} is not a directory",
                under(&search.roots[0], &absolute)
            );
            for entry in places.iter().flat_map(WalkDir::new).flatten() {
                let namesakes = search.files.entry(entry.file_name().into());
                namesakes.or_default().push(entry.into_path());
            }
        }
        Ok(Self { archive, search })
    }

    /// The archive's directory.
    pub fn archive(&self) -> Option<&Path> {
        self.archive.as_deref()
    }

    pub(crate) fn debug_search(&self) -> &DebugSearch {
        &self.search
    }

    /// What the profiled machine called `path`, which may be in the archive or under the root.
    pub fn home_of(&self, path: &Path) -> PathBuf {
        let mut roots = self.search.roots.iter();
        let inner = roots.find_map(|root| path.strip_prefix(root).ok());
        Path::new("/").join(inner.unwrap_or(path))
    }

    /// Tries the image's own path, and then its name in the image path. An error is worded to
    /// follow the image's name.
    pub fn find(&self, name: &ImageName) -> Result<Found> {
        ensure!(name.has_file(), "has no file.");
        let home = name.as_path();
        let mut roots = self.search.roots.iter();
        if let Some(path) = roots.find_map(|root| regular_file(&under(root, home))) {
            let home = home.into();
            return Ok(Found { path, home });
        }

        let mut matches = self.files_called(|file| file == name.part(false));
        if matches.is_empty() {
            matches = self.files_called(|file| is_module_file(file, name.part(false)));
        }
        let is_archived = |path: &PathBuf| self.archive().is_some_and(|top| path.starts_with(top));
        if matches.iter().any(is_archived) {
            matches.retain(is_archived);
        }
        match &matches[..] {
            [path] => Ok(Found {
                path: path.clone(),
                home: self.home_of(path),
            }),
            [] if home.parent() == Some(Path::new("/")) => {
                bail!("could not be found. Give the modules' directory with -p.")
            }
            [] => bail!("could not be found."),
            [first, second, ..] => {
                bail!("matches more than one file: {first:?} and {second:?}. Give a narrower -p.")
            }
        }
    }

    fn files_called(&self, is_wanted: impl Fn(&OsStr) -> bool) -> Vec<PathBuf> {
        let files = self.search.files.iter().filter(|(name, _)| is_wanted(name));
        let paths = files.flat_map(|(_, paths)| paths);
        let mut paths: Vec<_> = paths.filter_map(|path| regular_file(path)).collect();
        paths.sort();
        paths.dedup();
        paths
    }
}

fn regular_file(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|path| path.is_file())
}

/// The kernel writes `_` for each `-` and `,` in the name of a module's file.
fn is_module_file(file: &OsStr, module: &OsStr) -> bool {
    let as_loaded = |&byte: &u8| if b"-,".contains(&byte) { b'_' } else { byte };
    let stem = file.as_bytes().strip_suffix(b".ko");
    stem.is_some_and(|stem| {
        stem.iter()
            .map(as_loaded)
            .eq(module.as_bytes().iter().map(as_loaded))
    })
}
