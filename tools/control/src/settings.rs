// SPDX-License-Identifier: MIT OR Apache-2.0

//! The settings that last from one call of opcontrol to the next.

use crate::{
    backend::Backend,
    config::{self, SavedConfig},
    daemon::Daemon,
    daemonrc::Daemonrc,
    keys::{unknown_keys, KERNEL_RANGE, KERNEL_RANGE_BOOT, SESSION_DIR},
};
use anyhow::{Context, Result};
use oprofile_plan::Platform;
use oprofile_store::{write_atomically, SessionDir, Tree, DEFAULT_SESSION_DIR};
use std::{
    ffi::OsString,
    fs::{self, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt, PermissionsExt},
};

const DIRECTORY: &str = "/root/.oprofile";
const ACTIVE: &str = "/root/.oprofile/daemonrc";
/// Holds changes made while the daemon runs, since [`ACTIVE`] must go on describing that daemon.
const PENDING: &str = "/root/.oprofile/daemonrc_new";

/// The saved settings, with the changes that one call of opcontrol makes to them.
pub struct Settings {
    saved: Daemonrc,
    /// The changes of this call. `None` removes the key.
    changes: Vec<(String, Option<OsString>)>,
    /// What is saved, with the changes.
    current: Daemonrc,
    /// Keeps other calls of opcontrol waiting.
    lock: File,
}

impl Settings {
    /// Reads the saved settings, once no other call of opcontrol has them.
    pub fn load() -> Result<Self> {
        let lock = lock().with_context(|| format!("cannot lock {DIRECTORY}"))?;
        let settings = Self::load_under(lock)?;
        for message in unknown_keys(&settings.saved) {
            log::info!("Warning: in {ACTIVE}, {message}.");
        }
        Ok(settings)
    }

    /// Forgets this call's changes, and takes up those that were waiting for a daemon's end.
    pub fn reload(self) -> Result<Self> {
        Self::load_under(self.lock)
    }

    fn load_under(lock: File) -> Result<Self> {
        let mut saved = read(ACTIVE)?.unwrap_or_default();
        if Daemon::find(&session_of(&saved)).is_none() {
            if let Some(pending) = read(PENDING)? {
                fs::rename(PENDING, ACTIVE).with_context(|| format!("cannot replace {ACTIVE}"))?;
                saved = pending;
            }
        }
        Ok(Self {
            current: without_doubtful_range(saved.clone()),
            saved,
            changes: Vec::new(),
            lock,
        })
    }

    /// Changes a setting. Only [`Settings::save`] makes that last.
    pub fn set(&mut self, key: &str, value: impl Into<OsString>) -> Result<()> {
        let value = value.into();
        self.current.set(key, &value)?;
        self.changes.push((key.into(), Some(value)));
        Ok(())
    }

    /// Removes a setting.
    pub fn remove(&mut self, key: &str) {
        self.current.remove(key);
        self.changes.push((key.into(), None));
    }

    /// Whether an option of this call has set `key`.
    pub fn is_given(&self, key: &str) -> bool {
        let sets = |(changed, value): &(String, Option<_>)| changed == key && value.is_some();
        self.changes.iter().any(sets)
    }

    /// Whether this call has set anything.
    pub fn any_is_given(&self) -> bool {
        self.changes.iter().any(|(_, value)| value.is_some())
    }

    /// The session directory of this call.
    pub fn session(&self) -> SessionDir {
        session_of(&self.current)
    }

    /// The settings of this call. Values are parsed only on demand, so that a bad one never keeps a daemon from being stopped.
    pub fn config(&self) -> Result<SavedConfig> {
        SavedConfig::parse(&self.current, Platform::current())
    }

    /// The back end of the next daemon. What it needs is loaded and mounted.
    pub fn backend(&self) -> Result<Backend> {
        config::backend(&self.changed(self.target()?.1)?)?.for_daemon()
    }

    /// The daemon that was started with the saved settings.
    pub fn running_daemon(&self) -> Option<Daemon> {
        Daemon::find(&session_of(&self.saved))
    }

    /// The settings of the next daemon.
    pub fn next_config(&self) -> Result<SavedConfig> {
        SavedConfig::parse(
            &without_doubtful_range(self.changed(self.target()?.1)?),
            Platform::current(),
        )
    }

    /// The file that changes go to, and what it says without them.
    fn target(&self) -> Result<(&'static str, Daemonrc)> {
        Ok(match self.running_daemon() {
            Some(_) => (
                PENDING,
                read(PENDING)?.unwrap_or_else(|| self.saved.clone()),
            ),
            None => (ACTIVE, self.saved.clone()),
        })
    }

    fn changed(&self, mut settings: Daemonrc) -> Result<Daemonrc> {
        // A range of no known boot is left to OProfile's own opcontrol, which has written it.
        if settings.get(KERNEL_RANGE_BOOT).is_some() {
            settings = without_doubtful_range(settings);
        }
        for (key, value) in &self.changes {
            match value {
                Some(value) => settings.set(key, value)?,
                None => settings.remove(key),
            }
        }
        Ok(settings)
    }

    /// Saves the changes. While a daemon runs, they wait for its end.
    pub fn save(&self) -> Result<()> {
        let (path, before) = self.target()?;
        let settings = self.changed(before.clone())?;
        if settings != before {
            write(path, &settings)?;
            if path == PENDING && self.any_is_given() {
                log::info!(
                    "The daemon is running: the new settings apply after opcontrol --shutdown."
                );
            }
        }
        Ok(())
    }
}

/// Locks the directory, and closes it to others. The settings can hold a kernel address, and whoever can open the directory can lock it.
fn lock() -> io::Result<File> {
    let directory = Tree::new(DIRECTORY).make_directory(DIRECTORY.as_ref())?;
    if directory.metadata()?.mode() & 0o077 != 0 {
        directory.set_permissions(Permissions::from_mode(0o700))?;
    }
    directory.lock().map(|()| directory)
}

fn session_of(settings: &Daemonrc) -> SessionDir {
    SessionDir::new(
        settings
            .get(SESSION_DIR)
            .unwrap_or(DEFAULT_SESSION_DIR.as_ref()),
    )
}

pub(crate) fn read(path: &str) -> Result<Option<Daemonrc>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Daemonrc::parse(&bytes.context(path.to_owned())?)
            .context(path.to_owned())
            .map(Some),
    }
}

/// Drops a kernel range that may be of another boot.
fn without_doubtful_range(mut settings: Daemonrc) -> Daemonrc {
    if settings.get(KERNEL_RANGE_BOOT) != Some(&boot_id()) {
        settings.remove(KERNEL_RANGE);
        settings.remove(KERNEL_RANGE_BOOT);
    }
    settings
}

pub(crate) fn write(path: &str, settings: &Daemonrc) -> Result<()> {
    let bytes = settings.to_bytes();
    Ok(write_atomically(DIRECTORY.as_ref(), path.as_ref(), &bytes)?)
}

/// Tells this boot from others. If the kernel does not say, it is empty, and equal to no saved setting.
pub fn boot_id() -> OsString {
    procfs::sys::kernel::random::boot_id()
        .unwrap_or_default()
        .trim()
        .into()
}
