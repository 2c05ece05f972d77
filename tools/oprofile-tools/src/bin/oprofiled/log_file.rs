// SPDX-License-Identifier: MIT OR Apache-2.0

//! `oprofiled.log`, which takes the place of standard error.

use anyhow::{Context, Result};
use oprofile_store::SessionDir;
use std::{fs::File, io, thread, time::Duration};

/// The length at which a daemon that may run for ever begins a new log.
const LONGEST: u64 = 8 << 20;
const TIME_BETWEEN_LOOKS: Duration = Duration::from_secs(10);

pub fn open(session: &SessionDir) -> Result<File> {
    let path = session.log_file();
    let file = session.tree().append(&path, 0o644);
    file.with_context(|| format!("cannot open {path:?}"))
}

/// Sends standard error to `file`.
pub fn redirect(file: File) -> Result<()> {
    Ok(rustix::stdio::dup2_stderr(file)?)
}

/// From now on, begins a new log whenever it has grown long, and keeps the one before.
pub fn keep_short(session: SessionDir) -> io::Result<()> {
    let shorten = move || {
        let path = session.log_file();
        if path.symlink_metadata()?.len() > LONGEST {
            session
                .tree()
                .rename(&path, &path.with_extension("log.old"))?;
            redirect(open(&session)?)?;
        }
        anyhow::Ok(())
    };
    let watch = move || loop {
        thread::sleep(TIME_BETWEEN_LOOKS);
        // A log that stays long costs only room.
        let _ = shorten();
    };
    thread::Builder::new().spawn(watch).map(drop)
}
