// SPDX-License-Identifier: MIT OR Apache-2.0

//! The settings that last from one call to the next.

use anyhow::{bail, Context, Result};
use oprofile_store::{write_atomically, SessionDir, DEFAULT_SESSION_DIR};
use oprofile_symbols::KernelText;
use oprofile_tools::{daemon::Daemon, daemonrc::Daemonrc};
use std::{
    fs::{self, File},
    io::ErrorKind,
    path::{self, Path},
};

const DIRECTORY: &str = "/root/.oprofile";
const ACTIVE: &str = "/root/.oprofile/daemonrc";
/// Holds changes made while the daemon runs, since [`ACTIVE`] must go on describing that daemon.
const PENDING: &str = "/root/.oprofile/daemonrc_new";

const SESSION_DIR: &str = "SESSION_DIR";
const VMLINUX: &str = "VMLINUX";

pub struct Settings {
    saved: Daemonrc,
    changes: Vec<(&'static str, path::PathBuf)>,
    /// What is saved, with the changes.
    current: Daemonrc,
    /// Keeps other calls of opcontrol waiting.
    _lock: File,
}

impl Settings {
    pub fn load() -> Result<Self> {
        let lock = fs::create_dir_all(DIRECTORY).and_then(|()| File::open(DIRECTORY));
        let lock = lock.and_then(|lock| lock.lock().map(|()| lock));
        let lock = lock.with_context(|| format!("cannot lock {DIRECTORY}"))?;

        let mut saved = read(ACTIVE)?.unwrap_or_default();
        if Daemon::find(&session_of(&saved)).is_none() {
            if let Some(pending) = read(PENDING)? {
                fs::rename(PENDING, ACTIVE).with_context(|| format!("cannot replace {ACTIVE}"))?;
                saved = pending;
            }
        }
        Ok(Self {
            current: saved.clone(),
            saved,
            changes: Vec::new(),
            _lock: lock,
        })
    }

    fn set(&mut self, key: &'static str, value: path::PathBuf) -> Result<()> {
        self.current.set(key, value.as_os_str())?;
        self.changes.push((key, value));
        Ok(())
    }

    pub fn set_session_dir(&mut self, directory: &Path) -> Result<()> {
        self.set(SESSION_DIR, path::absolute(directory)?)
    }

    pub fn set_vmlinux(&mut self, vmlinux: Option<&Path>) -> Result<()> {
        let Some(vmlinux) = vmlinux else {
            return self.set(VMLINUX, "none".into());
        };
        KernelText::load(vmlinux).with_context(|| {
            format!("--vmlinux needs the kernel's uncompressed ELF image, but {vmlinux:?}")
        })?;
        self.set(VMLINUX, vmlinux.canonicalize()?)
    }

    pub fn session(&self) -> SessionDir {
        session_of(&self.current)
    }

    /// `None` stands for `--no-vmlinux`. Fails if the user has not chosen yet.
    pub fn vmlinux(&self) -> Result<Option<&Path>> {
        match self.current.get(VMLINUX) {
            None => bail!("no kernel image is chosen; give --vmlinux=FILE or --no-vmlinux"),
            Some(value) if value.eq_ignore_ascii_case("none") => Ok(None),
            Some(value) => Ok(Some(value.as_ref())),
        }
    }

    /// The daemon that was started with the saved settings.
    pub fn running_daemon(&self) -> Option<Daemon> {
        Daemon::find(&session_of(&self.saved))
    }

    pub fn save(&self) -> Result<()> {
        let (path, mut settings) = match self.running_daemon() {
            Some(_) => (
                PENDING,
                read(PENDING)?.unwrap_or_else(|| self.saved.clone()),
            ),
            None => (ACTIVE, self.saved.clone()),
        };
        let before = settings.clone();
        for (key, value) in &self.changes {
            settings.set(key, value.as_os_str())?;
        }
        if settings != before {
            write_atomically(DIRECTORY.as_ref(), path.as_ref(), &settings.to_bytes())?;
            if path == PENDING {
                eprintln!(
                    "The daemon is running: the new settings apply after opcontrol --shutdown."
                );
            }
        }
        Ok(())
    }
}

fn session_of(settings: &Daemonrc) -> SessionDir {
    SessionDir::new(
        settings
            .get(SESSION_DIR)
            .unwrap_or(DEFAULT_SESSION_DIR.as_ref()),
    )
}

fn read(path: &str) -> Result<Option<Daemonrc>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Daemonrc::parse(&bytes.context(path.to_owned())?)
            .context(path.to_owned())
            .map(Some),
    }
}
