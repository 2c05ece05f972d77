// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding debug files in a container, whose owner decides what each path leads to.

use super::{inspect, path_by_id, DebugLink, SharedLink, DEBUG_DIRECTORY};
use crate::{
    build_id::MAX_CHECKSUMMED_LENGTH,
    handles::{handle_under, reopen_regular},
    identify,
};
use object::Object;
use std::{
    ffi::{OsStr, OsString},
    fs::File,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

/// The most names that are looked up for one path, with all its links.
const MOST_STEPS: usize = 128;

/// A file that holds debug information of an image.
#[derive(Debug)]
pub struct DebugFile {
    /// The id that reports look for: that of the image or, for dwz's shared file, its own.
    pub id: String,
    /// The file's path within the root, without links.
    pub path: PathBuf,
    /// The file, open for reading. Its position is arbitrary.
    pub file: File,
}

/// The debug file of `image`, and dwz's shared file, as far as the directory `root` has them.
///
/// `path` is where `image` lies within `root`. Each file is checked by its build id or checksum, and
/// no link leads out of `root`.
pub fn debug_files_under(root: &File, image: &File, path: &Path) -> Vec<DebugFile> {
    let own = debug_file(root, image, path);
    let (dwarf, dwarf_path) = own
        .as_ref()
        .map_or((image, path), |it| (&it.file, &it.path));
    let shared = SharedLink::of(dwarf).and_then(|link| {
        let candidates = [path_by_id(&link.id), dwarf_path.with_file_name(&link.path)];
        let mut files = candidates.iter().filter_map(|path| open_under(root, path));
        let (path, file) = files.find(|(_, file)| link.accepts(file))?;
        Some(DebugFile {
            id: link.id,
            path,
            file,
        })
    });
    own.into_iter().chain(shared).collect()
}

fn debug_file(root: &File, image: &File, path: &Path) -> Option<DebugFile> {
    let link = inspect(image, |elf| {
        (!elf.has_debug_symbols()).then(|| DebugLink::read(elf))
    })?;
    let mut candidates = Vec::from_iter(link.build_id.as_deref().map(path_by_id));
    if let Some((name, _)) = &link.link {
        let directory = path.strip_prefix("/").unwrap_or(path).parent()?;
        candidates.push(directory.join(".debug").join(name));
        candidates.push(Path::new(DEBUG_DIRECTORY).join(directory).join(name));
        candidates.push(directory.join(name));
    }
    let inode = |file: &File| file.metadata().ok().map(|it| (it.dev(), it.ino()));
    let is_right =
        |file: &File| inode(file) != inode(image) && link.accepts(file, MAX_CHECKSUMMED_LENGTH);
    let mut files = candidates.iter().filter_map(|path| open_under(root, path));
    let (path, file) = files.find(|(_, file)| is_right(file))?;
    let id = identify(image).ok()?;
    Some(DebugFile { id, path, file })
}

/// Opens the regular file at `path` as if `root` were the root directory, and gives its real path.
///
/// Packages install links, and `openat2`, which could follow them safely, needs Linux 5.6.
fn open_under(root: &File, path: &Path) -> Option<(PathBuf, File)> {
    let mut pending = Vec::from_iter(path.iter().rev().map(OsString::from));
    // `..` goes back along the handles, so a directory that is moved meanwhile cannot lead out.
    let mut reached: Vec<(OsString, File)> = Vec::new();
    for _ in 0..MOST_STEPS {
        let Some(name) = pending.pop() else {
            let file = reopen_regular(&reached.last()?.1).ok()?;
            let inner = PathBuf::from_iter(reached.into_iter().map(|(name, _)| name));
            return Some((Path::new("/").join(inner), file));
        };
        match name.as_bytes() {
            b"/" => reached.clear(),
            b"." => {}
            b".." => drop(reached.pop()),
            _ => {
                let parent = reached.last().map_or(root, |(_, handle)| handle);
                let handle = handle_under(parent, name.as_ref()).ok()?;
                if handle.metadata().ok()?.is_symlink() {
                    let target = rustix::fs::readlinkat(&handle, "", Vec::new()).ok()?;
                    let target = Path::new(OsStr::from_bytes(target.as_bytes()));
                    pending.extend(target.iter().rev().map(OsString::from));
                } else {
                    reached.push((name, handle));
                }
            }
        }
    }
    None
}
