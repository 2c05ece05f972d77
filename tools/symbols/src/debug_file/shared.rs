// SPDX-License-Identifier: MIT OR Apache-2.0

//! The file that dwz makes of what the debug files of a package have in common.

use super::{inspect, name_by_id, usable_id, DebugSearch};
use crate::{frame_entries::Bytes, open_regular, Artifact};
use gimli::{Reader, RunTimeEndian};
use object::{Object, ObjectSection, ReadRef};
use std::{
    ffi::OsStr,
    fs::File,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

const LONGEST_LINK: u64 = 8 << 10;

/// What a file with DWARF says about its shared file.
pub(crate) struct SharedLink {
    /// The shared file's path, which may be relative to the file that links to it.
    pub path: PathBuf,
    /// The shared file's build id or checksum, in hexadecimal.
    pub id: String,
}

impl SharedLink {
    pub fn at(path: &Path) -> Option<Self> {
        Self::of(&open_regular(path).ok()?)
    }

    pub fn of(file: &File) -> Option<Self> {
        inspect(file, |elf| {
            // Debian strips a file of its debug information, and leaves this link in it.
            object::Object::has_debug_symbols(elf).then_some(())?;
            let gnu = || {
                let link = small_section(elf, ".gnu_debugaltlink")?;
                let end = link.iter().position(|&byte| byte == 0)?;
                Some((&link[..end], &link[end + 1..]))
            };
            let (path, id) = gnu().or_else(|| standard_link(elf, false))?;
            Some(Self {
                path: OsStr::from_bytes(path).into(),
                id: usable_id(id)?,
            })
        })
    }

    /// Where the shared file is found, from the image's directory.
    pub fn path_beside_image(&self) -> PathBuf {
        Path::new(".debug").join(name_by_id(&self.id))
    }

    /// Looks for the shared file of `dwarf`, which describes `image`. Warns if there is none.
    pub fn find(&self, dwarf: &Path, image: &Path, search: &DebugSearch) -> Option<PathBuf> {
        // `dwarf` may be a link under `.build-id`, and the path counts from the file itself.
        let real = dwarf.canonicalize().unwrap_or(dwarf.into());
        let candidates = [
            search.by_id(&self.id, image),
            search.by_path(&self.path, &real),
            search.stored(&self.id),
        ];
        let is_right = |path: &PathBuf| open_regular(path).is_ok_and(|file| self.accepts(&file));
        let found = (candidates.into_iter().flatten().find(is_right))
            .or_else(|| search.debuginfod.find(&self.id, Artifact::Debuginfo));
        if found.is_none() {
            log::warn!(
                "a part of the debug information of {image:?} lies in {:?}, and no such file of \
                 this build can be read. Say where one is with -p, --root or DEBUGINFOD_URLS.",
                self.path
            );
        }
        found
    }

    pub fn accepts(&self, candidate: &File) -> bool {
        let is_right = inspect(candidate, |elf| {
            let ids = [
                elf.build_id().ok().flatten(),
                standard_link(elf, true).map(|(_, id)| id),
            ];
            Some(
                ids.into_iter()
                    .flatten()
                    .filter_map(usable_id)
                    .any(|id| id == self.id),
            )
        });
        is_right == Some(true)
    }
}

fn small_section<'a, R: ReadRef<'a>>(elf: &object::File<'a, R>, name: &str) -> Option<&'a [u8]> {
    let section = elf.section_by_name(name)?;
    (section.size() <= LONGEST_LINK).then(|| section.data().ok())?
}

/// The path and the checksum in DWARF 5's `.debug_sup`, which both ends of the link have.
fn standard_link<'a, R: ReadRef<'a>>(
    elf: &object::File<'a, R>,
    is_shared: bool,
) -> Option<(&'a [u8], &'a [u8])> {
    let ([5, 0, flag, rest @ ..] | [0, 5, flag, rest @ ..]) = small_section(elf, ".debug_sup")?
    else {
        return None;
    };
    let mut rest = Bytes::new(rest, RunTimeEndian::Little);
    let path = rest.read_null_terminated_slice().ok()?;
    let length = rest.read_uleb128().ok()?.try_into().ok()?;
    ((*flag != 0) == is_shared).then_some((path.slice(), rest.slice().get(..length)?))
}
