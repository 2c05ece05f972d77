// SPDX-License-Identifier: MIT OR Apache-2.0

//! Who has become root through sudo, and which directories others can change.

use std::{env, fs::Metadata, io, os::unix::fs::MetadataExt, path::Path};

/// The ordinary user who has become root through sudo.
pub fn user() -> Option<u32> {
    let uid = env::var("SUDO_UID").ok()?.parse().ok();
    uid.filter(|&uid| uid != 0)
}

/// The ordinary user whom sudo has let run opcontrol, and who may be allowed nothing else.
pub fn restricted_user() -> Option<u32> {
    let command = env::var_os("SUDO_COMMAND");
    user().filter(|_| command.is_none_or(|words| words.to_string_lossy().contains("opcontrol")))
}

/// Whether anybody can make files in `directory`, as in `/tmp`.
pub fn is_open_to_all(directory: &Metadata) -> bool {
    directory.mode() & 0o002 != 0
}

/// Whether nobody but root can change what is in `directory`, or put another in its place.
pub fn is_roots_alone(directory: &Path) -> io::Result<bool> {
    const STICKY: u32 = 0o1000;
    for (level, path) in directory.canonicalize()?.ancestors().enumerate() {
        let found = path.metadata()?;
        let others = if found.gid() == 0 { 0o002 } else { 0o022 };
        let is_guarded = found.mode() & others == 0 || level > 0 && found.mode() & STICKY != 0;
        if found.uid() != 0 || !is_guarded {
            return Ok(false);
        }
    }
    Ok(true)
}
