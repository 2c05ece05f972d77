// SPDX-License-Identifier: MIT OR Apache-2.0

//! The settings that last from one call to the next.

use crate::config::{boot_id, unknown_keys, Config, KERNEL_RANGE, KERNEL_RANGE_BOOT, SESSION_DIR};
use anyhow::{Context, Result};
use oprofile_store::{write_atomically, SessionDir, Tree, DEFAULT_SESSION_DIR};
use oprofile_tools::{daemon::Daemon, daemonrc::Daemonrc, tell};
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

pub struct Settings {
    saved: Daemonrc,
    /// Those of this call. `None` removes the key.
    changes: Vec<(String, Option<OsString>)>,
    /// What is saved, with the changes.
    current: Daemonrc,
    /// Keeps other calls of opcontrol waiting.
    lock: File,
}

impl Settings {
    pub fn load() -> Result<Self> {
        let lock = lock().with_context(|| format!("cannot lock {DIRECTORY}"))?;
        let settings = Self::load_under(lock)?;
        for message in unknown_keys(&settings.saved) {
            tell!("Warning: in {ACTIVE}, {message}.");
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

    pub fn set(&mut self, key: &str, value: impl Into<OsString>) -> Result<()> {
        let value = value.into();
        self.current.set(key, &value)?;
        self.changes.push((key.into(), Some(value)));
        Ok(())
    }

    pub fn remove(&mut self, key: &str) {
        self.current.remove(key);
        self.changes.push((key.into(), None));
    }

    /// Whether an option of this call has set `key`.
    pub fn is_given(&self, key: &str) -> bool {
        let sets = |(changed, value): &(String, Option<_>)| changed == key && value.is_some();
        self.changes.iter().any(sets)
    }

    pub fn any_is_given(&self) -> bool {
        self.changes.iter().any(|(_, value)| value.is_some())
    }

    pub fn session(&self) -> SessionDir {
        session_of(&self.current)
    }

    /// Only this looks at the values, so that a bad one never keeps a daemon from being stopped.
    pub fn config(&self) -> Result<Config> {
        Config::parse(&self.current)
    }

    /// The daemon that was started with the saved settings.
    pub fn running_daemon(&self) -> Option<Daemon> {
        Daemon::find(&session_of(&self.saved))
    }

    /// The settings of the next daemon.
    pub fn next_config(&self) -> Result<Config> {
        Config::parse(&without_doubtful_range(self.changed(self.target()?.1)?))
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

    pub fn save(&self) -> Result<()> {
        let (path, before) = self.target()?;
        let settings = self.changed(before.clone())?;
        if settings != before {
            write(path, &settings)?;
            if path == PENDING && self.any_is_given() {
                tell!("The daemon is running: the new settings apply after opcontrol --shutdown.");
            }
        }
        Ok(())
    }
}

/// The settings can hold a kernel address, and whoever can open the directory can lock it.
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

pub fn read(path: &str) -> Result<Option<Daemonrc>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Daemonrc::parse(&bytes.context(path.to_owned())?)
            .context(path.to_owned())
            .map(Some),
    }
}

fn without_doubtful_range(mut settings: Daemonrc) -> Daemonrc {
    if settings.get(KERNEL_RANGE_BOOT) != Some(&boot_id()) {
        settings.remove(KERNEL_RANGE);
        settings.remove(KERNEL_RANGE_BOOT);
    }
    settings
}

pub fn write(path: &str, settings: &Daemonrc) -> Result<()> {
    let bytes = settings.to_bytes();
    Ok(write_atomically(DIRECTORY.as_ref(), path.as_ref(), &bytes)?)
}
