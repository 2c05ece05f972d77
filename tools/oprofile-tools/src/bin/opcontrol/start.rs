// SPDX-License-Identifier: MIT OR Apache-2.0

//! Setting up and starting.

use crate::{
    arguments::Arguments,
    config::{Config, Kernel},
    knobs::Plan,
    launch,
    settings::Settings,
};
use anyhow::{bail, Result};
use oprofile_stream::uapi::OPROFILE_GAP_DROPPED;
use oprofile_tools::{
    daemon::Daemon,
    facility::Facility,
    oprofilefs::{self, Gap},
    refusal::explain,
    say, tell,
};
use std::io;

/// Nothing has been changed if this fails.
fn check(settings: &Settings) -> Result<(Config, Plan)> {
    let config = settings.next_config()?;
    let plan = Plan::new(&config, settings)?;
    plan.check(&config, settings)?;
    Ok((config, plan))
}

fn commit(plan: &Plan, settings: &Settings) -> Result<()> {
    match settings.running_daemon() {
        Some(_) => plan.postpone(settings)?,
        None => plan.apply()?,
    }
    settings.save()
}

pub fn setup(settings: &Settings) -> Result<()> {
    let (_, plan) = check(settings)?;
    commit(&plan, settings)?;
    if let Err(obstacle) = plan.check_start() {
        tell!("Warning: sampling cannot start yet: {obstacle}");
    }
    Ok(())
}

/// Writes the knobs that have had to wait for the daemon's end.
pub fn catch_up(settings: Settings) -> Result<()> {
    let settings = settings.reload()?;
    commit(&check(&settings)?.1, &settings)
}

/// Returns the daemon if it is a new one.
pub fn start_daemon(settings: &Settings, arguments: &Arguments) -> Result<Option<Daemon>> {
    let (config, plan) = check(settings)?;
    if settings.running_daemon().is_some() {
        return commit(&plan, settings).map(|()| None);
    }
    if matches!(config.kernel, Kernel::NotChosen) {
        bail!("No vmlinux file specified; give --vmlinux=FILE or --no-vmlinux");
    }
    plan.check_start()?;
    // Saved first, so that a daemon never runs where the next call would not look for it.
    commit(&plan, settings)?;
    let session = settings.session();
    let daemon = launch::daemon(&config, &plan, &session, arguments)?;
    say!("Using log file {}", session.log_file().display());
    say!("Daemon started.");
    Ok(Some(daemon))
}

pub fn start(settings: &Settings, arguments: &Arguments) -> Result<()> {
    let new_daemon = start_daemon(settings, arguments)?;
    if let Err(error) = enable() {
        // Or the remedy would have to wait for a shutdown. The first failure is the one to tell.
        let _ = new_daemon.map(Daemon::terminate);
        let setup = check(settings).ok().and_then(|(_, plan)| plan.counters);
        let cause = setup.and_then(|setup| setup.explain(&error));
        return Err(cause
            .unwrap_or_else(|| explain(&error))
            .context("sampling did not start"));
    }
    if let Some(obstacle) = Facility::obstacle() {
        tell!("Warning: the timer stands in for the hardware: {obstacle}.");
    }
    say!("Profiler running.");
    Ok(())
}

/// A CPU that has stopped by itself goes on only after a stop of all.
fn enable() -> io::Result<()> {
    if oprofilefs::read("enable").is_ok_and(|enable| enable != 0) {
        // A takeover shows only when the sampler is looked at.
        oprofilefs::write("dump", 1)?;
    }
    let has_stopped = |gap: &Gap| gap.cause != u64::from(OPROFILE_GAP_DROPPED);
    if oprofilefs::gaps().iter().any(has_stopped) {
        oprofilefs::write("enable", 0)?;
    }
    oprofilefs::write("enable", 1)
}
