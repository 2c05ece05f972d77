// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which session directories somebody may choose who runs opcontrol through sudo.

use anyhow::{ensure, Context, Result};
use oprofile_store::{SessionDir, DEFAULT_SESSION_DIR};
use oprofile_system::sudo::is_open_to_all;
use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// The real path of `wanted`, if the user `uid` may choose it. Root will make and remove files there.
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
