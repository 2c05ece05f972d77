// SPDX-License-Identifier: MIT OR Apache-2.0

//! The daemon that a session's lock file names, and what it leaves behind when it dies.

use crate::{error::at, Error, SessionDir};
use oprofile_record::{Cause, Gap, GapCause};
use procfs::process::{Process, Stat};
use std::os::unix::fs::MetadataExt;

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

impl SessionDir {
    /// Whether this process can be the session's daemon. Any user can give a program that name, so
    /// it must be root's, ours, or that of the session's owner.
    pub fn is_daemon(&self, pid: i32) -> bool {
        let is_trusted = |uid| {
            [0, rustix::process::geteuid().as_raw()].contains(&uid)
                || self
                    .path()
                    .metadata()
                    .is_ok_and(|directory| directory.uid() == uid)
        };
        // The main thread is a zombie while the others are still closing the buffer.
        let runs = |stat: Stat| {
            stat.comm == "oprofiled" && (!matches!(stat.state, 'Z' | 'X') || stat.num_threads > 1)
        };
        Process::new(pid).is_ok_and(|process| {
            process.stat().is_ok_and(runs) && process.uid().is_ok_and(is_trusted)
        })
    }

    /// What the session's lock file says of its daemon.
    pub fn daemon_lock(&self) -> DaemonLock {
        let text = self.tree().read(&self.lock_file(), 64).unwrap_or_default();
        match String::from_utf8_lossy(&text).trim().parse() {
            Ok(pid) if self.is_daemon(pid) => DaemonLock::Alive(pid),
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
        profile.update_manifest(&manifest)
    }
}
