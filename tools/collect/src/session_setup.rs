// SPDX-License-Identifier: MIT OR Apache-2.0

//! Making a session directory ready for a daemon, and marking it as served.

use anyhow::{ensure, Context, Result};
use oprofile_store::{describe_abi, DaemonLock, SessionDir};
use oprofile_system::sudo;
use rustix::process::geteuid;
use std::{
    fs::{File, Permissions, TryLockError},
    io::Write,
    os::unix::fs::{fchown, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process,
};

/// Backup programs pass over a directory with this file; we remove files from no other.
const CACHE_TAG: &str = "CACHEDIR.TAG";
const CACHE_SIGNATURE: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// Makes the directories, and sees that the samples will be read only by whom root has chosen.
///
/// No other daemon can serve the session until the result is dropped.
pub fn prepare(session: &SessionDir) -> Result<File> {
    let (tree, path) = (session.tree(), session.path());
    let make = |path: &Path| {
        let directory = tree.make_directory(path);
        directory.with_context(|| format!("cannot make {path:?}"))
    };
    let top = make(path)?.metadata()?;
    check_owners(&path.canonicalize()?)?;
    if top.mode() & 0o1002 == 0o002 {
        log::info!(
            "Warning: all users can change {path:?}, and so get at its samples; chmod o-w it."
        );
    }

    let claim = make(&session.samples())?;
    // Some file systems cannot lock a directory, and then there is only the lock file.
    ensure!(
        !matches!(claim.try_lock(), Err(TryLockError::WouldBlock))
            && !matches!(session.daemon_lock(), DaemonLock::Alive(_)),
        "another profile is being taken in {path:?}; wait for its end, or choose another --session-dir"
    );

    let (images, tag) = (session.images(), session.images().join(CACHE_TAG));
    tree.discard_unfinished(&images);
    let has_tag = tree.open(&tag).is_ok();
    ensure!(
        has_tag || tree.list(&images).is_empty(),
        "{images:?} holds files that are not the profiler's; move it away, or choose another \
         --session-dir"
    );
    for directory in [session.samples(), images.clone()] {
        close_to_others(&make(&directory)?, top.uid())
            .with_context(|| format!("cannot use {directory:?}"))?;
    }
    if !has_tag {
        let written = tree.write(&images, &tag, CACHE_SIGNATURE.as_bytes());
        written.with_context(|| format!("cannot write {tag:?}"))?;
    }
    make(session.current().path())?;

    let _lock = session.lock_samples()?;
    tree.discard_unfinished(path);
    tree.discard_unfinished(session.current().path());
    Ok(claim)
}

pub(crate) fn is_cache_tag(path: &Path, cache: &Path) -> bool {
    path == cache.join(CACHE_TAG)
}

/// Fails if another user owns a part of the path. Anybody can have made `/tmp/profile` before root has thought of that name.
fn check_owners(path: &Path) -> Result<()> {
    for (inner, outer) in path.ancestors().zip(path.ancestors().skip(1)) {
        let (owner, outer) = (inner.metadata()?.uid(), outer.metadata()?);
        let is_expected =
            [0, outer.uid(), geteuid().as_raw()].contains(&owner) || sudo::user() == Some(owner);
        ensure!(
            is_expected || !sudo::is_open_to_all(&outer),
            "{inner:?} belongs to another user, who could read the samples; choose another \
             --session-dir"
        );
    }
    Ok(())
}

/// Closes a directory to other users. The session's `owner` could replace it anyway, and so gets it.
fn close_to_others(directory: &File, owner: u32) -> Result<()> {
    let found = directory.metadata()?;
    ensure!(
        [0, owner, geteuid().as_raw()].contains(&found.uid()),
        "it belongs to another user; remove it"
    );
    if found.uid() != owner {
        // Not every file system has owners.
        let _ = fchown(directory, Some(owner), None);
    }
    if found.mode() & 0o007 != 0 {
        directory.set_permissions(Permissions::from_mode(found.mode() & 0o7770))?;
    }
    Ok(())
}

/// Makes the session directory say that we serve it, and on which `socket` we take orders, if any.
pub fn take_over(session: &SessionDir, socket: Option<&str>) -> Result<()> {
    session.clear_stale_lock()?;
    // OProfile's opcontrol would hang writing to a FIFO that its own daemon has left.
    let _ = session.tree().remove_file(&session.path().join("opd_pipe"));
    let publish = |path: PathBuf, text: &str| session.write(&path, text.as_bytes());
    match socket {
        Some(name) => publish(session.control_file(), name)?,
        None => drop(session.tree().remove_file(&session.control_file())),
    }
    publish(session.abi_file(), &describe_abi())?;
    publish(session.dump_marker(), "1\n")?;
    Ok(publish(session.lock_file(), &process::id().to_string())?)
}

/// Makes the marker of a dump. Only its existence matters, which even a full disk allows.
pub(crate) fn confirm_dump(session: &SessionDir) {
    match session.tree().append(&session.dump_marker(), 0o644) {
        Ok(mut file) => drop(file.write_all(b"1\n")),
        Err(error) => log::info!("cannot confirm the dump: {error}"),
    }
}

/// Removes the lock file. Whoever finds it after our end knows that samples are missing.
pub fn leave(session: &SessionDir) -> Result<()> {
    // Not every daemon has these.
    for path in [session.live_socket(), session.control_file()] {
        let _ = session.tree().remove_file(&path);
    }
    let removed = session.tree().remove_file(&session.lock_file());
    removed.context("cannot remove the lock file")
}
