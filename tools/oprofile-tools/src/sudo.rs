// SPDX-License-Identifier: MIT OR Apache-2.0

//! What somebody may ask for whom sudo lets run opcontrol, and perhaps nothing else.

use anyhow::{ensure, Context, Result};
use oprofile_store::{SessionDir, DEFAULT_SESSION_DIR};
use std::{
    env,
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// The ordinary user who has become root through sudo.
pub fn user() -> Option<u32> {
    let uid = env::var("SUDO_UID").ok()?.parse().ok();
    uid.filter(|&uid| uid != 0)
}

/// The same, unless sudo has let that user run some other command, such as a shell.
pub fn restricted_user() -> Option<u32> {
    let command = env::var_os("SUDO_COMMAND");
    user().filter(|_| command.is_none_or(|words| words.to_string_lossy().contains("opcontrol")))
}

/// Whether anybody can make files in it, as in `/tmp`.
pub fn is_open_to_all(directory: &Metadata) -> bool {
    directory.mode() & 0o002 != 0
}

/// The real path of a session directory that `uid` may choose: root will make and remove files there.
pub fn allowed_session(wanted: &Path, uid: u32, saved: &SessionDir) -> Result<PathBuf> {
    if wanted == saved.path() || wanted == DEFAULT_SESSION_DIR {
        return Ok(wanted.into());
    }
    // A link in /proc would lead elsewhere at the next call.
    let (real, rest) = wanted
        .ancestors()
        .find_map(|above| Some((above.canonicalize().ok()?, wanted.strip_prefix(above).ok()?)))
        .context("the root directory cannot be read")?;
    let (found, is_new) = (real.metadata()?, rest != "");
    let lock = SessionDir::new(&real)
        .samples_lock_file()
        .symlink_metadata();
    let is_session = lock.is_ok_and(|lock| lock.is_file() && lock.uid() == 0);
    ensure!(
        rest.iter().all(|name| name != "..")
            && (found.uid() == uid || if is_new { is_open_to_all(&found) } else { is_session }),
        "through sudo, {wanted:?} cannot be the session directory. Choose one that you own or could \
         make, or have root choose this one"
    );
    Ok(real.iter().chain(rest).collect())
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
