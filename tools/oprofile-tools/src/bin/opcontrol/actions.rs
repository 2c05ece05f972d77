// SPDX-License-Identifier: MIT OR Apache-2.0

//! The actions on a daemon that may be running, and on its samples.

use anyhow::{ensure, Context, Result};
use oprofile_store::{Keeper, Page, SessionDir};
use oprofile_tools::{daemon::Daemon, oprofilefs, say, tell};
use std::{ffi::OsStr, path::Path};

/// The samples of the current profile that the daemon could not store.
pub fn unwritten(session: &SessionDir) -> Option<u64> {
    let manifest = session.current().manifest().ok()??;
    manifest.books.total().counts.remove(Page::UNWRITTEN)
}

fn dump_from(daemon: &Daemon, session: &SessionDir) -> Result<()> {
    let before = unwritten(session);
    daemon.dump()?;
    let _lock = session.lock_samples()?;
    let copied = session.current().copy_stats(&oprofilefs::path("stats"));
    copied.context("the dump is incomplete")?;
    ensure!(
        unwritten(session) <= before,
        "some samples could not be stored; see {:?}",
        session.log_file()
    );
    Ok(())
}

pub fn daemon_of(session: &SessionDir) -> Result<Daemon> {
    ensure!(
        session.keeper() != Keeper::Dead,
        "the daemon has died; see {:?}, and start another with opcontrol --start",
        session.log_file()
    );
    Daemon::find(session).with_context(|| {
        let directory = session.path();
        format!("no daemon is running in {directory:?}; start one with opcontrol --start")
    })
}

pub fn dump(session: &SessionDir) -> Result<()> {
    dump_from(&daemon_of(session)?, session)
}

fn stop_with(daemon: &Daemon, session: &SessionDir) -> Result<()> {
    if oprofilefs::read("enable")? != 0 {
        say!("Stopping profiling.");
        oprofilefs::write("enable", 0).context("cannot stop sampling")?;
    }
    dump_from(daemon, session)
}

fn find_or_say(session: &SessionDir) -> Result<Option<Daemon>> {
    let daemon = Daemon::find(session);
    if daemon.is_none() {
        tell!("Daemon not running");
        // Scripts take a lock that is left over for a daemon.
        session.clear_stale_lock()?;
    }
    Ok(daemon)
}

pub fn stop(session: &SessionDir) -> Result<()> {
    find_or_say(session)?.map_or(Ok(()), |daemon| stop_with(&daemon, session))
}

pub fn shutdown(session: &SessionDir) -> Result<()> {
    let Some(daemon) = find_or_say(session)? else {
        return Ok(());
    };
    let stopped = stop_with(&daemon, session);
    say!("Killing daemon.");
    daemon.terminate().and(stopped)
}

fn signal(daemon: Option<Daemon>) -> Result<()> {
    if let Some(daemon) = daemon {
        daemon.reopen_files()?;
        say!("Signalling daemon... done");
    }
    Ok(())
}

pub fn reset(session: &SessionDir) -> Result<()> {
    let daemon = Daemon::find(session);
    daemon.as_ref().map_or(Ok(()), Daemon::dump)?;
    let lock = session.lock_samples()?;
    session.current().reset()?;
    drop(lock);
    session.clear_stale_lock()?;
    signal(daemon)
}

pub fn save(session: &SessionDir, name: &OsStr) -> Result<()> {
    let is_plain = Path::new(name).file_name() == Some(name) && name != "current";
    ensure!(
        is_plain,
        "{name:?} cannot name a saved session; use a plain name other than \"current\""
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
        tell!("{:?} doesn't exist: nothing to save", current.path());
        return dumped;
    }
    session
        .tree()
        .rename(current.path(), saved.path())
        .with_context(|| format!("cannot make {:?}", saved.path()))?;
    signal(daemon).and(dumped)
}

pub fn unload() -> Result<()> {
    oprofilefs::unmount()?;
    // A built-in oprofile has no such file.
    if Path::new("/sys/module/oprofile/initstate").exists() {
        tell!("Unloading oprofile module");
        rustix::system::delete_module(c"oprofile", 0)
            .context("cannot unload oprofile; is oprofilefs mounted elsewhere too?")?;
    }
    Ok(())
}
