// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the separate debug file of the very build that an image is.

mod shared;
mod under_root;

pub(crate) use shared::SharedLink;
pub use under_root::{debug_files_under, DebugFile};

use crate::{build_id::hex, identify_path, Artifact, Debuginfod, LimitedReader};
use object::{Object, ReadRef};
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::File,
    io::{BufRead, BufReader, Read, Seek},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    rc::Rc,
};

const DEBUG_DIRECTORY: &str = "usr/lib/debug";
/// The most bytes that are read to learn what a file links to, or which build it is of.
const MOST_READ: u64 = 256 << 20;

/// The path that a store of copies gives to a debug file, under the directory of its id.
pub const DEBUG_COPY: &str = ".debug/file.debug";

/// Paths by their last component.
pub type FileIndex = BTreeMap<OsString, Vec<PathBuf>>;

/// Where to look for a debug file, besides next to the image and in this machine's own directory.
#[derive(Clone, Debug, Default)]
pub struct DebugSearch {
    /// Copies of the profiled machine's root directory.
    pub roots: Vec<PathBuf>,
    /// Files that the user has pointed at.
    pub files: Rc<FileIndex>,
    /// Stores of copies, each of which may hold a debug file as `ID/`[`DEBUG_COPY`].
    pub stores: Vec<PathBuf>,
    /// The servers to ask if no local file fits.
    pub debuginfod: Rc<Debuginfod>,
}

impl DebugSearch {
    /// The roots, and then this machine's own.
    fn all_roots(&self) -> impl Iterator<Item = &Path> {
        let roots = self.roots.iter().map(|root| &**root);
        roots.chain([Path::new("/")])
    }

    /// Where the debug file with the hexadecimal `id` may be installed, or archived beside `image`.
    fn by_id(&self, id: &str, image: &Path) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(self.all_roots().map(|root| root.join(path_by_id(id))));
        // OProfile's oparchive keeps this name, whatever the link says.
        paths.push(image.with_file_name(".debug").join(name_by_id(id)));
        paths
    }

    fn stored(&self, id: &str) -> Vec<PathBuf> {
        let stores = self.stores.iter();
        stores
            .map(|store| store.join(id).join(DEBUG_COPY))
            .collect()
    }

    /// Where the file may be that was at `path` when `image` was built.
    pub(crate) fn by_path(&self, path: &Path, image: &Path) -> Vec<PathBuf> {
        let mut paths = match path.strip_prefix("/") {
            Ok(inner) => Vec::from_iter(self.all_roots().map(|root| root.join(inner))),
            Err(_) => vec![image.with_file_name(path)],
        };
        if let Some(name) = path.file_name() {
            paths.push(image.with_file_name(name));
            paths.extend(self.files.get(name).into_iter().flatten().cloned());
        }
        paths
    }
}

/// Where packages install the debug file with `id`, which has four or more digits.
fn path_by_id(id: &str) -> PathBuf {
    format!(
        "{DEBUG_DIRECTORY}/.build-id/{}/{}",
        &id[..2],
        name_by_id(id)
    )
    .into()
}

fn name_by_id(id: &str) -> String {
    format!("{}.debug", &id[2..])
}

/// `id` in hexadecimal, unless it is a placeholder.
fn usable_id(id: &[u8]) -> Option<String> {
    ((2..=64).contains(&id.len()) && id.iter().any(|&byte| byte != 0)).then(|| hex(id))
}

/// Hands `read` the parsed `file`, which any user may have made.
fn inspect<T>(
    file: &File,
    read: impl for<'a> FnOnce(&object::File<'a, &'a LimitedReader>) -> Option<T>,
) -> Option<T> {
    let data = LimitedReader::new(file.try_clone().ok()?, MOST_READ);
    read(&object::File::parse(&data).ok()?)
}

fn checksum(mut file: &File) -> Option<u32> {
    file.rewind().ok()?;
    let mut reader = BufReader::new(file.take(file.metadata().ok()?.len()));
    let mut checksum = crc32fast::Hasher::new();
    while let bytes @ [_, ..] = reader.fill_buf().ok()? {
        checksum.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Some(checksum.finalize())
}

/// What an image says about its debug file.
#[derive(Debug)]
pub(crate) struct DebugLink {
    build_id: Option<String>,
    /// The file's name and checksum.
    link: Option<(OsString, u32)>,
}

impl DebugLink {
    pub fn read<'a, R: ReadRef<'a>>(elf: &object::File<'a, R>) -> Self {
        let link = elf.gnu_debuglink().ok().flatten().and_then(|(name, crc)| {
            Some((Path::new(OsStr::from_bytes(name)).file_name()?.into(), crc))
        });
        let build_id = elf.build_id().ok().flatten().and_then(usable_id);
        Self { build_id, link }
    }

    /// The name under which the debug file is found in `.debug`, next to the image.
    pub fn file_name(&self) -> Option<OsString> {
        let linked = self.link.as_ref().map(|(name, _)| name.clone());
        linked.or_else(|| Some(name_by_id(self.build_id.as_ref()?).into()))
    }

    /// Looks for the debug file by build id, and then by link. Warns if there are only files of
    /// other builds.
    pub fn find(&self, image: &Path, search: &DebugSearch) -> Option<PathBuf> {
        let mut rejected = None;
        for candidate in self.candidates(image, search) {
            if candidate == image || !candidate.is_file() {
                continue;
            }
            if crate::open_regular(&candidate).is_ok_and(|file| self.accepts(&file, u64::MAX)) {
                log::debug!(target: "bfd", "the debug file of {image:?} is {candidate:?}");
                return Some(candidate);
            }
            rejected.get_or_insert(candidate);
        }
        log::warn!(
            "{:?} is not the debug file of this build of {image:?}, and is not used. Install \
             the version that matches.",
            rejected?
        );
        None
    }

    /// Fetches the debug file from the user's debuginfod servers.
    pub fn download(&self, debuginfod: &Debuginfod) -> Option<PathBuf> {
        debuginfod.find(self.build_id.as_ref()?, Artifact::Debuginfo)
    }

    fn candidates(&self, image: &Path, search: &DebugSearch) -> Vec<PathBuf> {
        let directory = image.parent().unwrap_or(image);
        let by_id = self.build_id.as_ref().map(|id| search.by_id(id, image));
        let mut paths = by_id.unwrap_or_default();
        if let Some((name, _)) = &self.link {
            paths.push(directory.join(".debug").join(name));
            for root in search.all_roots() {
                let inner = directory.strip_prefix(root).ok();
                paths.extend(inner.map(|inner| root.join(DEBUG_DIRECTORY).join(inner).join(name)));
            }
            paths.push(directory.join(name));
            paths.extend(search.files.get(name).into_iter().flatten().cloned());
        }
        // A copy comes last, because a container can give its files any id.
        if !search.stores.is_empty() && self.file_name().is_some() {
            paths.extend(identify_path(image).iter().flat_map(|id| search.stored(id)));
        }
        paths
    }

    /// Whether `candidate` is the debug file. One of more than `longest` bytes gets no checksum.
    fn accepts(&self, candidate: &File, longest: u64) -> bool {
        let Some(other) = inspect(candidate, |elf| Some(elf.build_id().ok()?.map(hex))) else {
            return false;
        };
        let is_short = || candidate.metadata().is_ok_and(|it| it.len() <= longest);
        match (&self.build_id, other, &self.link) {
            (Some(own), Some(other), _) => *own == other,
            (_, _, Some((_, crc))) => is_short() && checksum(candidate) == Some(*crc),
            _ => false,
        }
    }
}
