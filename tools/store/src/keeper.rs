// SPDX-License-Identifier: MIT OR Apache-2.0

//! The daemon that a session's lock file names, and what it leaves behind when it dies.

use crate::{error::at, Error, Page, SessionDir};
use std::{fs, os::unix::fs::MetadataExt};

/// What a session's lock file says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeper {
    /// There is none, or it holds junk.
    Nobody,
    /// The daemon with this process id is running.
    Alive(i32),
    /// A daemon has gone without storing all that it had.
    Dead,
}

impl Keeper {
    /// Whether this process is a daemon. Any user can give a program that name, but not that owner.
    pub fn is_daemon(pid: i32) -> bool {
        let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        let state = stat.strip_prefix(format!("{pid} (oprofiled) ").as_bytes());
        // The main thread is a zombie while the others are still closing the buffer.
        let threads = || fs::read_dir(format!("/proc/{pid}/task")).map_or(0, Iterator::count);
        state.is_some_and(|state| !matches!(state, [b'Z' | b'X', ..]) || threads() > 1)
            && fs::metadata(format!("/proc/{pid}")).is_ok_and(|process| process.uid() == 0)
    }
}

impl SessionDir {
    /// Who serves it.
    pub fn keeper(&self) -> Keeper {
        let text = self.tree().read(&self.lock_file(), 64).unwrap_or_default();
        match String::from_utf8_lossy(&text).trim().parse() {
            Ok(pid) if Keeper::is_daemon(pid) => Keeper::Alive(pid),
            Ok(1..) => Keeper::Dead,
            _ => Keeper::Nobody,
        }
    }

    /// Removes a lock file that no daemon holds, once the books have the gap that it stands for.
    pub fn clear_stale_lock(&self) -> Result<(), Error> {
        let lock = self.lock_file();
        if lock.symlink_metadata().is_err() {
            return Ok(());
        }
        let _lock = self.lock_samples()?;
        match self.keeper() {
            Keeper::Alive(_) => return Ok(()),
            Keeper::Dead => self.book_death()?,
            Keeper::Nobody => {}
        }
        self.tree().remove_file(&lock).map_err(at(&lock))
    }

    fn book_death(&self) -> Result<(), Error> {
        let profile = self.current();
        let Some(mut manifest) = profile.manifest()? else {
            return Ok(());
        };
        let last = manifest
            .books
            .0
            .iter_mut()
            .max_by_key(|account| account.end_ns);
        if let Some(account) = last {
            for page in account.cpus.values_mut() {
                page.count(Page::GAPS, 1);
                page.note_gap(Page::DAEMON_DIED, account.end_ns.unwrap_or(0));
            }
        }
        profile.set_manifest(&manifest)
    }
}
