// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the separate debug file of the very build that an image is.

use crate::{build_id::hex, Artifact, Debuginfod, Elf, Error};
use object::Object;
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    rc::Rc,
};

const DEBUG_DIRECTORY: &str = "usr/lib/debug";

/// Paths by their last component.
pub type FileIndex = BTreeMap<OsString, Vec<PathBuf>>;

/// Where to look for a debug file, besides next to the image and in this machine's own directory.
#[derive(Clone, Debug, Default)]
pub struct DebugSearch {
    /// Copies of the profiled machine's root directory.
    pub roots: Vec<PathBuf>,
    /// Files that the user has pointed at.
    pub files: FileIndex,
    /// The servers to ask if no local file fits.
    pub debuginfod: Rc<Debuginfod>,
}

/// What an image says about its debug file.
#[derive(Debug)]
pub(crate) struct DebugLink {
    build_id: Option<Vec<u8>>,
    /// The file's name and checksum.
    link: Option<(OsString, u32)>,
}

impl DebugLink {
    pub fn read(elf: &Elf<'_>) -> Self {
        let link = elf.gnu_debuglink().ok().flatten().and_then(|(name, crc)| {
            Some((Path::new(OsStr::from_bytes(name)).file_name()?.into(), crc))
        });
        let is_meaningful = |id: &&[u8]| id.len() > 1 && id.iter().any(|&byte| byte != 0);
        let build_id = elf.build_id().ok().flatten().filter(is_meaningful);
        Self {
            build_id: build_id.map(Vec::from),
            link,
        }
    }

    /// The debug file's path under `.build-id`.
    fn path_by_id(&self) -> Option<PathBuf> {
        let hex = hex(self.build_id.as_ref()?);
        Some(format!("{}/{}.debug", &hex[..2], &hex[2..]).into())
    }

    /// The name under which the debug file is found in `.debug`, next to the image.
    pub fn file_name(&self) -> Option<OsString> {
        let linked = self.link.as_ref().map(|(name, _)| name.clone());
        linked.or_else(|| Some(self.path_by_id()?.file_name()?.into()))
    }

    /// Looks for the debug file by build id, and then by link. Warns if there are only files of
    /// other builds.
    pub fn find(&self, image: &Path, search: &DebugSearch) -> Option<PathBuf> {
        let mut rejected = None;
        for candidate in self.candidates(image, search) {
            if candidate == image || !candidate.is_file() {
                continue;
            }
            if self.accepts(&candidate).unwrap_or(false) {
                log::debug!(target: "bfd", "the debug file of {image:?} is {candidate:?}");
                return Some(candidate);
            }
            rejected.get_or_insert(candidate);
        }
        log::warn!(
            "{:?} is not the debug file of this build of {image:?}, and is not used.",
            rejected?
        );
        None
    }

    /// Fetches the debug file from the user's debuginfod servers.
    pub fn download(&self, debuginfod: &Debuginfod) -> Option<PathBuf> {
        debuginfod.find(&hex(self.build_id.as_ref()?), Artifact::Debuginfo)
    }

    fn candidates(&self, image: &Path, search: &DebugSearch) -> Vec<PathBuf> {
        let roots = || {
            search
                .roots
                .iter()
                .map(|root| &**root)
                .chain([Path::new("/")])
        };
        let directory = image.parent().unwrap_or(image);
        let mut paths = Vec::new();
        if let Some(by_id) = self.path_by_id() {
            paths.extend(
                roots().map(|root| root.join(DEBUG_DIRECTORY).join(".build-id").join(&by_id)),
            );
            // OProfile's oparchive keeps this name, whatever the link says.
            paths.extend(
                by_id
                    .file_name()
                    .map(|name| directory.join(".debug").join(name)),
            );
        }
        if let Some((name, _)) = &self.link {
            paths.push(directory.join(".debug").join(name));
            for root in roots() {
                let inner = directory.strip_prefix(root).ok();
                paths.extend(inner.map(|inner| root.join(DEBUG_DIRECTORY).join(inner).join(name)));
            }
            paths.push(directory.join(name));
            paths.extend(search.files.get(name).into_iter().flatten().cloned());
        }
        paths
    }

    fn accepts(&self, candidate: &Path) -> Result<bool, Error> {
        let data = crate::open(candidate)?;
        Ok(
            match (&self.build_id, Elf::parse(&data)?.build_id()?, &self.link) {
                (Some(own), Some(other), _) => own == other,
                (_, _, Some((_, crc))) => crc32fast::hash(&fs::read(candidate)?) == *crc,
                _ => false,
            },
        )
    }
}
