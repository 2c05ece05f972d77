// SPDX-License-Identifier: MIT OR Apache-2.0

//! The actions on a daemon that may be running, and on its samples.

use crate::{daemon::Daemon, Say};
use anyhow::{ensure, Context, Result};
use oprofile_backend_oprofilefs::statistics;
use oprofile_record::Cause;
use oprofile_store::{DaemonLock, SessionDir};
use std::{ffi::OsStr, path::Path};

/// The samples of the current profile that the daemon could not store.
pub(crate) fn unwritten(session: &SessionDir) -> u64 {
    let manifest = session.current().manifest().ok().flatten();
    manifest.map_or(0, |manifest| manifest.books.total().get(Cause::UNWRITTEN))
}

fn dump_from(daemon: &Daemon, session: &SessionDir) -> Result<()> {
    let before = unwritten(session);
    daemon.dump()?;
    if !daemon.uses_perf() {
        let _lock = session.lock_samples()?;
        let copied = session.current().copy_stats(&statistics::directory());
        copied.context("the dump is incomplete")?;
    }
    ensure!(
        unwritten(session) <= before,
        "some samples could not be stored; see {:?}",
        session.log_file()
    );
    Ok(())
}

/// The session's daemon. Fails, with the remedy, if there is none.
pub fn daemon_of(session: &SessionDir) -> Result<Daemon> {
    ensure!(
        session.daemon_lock() != DaemonLock::Dead,
        "the daemon has died; see {:?}, and start another with opcontrol --start",
        session.log_file()
    );
    Daemon::find(session).with_context(|| {
        let directory = session.path();
        format!("no daemon is running in {directory:?}; start one with opcontrol --start")
    })
}

/// Stores every sample so far, with the statistics.
pub fn dump(session: &SessionDir) -> Result<()> {
    dump_from(&daemon_of(session)?, session)
}

fn stop_with(daemon: &Daemon, session: &SessionDir, say: Say) -> Result<()> {
    if daemon.is_sampling()? {
        say("Stopping profiling.");
        daemon.stop_sampling()?;
    }
    dump_from(daemon, session)
}

fn find_or_say(session: &SessionDir) -> Result<Option<Daemon>> {
    let daemon = Daemon::find(session);
    if daemon.is_none() {
        log::info!("Daemon not running");
        // Scripts take a lock that is left over for a daemon.
        session.clear_stale_lock()?;
    }
    Ok(daemon)
}

/// Stops sampling, and dumps.
pub fn stop(session: &SessionDir, say: Say) -> Result<()> {
    find_or_say(session)?.map_or(Ok(()), |daemon| stop_with(&daemon, session, say))
}

/// Stops sampling, dumps, and ends the daemon.
pub fn shutdown(session: &SessionDir, say: Say) -> Result<()> {
    let Some(daemon) = find_or_say(session)? else {
        return Ok(());
    };
    let stopped = stop_with(&daemon, session, say);
    say("Killing daemon.");
    daemon.terminate().and(stopped)
}

fn signal(daemon: Option<Daemon>, say: Say) -> Result<()> {
    if let Some(daemon) = daemon {
        daemon.reopen_files()?;
        say("Signalling daemon... done");
    }
    Ok(())
}

/// Removes the current profile.
pub fn reset(session: &SessionDir, say: Say) -> Result<()> {
    let daemon = Daemon::find(session);
    daemon.as_ref().map_or(Ok(()), Daemon::dump)?;
    let lock = session.lock_samples()?;
    session.current().reset()?;
    drop(lock);
    session.clear_stale_lock()?;
    signal(daemon, say)
}

/// Gives the current profile a name, so that the next samples begin another.
pub fn save(session: &SessionDir, name: &OsStr, say: Say) -> Result<()> {
    let is_plain = Path::new(name).file_name() == Some(name) && name != "current";
    // `session:` takes a comma for a separator, and a name with a dot in front for a path.
    let bytes = name.as_encoded_bytes();
    let is_plain = is_plain && !bytes.starts_with(b".") && !bytes.contains(&b',');
    ensure!(
        is_plain,
        "{name:?} cannot name a saved session; use a plain name other than \"current\", without \
         a comma or a dot in front"
    );
    let saved = session.profile(name);
    ensure!(
        saved.path().symlink_metadata().is_err(),
        "{:?} exists; choose another name",
        saved.path()
    );
    session.clear_stale_lock()?;
    let daemon = Daemon::find(session);
    let dumped = daemon
        .as_ref()
        .map_or(Ok(()), |daemon| dump_from(daemon, session));
    let _lock = session.lock_samples()?;
    let current = session.current();
    if !current.path().exists() {
        log::info!("{:?} doesn't exist: nothing to save", current.path());
        return dumped;
    }
    session
        .tree()
        .rename(current.path(), saved.path())
        .with_context(|| format!("cannot make {:?}", saved.path()))?;
    signal(daemon, say).and(dumped)
}
