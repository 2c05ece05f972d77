// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where a source file is now, and whether the user wants it.

use super::AnnotateOptions;
use oprofile_report::{CommaList, Glob, ImageLocator};
use std::path::{Component, Path, PathBuf};

/// Finds a source file: in each search directory, then in the archive or the root, and then where
/// the compiler recorded it.
pub fn locate(options: &AnnotateOptions, locator: &ImageLocator, recorded: &Path) -> PathBuf {
    // The compiler may have known a base directory by its link or by its real name.
    let bases = (options.base_dirs.iter()).flat_map(|base| [real(base.as_ref()), base.into()]);
    let inner = bases
        .chain(["/".into()])
        .find_map(|base| recorded.strip_prefix(base).ok())
        .unwrap_or(recorded);
    let mut candidates = (options.search_dirs.iter()).map(|top| Path::new(top).join(inner));
    let moved = candidates.find(|path| path.is_file());
    real(&moved.unwrap_or_else(|| locator.source(recorded)))
}

/// Whether the user wants this file. A pattern is tried on the file's name and on the name of each
/// directory above it.
pub fn is_wanted(options: &AnnotateOptions, path: &Path) -> bool {
    let is_in = |patterns: &CommaList| {
        let names = || path.components().filter(|part| *part != Component::RootDir);
        let mut patterns = patterns.iter().map(|pattern| Glob::new(pattern));
        patterns.any(|pattern| names().any(|name| pattern.matches(name)))
    };
    !is_in(&options.exclude_file)
        && (options.include_file.is_empty() || is_in(&options.include_file))
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
