// SPDX-License-Identifier: MIT OR Apache-2.0

//! What can go wrong with a file of the store.

use crate::{FormatError, ManifestError};
use std::{
    io,
    path::{Path, PathBuf},
};

/// What went wrong with which file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused.
    #[error("{0:?}: {1}")]
    Io(PathBuf, io::Error),
    /// A sample file's contents are wrong.
    #[error("{0:?}: {1}")]
    Format(PathBuf, FormatError),
    /// The frame at this offset of a log is damaged.
    #[error("{0:?}: the frame at byte {1} is damaged")]
    Frame(PathBuf, u64),
    /// A manifest, a log or a file of stacks cannot be used.
    #[error("{0:?}: {1}")]
    Manifest(PathBuf, ManifestError),
    /// A file's path does not say what it counts.
    #[error("{0:?}: not the name of a sample file")]
    Name(PathBuf),
}

pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Error + '_ {
    |error| Error::Io(path.into(), error)
}
