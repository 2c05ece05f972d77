// SPDX-License-Identifier: MIT OR Apache-2.0

//! The daemon that a session's lock file names, and what it leaves behind when it dies.

use crate::{error::at, Error, SessionDir};
use oprofile_record::{Cause, Gap, GapCause};
use procfs::process::{Process, Stat};

/// What a session's lock file says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DaemonLock {
    /// There is no lock file, or it holds junk.
    Nobody,
    /// The daemon with this process id is running.
    Alive(i32),
    /// A daemon has gone without storing all that it had.
    Dead,
}

impl DaemonLock {
    /// Whether this process is a daemon. Any user can give a program that name, but not that owner.
    pub fn is_daemon(pid: i32) -> bool {
        // The main thread is a zombie while the others are still closing the buffer.
        let runs = |stat: Stat| {
            stat.comm == "oprofiled" && (!matches!(stat.state, 'Z' | 'X') || stat.num_threads > 1)
        };
        Process::new(pid).is_ok_and(|process| {
            process.stat().is_ok_and(runs) && process.uid().is_ok_and(|uid| uid == 0)
        })
    }
}

impl SessionDir {
    /// What the session's lock file says of its daemon.
    pub fn daemon_lock(&self) -> DaemonLock {
        let text = self.tree().read(&self.lock_file(), 64).unwrap_or_default();
        match String::from_utf8_lossy(&text).trim().parse() {
            Ok(pid) if DaemonLock::is_daemon(pid) => DaemonLock::Alive(pid),
            Ok(1..) => DaemonLock::Dead,
            _ => DaemonLock::Nobody,
        }
    }

    /// Removes a lock file that no daemon holds, once the books have the gap that it stands for.
    pub fn clear_stale_lock(&self) -> Result<(), Error> {
        let lock = self.lock_file();
        if lock.symlink_metadata().is_err() {
            return Ok(());
        }
        let _lock = self.lock_samples()?;
        match self.daemon_lock() {
            DaemonLock::Alive(_) => return Ok(()),
            DaemonLock::Dead => self.book_death()?,
            DaemonLock::Nobody => {}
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
            .max_by_key(|source| source.end_ns);
        if let Some(source) = last {
            for cpu in source.cpus.values_mut() {
                cpu.count(Cause::GAPS, 1);
                cpu.note_gap(Gap {
                    cause: GapCause::DAEMON_DIED,
                    time_ns: source.end_ns.unwrap_or(0),
                });
            }
        }
        profile.set_manifest(&manifest)
    }
}
