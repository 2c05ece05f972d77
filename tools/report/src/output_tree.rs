// SPDX-License-Identifier: MIT OR Apache-2.0

//! Writing files under a directory that mirrors absolute paths, and never outside it.

use anyhow::{ensure, Context, Result};
use std::{
    fs::{self, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Component, Path, PathBuf},
};

/// Whether two paths lead to one file.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

/// The output directory of oparchive or opannotate.
#[derive(Debug)]
pub struct OutputTree(PathBuf);

impl OutputTree {
    /// Makes the directory if it is missing.
    pub fn create(directory: &Path) -> Result<Self> {
        let top = fs::create_dir_all(directory)
            .and_then(|()| directory.canonicalize())
            .with_context(|| format!("cannot make the output directory {directory:?}"))?;
        ensure!(
            top.parent().is_some(),
            "the output directory cannot be /, where the output would replace the input; choose another"
        );
        Ok(Self(top))
    }

    /// Where the mirror of `original` goes. A `..` never rises above the directory.
    pub fn path_of(&self, original: &Path) -> PathBuf {
        self.0.join(inner_path(original))
    }

    /// Replaces the mirror of `original` in one step, with a file that `fill` writes.
    pub fn write(
        &self,
        original: &Path,
        mode: u32,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        let path = self.path_of(original);
        let write = || -> Result<()> {
            let inner = inner_path(original);
            let directory = self.make_directory(inner.parent().context("it has no name")?)?;
            let mut file = tempfile::Builder::new()
                .permissions(Permissions::from_mode(mode))
                .tempfile_in(directory)?;
            fill(file.as_file_mut())?;
            file.persist(&path).map_err(|error| error.error)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {path:?}"))
    }

    fn make_directory(&self, inner: &Path) -> Result<PathBuf> {
        let mut directory = self.0.clone();
        for part in inner {
            directory.push(part);
            match fs::create_dir(&directory) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
                _ => ensure!(
                    directory.canonicalize()?.starts_with(&self.0),
                    "the link {directory:?} leads out of the output directory; remove it"
                ),
            }
        }
        Ok(directory)
    }
}

fn inner_path(original: &Path) -> PathBuf {
    let mut inner = PathBuf::new();
    for part in original.components() {
        match part {
            Component::Normal(name) => inner.push(name),
            Component::ParentDir => _ = inner.pop(),
            _ => {}
        }
    }
    inner
}
