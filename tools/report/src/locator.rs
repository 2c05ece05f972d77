// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the files of images: in an archive, under another root, or by name.

use crate::{builds::RecordedBuild, ImageName};
use anyhow::{bail, ensure, Context, Result};
use oprofile_store::Image;
use oprofile_symbols::{identify_path, Artifact, DebugSearch, Debuginfod, FileIndex};
use std::{
    cell::RefCell,
    collections::HashMap,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    rc::Rc,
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
pub struct ImageFile {
    /// The file's path, without symbolic links.
    pub path: PathBuf,
    /// The path that an archive must give the file, for the same search to find it.
    pub archive_path: PathBuf,
}

/// Finds the files of images, their debug files and their sources.
#[derive(Debug)]
pub struct ImageLocator {
    archives: Vec<PathBuf>,
    /// The profiles of the report. Each may have saved other names of one process.
    pub(crate) profiles: Vec<oprofile_store::Profile>,
    /// Where to look. Its roots are the archives and the user's root or, without either, `/`.
    search: DebugSearch,
    /// The installed modules of each kernel release that has been asked about.
    modules: RefCell<HashMap<String, FileIndex>>,
}

/// The absolute path `inner`, as seen from outside `root`.
pub(crate) fn under(root: &Path, inner: &Path) -> PathBuf {
    root.join(inner.strip_prefix("/").unwrap_or(inner))
}

impl ImageLocator {
    /// Makes a locator for `archives` and `paths`, and indexes the files of the image path.
    pub fn new(archives: &[PathBuf], paths: &SearchPaths) -> Result<Self> {
        let archives = archives.iter().map(|path| resolve("archive", path));
        let archives = archives.collect::<Result<Vec<_>>>()?;
        let root = paths.root.as_deref().map(|path| resolve("root", path));
        let mut search = DebugSearch {
            debuginfod: Debuginfod::from_environment().into(),
            ..DebugSearch::default()
        };
        search.roots.extend(archives.clone());
        search.roots.extend(root.transpose()?);
        if search.roots.is_empty() {
            search.roots.push("/".into());
        }

        for directory in &paths.image_path {
            let absolute = std::path::absolute(directory)?;
            let candidates = search.roots.iter().map(|root| under(root, &absolute));
            let candidates: Vec<_> = candidates.filter(|candidate| candidate.is_dir()).collect();
            ensure!(
                !candidates.is_empty(),
                "invalid --image-path: {:?} is not a directory",
                under(&search.roots[0], &absolute)
            );
            add_files(Rc::make_mut(&mut search.files), candidates);
        }
        Ok(Self {
            archives,
            profiles: Vec::new(),
            search,
            modules: RefCell::default(),
        })
    }

    /// The archives' directories.
    pub fn archives(&self) -> &[PathBuf] {
        &self.archives
    }

    /// Where to look for the debug files of `name`, which its sessions may have copies of.
    pub(crate) fn debug_search(&self, name: &ImageName) -> DebugSearch {
        DebugSearch {
            // A container can claim any build id, so its debug files never name the machine's own images.
            stores: (name.recorded().filter(|it| it.build.is_foreign))
                .map_or_else(Vec::new, RecordedBuild::stores),
            ..self.search.clone()
        }
    }

    /// Where to read a source file: in an archive or under the root if it is there, and otherwise
    /// at `path`.
    pub fn source(&self, path: &Path) -> PathBuf {
        let mut candidates = self.search.roots.iter().map(|root| under(root, path));
        candidates
            .find(|candidate| path.is_absolute() && candidate.is_file())
            .unwrap_or(path.into())
    }

    /// What the profiled machine called `path`, which may be in the archive or under the root.
    pub fn original_path(&self, path: &Path) -> PathBuf {
        let mut roots = self.search.roots.iter();
        let inner = roots.find_map(|root| path.strip_prefix(root).ok());
        Path::new("/").join(inner.unwrap_or(path))
    }

    /// The file of an image. An error is worded to follow the image's name.
    pub fn find(&self, name: &ImageName) -> Result<ImageFile> {
        ensure!(name.has_file(), "has no file.");
        if let Some(recorded) = name.recorded() {
            let found = self
                .find_namesake(name)
                .or_else(|| self.find_copy(recorded));
            return found.with_context(|| {
                format!(
                    "has no names, because no file of its build {} can be read. Say where one is \
                     with -p, --root or DEBUGINFOD_URLS.",
                    recorded.build.id
                )
            });
        }

        let archive_path = name.as_path();
        match &self.namesakes(name)[..] {
            [first, second, ..] if first.archive_path != archive_path => bail!(
                "matches more than one file: {:?} and {:?}. Give a narrower -p.",
                first.path,
                second.path
            ),
            [first, ..] => Ok(first.clone()),
            [] if archive_path.parent() == Some(Path::new("/")) => {
                bail!("could not be found. Give the modules' directory with -p.")
            }
            [] => bail!("could not be found."),
        }
    }

    /// The first file that has the image's name and is the sampled build.
    pub(crate) fn find_namesake(&self, name: &ImageName) -> Option<ImageFile> {
        let recorded = name.recorded()?;
        self.namesakes(name)
            .into_iter()
            .find(|file| recorded.is_in(&file.path))
    }

    /// The build `id` of the file that was at `path`: at that path, or by its name in the image path.
    pub fn find_build(&self, path: &Path, id: &str) -> Option<PathBuf> {
        let at_home = self.search.roots.iter().map(|root| under(root, path));
        let namesakes = path
            .file_name()
            .and_then(|name| self.search.files.get(name));
        let mut candidates = at_home.chain(namesakes.into_iter().flatten().cloned());
        candidates.find(|file| identify_path(file).is_ok_and(|found| found == id))
    }

    /// A program or a library from the debuginfod servers that the user has named.
    pub fn download(&self, id: &str) -> Option<PathBuf> {
        self.search.debuginfod.find(id, Artifact::Executable)
    }

    fn find_copy(&self, recorded: &RecordedBuild) -> Option<ImageFile> {
        let copies = recorded.copies();
        let copy = copies.iter().find(|copy| recorded.is_in(copy));
        let download = || self.download(recorded.build.id.as_str());
        Some(ImageFile {
            archive_path: self.original_path(copy.or(copies.first())?),
            path: copy.cloned().or_else(download)?,
        })
    }

    /// The files at the image's own path, and then the files of that name in the image path.
    ///
    /// If the build cannot be checked, the search stops at the first of those steps that finds a
    /// file.
    pub(crate) fn namesakes(&self, name: &ImageName) -> Vec<ImageFile> {
        let (origin, recorded) = (name.origin(), name.recorded());
        if !origin.has_file() {
            return Vec::new();
        }
        let (archive_path, base) = (origin.as_path(), origin.part(false));
        let at_home = self.search.roots.iter().filter_map(|root| {
            let path = regular_file(&under(root, archive_path))?;
            Some(ImageFile {
                path,
                archive_path: archive_path.into(),
            })
        });
        let mut files: Vec<_> = at_home.collect();
        let mut search = |index: &FileIndex, is_wanted: &dyn Fn(&OsStr) -> bool| {
            if files.is_empty() || recorded.is_some() {
                files.extend(self.files_called(index, is_wanted, recorded.is_none()));
            }
        };
        search(&self.search.files, &|file| file == base);
        search(&self.search.files, &|file| is_module_file(file, base));
        if let Some(module) = recorded.filter(|it| matches!(it.build.origin, Image::Module(_))) {
            let mut modules = self.modules.borrow_mut();
            let installed = modules.entry(module.storage.kernel_release.clone());
            let installed = installed.or_insert_with_key(|release| self.installed_modules(release));
            search(installed, &|file| is_module_file(file, base));
        }
        files
    }

    fn installed_modules(&self, release: &str) -> FileIndex {
        let mut index = FileIndex::new();
        if let Some(release) = Path::new(release).file_name() {
            let roots = self.search.roots.iter();
            add_files(
                &mut index,
                roots.map(|root| root.join("lib/modules").join(release)),
            );
        }
        index
    }

    fn files_called(
        &self,
        index: &FileIndex,
        is_wanted: &dyn Fn(&OsStr) -> bool,
        prefers_archive: bool,
    ) -> Vec<ImageFile> {
        let files = index.iter().filter(|(name, _)| is_wanted(name));
        let paths = files.flat_map(|(_, paths)| paths);
        let mut paths: Vec<_> = paths.filter_map(|path| regular_file(path)).collect();
        paths.sort();
        paths.dedup();
        let is_archived = |path: &PathBuf| self.archives.iter().any(|top| path.starts_with(top));
        if prefers_archive && paths.iter().any(is_archived) {
            paths.retain(is_archived);
        }
        let found = |path: PathBuf| ImageFile {
            archive_path: self.original_path(&path),
            path,
        };
        paths.into_iter().map(found).collect()
    }
}

fn add_files(index: &mut FileIndex, directories: impl IntoIterator<Item = PathBuf>) {
    for entry in directories.into_iter().flat_map(WalkDir::new).flatten() {
        index
            .entry(entry.file_name().into())
            .or_default()
            .push(entry.into_path());
    }
}

fn regular_file(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|path| path.is_file())
}

/// Whether `file` is the file of `module`. The kernel writes `_` for each `-` and `,` in a file's
/// name.
fn is_module_file(file: &OsStr, module: &OsStr) -> bool {
    let as_loaded = |&byte: &u8| if b"-,".contains(&byte) { b'_' } else { byte };
    let endings = [".ko", ".ko.gz", ".ko.xz", ".ko.zst"];
    let stem = endings
        .iter()
        .find_map(|ending| file.as_bytes().strip_suffix(ending.as_bytes()));
    stem.is_some_and(|stem| {
        stem.iter()
            .map(as_loaded)
            .eq(module.as_bytes().iter().map(as_loaded))
    })
}

/// The real path of something that the user has named.
pub(crate) fn resolve(what: &str, path: &Path) -> Result<PathBuf> {
    path.canonicalize()
        .with_context(|| format!("cannot use {path:?} as the {what}"))
}
