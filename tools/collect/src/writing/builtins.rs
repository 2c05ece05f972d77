// SPDX-License-Identifier: MIT OR Apache-2.0

//! V8's built-in functions. They lie in Node's own files, whose symbols are usually stripped, and its
//! map lists them with the code that it has generated.

use crate::names::ImageNames;
use oprofile_store::BuildId;
use oprofile_symbols::{
    handles::{handle_of, handle_under, reopen_regular},
    identify, MapEntry,
};
use procfs::process::{MMPermissions, MMapPath, MemoryMap};
use std::{cell::OnceCell, fs::File, os::unix::fs::MetadataExt, path::Path};

const PREFIXES: [&[u8]; 2] = [b"Builtin:", b"BytecodeHandler:"];
const MOST_FILES: usize = 4;
/// V8 has fewer than 3000.
const MOST_BUILTINS: usize = 16 << 10;

/// One of Node's files, as a process has mapped it.
pub struct NodeFile {
    map: MemoryMap,
    handle: File,
    id: OnceCell<Option<BuildId>>,
}

impl NodeFile {
    /// Those among `maps` that are still at their paths under `root`.
    pub fn all(maps: &[MemoryMap], root: &File) -> Vec<Self> {
        let is_node = |path: &Path| {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            name.starts_with(b"libnode.so") || name == b"node"
        };
        let file = |map: &MemoryMap| match &map.pathname {
            MMapPath::Path(path) if map.perms.contains(MMPermissions::EXECUTE) && is_node(path) => {
                // A path is given from our own root if it can be, as for a process in a chroot.
                let roots = [root, &handle_of("/".as_ref()).ok()?];
                let mut handles = roots.into_iter().flat_map(|root| handle_under(root, path));
                let handle =
                    handles.find(|it| it.metadata().is_ok_and(|it| it.ino() == map.inode))?;
                Some(Self {
                    map: map.clone(),
                    handle,
                    id: OnceCell::new(),
                })
            }
            _ => None,
        };
        maps.iter().filter_map(file).take(MOST_FILES).collect()
    }

    fn id(&self) -> Option<&BuildId> {
        let read = || {
            identify(&reopen_regular(&self.handle).ok()?)
                .ok()?
                .try_into()
                .ok()
        };
        self.id.get_or_init(read).as_ref()
    }
}

/// If `entry` is of a built-in function in one of `files`, adds it to `names` by its offset there.
pub fn note(entry: &MapEntry, files: &[NodeFile], names: &mut Vec<ImageNames>) -> Option<()> {
    PREFIXES.iter().find(|it| entry.name.starts_with(it))?;
    let holds = |file: &&NodeFile| {
        file.map.address.0 <= entry.code.start && entry.code.end <= file.map.address.1
    };
    let file = files.iter().find(holds)?;
    let offset = |address: u64| (address - file.map.address.0).checked_add(file.map.offset);
    let id = file.id()?;
    if !names.iter().any(|known| known.id == *id) {
        names.push(ImageNames {
            id: id.clone(),
            is_public: true,
            entries: Vec::new(),
        });
    }
    let entries = &mut names.iter_mut().find(|known| known.id == *id)?.entries;
    (entries.len() < MOST_BUILTINS).then_some(())?;
    entries.push(MapEntry {
        code: offset(entry.code.start)?..offset(entry.code.end)?,
        name: entry.name.clone(),
    });
    Some(())
}
