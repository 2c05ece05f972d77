// SPDX-License-Identifier: MIT OR Apache-2.0

//! Copying files into an archive.

use crate::ArchiveMember;
use anyhow::{ensure, Context, Result};
use oprofile_report::OutputTree;
use std::{fs::File, io, os::unix::fs::PermissionsExt, path::Path};

/// Copies `members` under `directory`. An unreadable file fails the call only after the rest are
/// copied.
pub fn copy_into(directory: &Path, members: &[ArchiveMember]) -> Result<()> {
    let tree = OutputTree::create(directory)?;
    let mut unread = 0;
    for ArchiveMember { path, archive_path } in members {
        match File::open(path) {
            Ok(file) => {
                copy(&tree, file, archive_path).with_context(|| format!("copying {path:?}"))?
            }
            Err(error) => {
                log::warn!("cannot read {path:?}: {error}");
                unread += 1;
            }
        }
    }
    ensure!(
        unread == 0,
        "the archive lacks {unread} files; run oparchive as a user who can read them"
    );
    Ok(())
}

fn copy(tree: &OutputTree, mut original: File, archive_path: &Path) -> Result<()> {
    let metadata = original.metadata()?;
    // The copy has another owner, whose rights a set-user-ID bit would hand out.
    let mode = metadata.permissions().mode() & 0o777;
    tree.write(archive_path, mode, |copy| {
        io::copy(&mut original, copy)?;
        // Keep the modification time, because reports know a build by it.
        copy.set_modified(metadata.modified()?)
    })
}
