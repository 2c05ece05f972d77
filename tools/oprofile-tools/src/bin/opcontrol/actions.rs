// SPDX-License-Identifier: MIT OR Apache-2.0

//! What each of opcontrol's actions does. None of them writes a knob of a sample source.

use crate::settings::Settings;
use anyhow::{bail, ensure, Context, Result};
use oprofile_store::{Profile, SessionDir};
use oprofile_tools::{daemon::Daemon, oprofilefs};
use rustix::io::Errno;
use std::{
    env,
    ffi::OsStr,
    fs,
    io::{self, Write},
    path::Path,
    process::Command,
};

/// Tells of progress. An action goes on even if nobody is listening.
macro_rules! say {
    ($($text:tt)*) => {{
        let _ = writeln!(io::stdout(), $($text)*);
    }};
}

pub fn start_daemon(settings: &Settings) -> Result<()> {
    let vmlinux = settings.vmlinux()?;
    oprofilefs::mount()?;
    let session = settings.session();
    if settings.running_daemon().is_some() {
        return settings.save();
    }

    let program = env::current_exe()?.with_file_name("oprofiled");
    let mut command = Command::new(&program);
    command.arg("--session-dir").arg(session.path());
    match vmlinux {
        Some(vmlinux) => command.arg("--vmlinux").arg(vmlinux),
        None => command.arg("--no-vmlinux"),
    };
    // Saved first, so that a daemon never runs where the next call would not look for it.
    settings.save()?;
    let status = command
        .status()
        .with_context(|| format!("cannot run {program:?}"))?;
    ensure!(status.success(), "the daemon did not start");
    say!("Using log file {}", session.log_file().display());
    say!("Daemon started.");
    Ok(())
}

pub fn start(settings: &Settings) -> Result<()> {
    start_daemon(settings)?;
    if let Err(error) = oprofilefs::write("enable", 1) {
        let timer = "or choose the timer with: echo 0 > /dev/oprofile/hwsampling/hwsampler";
        let cause = match Errno::from_io_error(&error) {
            Some(Errno::BUSY) => "CPU measurement is in use, probably by perf. End that,",
            Some(Errno::ACCESS) => "this partition may not sample. Authorize basic sampling,",
            Some(Errno::AGAIN) => "the sampling facility is temporarily unavailable. Try again,",
            Some(Errno::NOMEM) => "too little memory. Lower hwsampling/hw_sdbt_blocks,",
            Some(Errno::NOSYS) => bail!("sampling did not start: the kernel lacks CONFIG_TRACING"),
            _ => bail!("sampling did not start: {error}. The kernel log may say why"),
        };
        bail!("sampling did not start: {cause} {timer}");
    }
    say!("Profiler running.");
    Ok(())
}

fn dump_from(daemon: &Daemon, session: &SessionDir) -> Result<()> {
    let unwritten = || {
        session
            .current()
            .stats()
            .remove(Path::new(Profile::UNWRITTEN))
    };
    let before = unwritten();
    daemon.dump()?;
    let _lock = session.lock_samples()?;
    let copied = session.current().copy_stats(&oprofilefs::path("stats"));
    copied.context("the dump is incomplete")?;
    ensure!(
        unwritten() <= before,
        "some samples could not be stored; see {:?}",
        session.log_file()
    );
    Ok(())
}

pub fn dump(session: &SessionDir) -> Result<()> {
    let daemon =
        Daemon::find(session).context("no daemon is running; start one with opcontrol --start")?;
    dump_from(&daemon, session)
}

fn stop_with(daemon: &Daemon, session: &SessionDir) -> Result<()> {
    if oprofilefs::read("enable")? != 0 {
        say!("Stopping profiling.");
        oprofilefs::write("enable", 0).context("cannot stop sampling")?;
    }
    dump_from(daemon, session)
}

fn find_or_say(session: &SessionDir) -> Option<Daemon> {
    let daemon = Daemon::find(session);
    if daemon.is_none() {
        say!("Daemon not running");
    }
    daemon
}

pub fn stop(session: &SessionDir) -> Result<()> {
    find_or_say(session).map_or(Ok(()), |daemon| stop_with(&daemon, session))
}

pub fn shutdown(session: &SessionDir) -> Result<()> {
    let Some(daemon) = find_or_say(session) else {
        return Ok(());
    };
    let stopped = stop_with(&daemon, session);
    say!("Killing daemon.");
    daemon.terminate().and(stopped)
}

pub fn reset(session: &SessionDir) -> Result<()> {
    if let Some(daemon) = Daemon::find(session) {
        daemon.dump()?;
    }
    let _lock = session.lock_samples()?;
    Ok(session.current().reset()?)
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
    if let Some(daemon) = Daemon::find(session) {
        dump_from(&daemon, session)?;
    }
    let _lock = session.lock_samples()?;
    ensure!(
        session.current().path().exists(),
        "there are no samples to save in {:?}",
        session.path()
    );
    fs::rename(session.current().path(), saved.path())
        .with_context(|| format!("cannot make {:?}", saved.path()))
}

pub fn deinit(session: &SessionDir) -> Result<()> {
    if Daemon::find(session).is_some() {
        shutdown(session)?;
    }
    oprofilefs::unmount()?;
    // A built-in oprofile has no such file.
    if Path::new("/sys/module/oprofile/initstate").exists() {
        say!("Unloading oprofile module");
        rustix::system::delete_module(c"oprofile", 0)
            .context("cannot unload oprofile; is oprofilefs mounted elsewhere too?")?;
    }
    Ok(())
}

pub fn status(settings: &Settings) -> Result<()> {
    oprofilefs::mount()?;
    let session = settings.session();
    if let Some(daemon) = find_or_say(&session) {
        let state = if oprofilefs::read("enable")? == 0 {
            "paused"
        } else {
            "running"
        };
        say!("Daemon {state}: pid {}", daemon.pid());
    }
    say!("Session-dir: {}", session.path().display());
    let event = oprofilefs::selected_event()?;
    say!("Event for the next start: {}:{}", event.name, event.count);
    let vmlinux = settings.vmlinux().map_or("not chosen".as_ref(), |file| {
        file.unwrap_or("none".as_ref())
    });
    say!("vmlinux file: {}", vmlinux.display());
    Ok(())
}
