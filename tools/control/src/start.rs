// SPDX-License-Identifier: MIT OR Apache-2.0

//! Setting up and starting opcontrol's daemon.

use crate::{
    config::{KernelChoice, SavedConfig},
    daemon::Daemon,
    knob_writes::KnobWrites,
    launch::{self, StartOptions},
    settings::Settings,
    Say,
};
use anyhow::{bail, Context, Result};
use oprofile_backend_oprofilefs::sampling;

/// Nothing has been changed if this fails.
fn check(settings: &Settings) -> Result<(SavedConfig, KnobWrites)> {
    let config = settings.next_config()?;
    let writes = KnobWrites::new(&config, settings)?;
    writes.check(&config, settings)?;
    Ok((config, writes))
}

fn commit(writes: &KnobWrites, settings: &Settings) -> Result<()> {
    match settings.running_daemon() {
        Some(_) => writes.postpone(settings)?,
        None => writes.apply()?,
    }
    settings.save()
}

/// Saves the settings, and writes them to the knobs unless a daemon is running.
pub fn setup(settings: &Settings) -> Result<()> {
    let (_, writes) = check(settings)?;
    commit(&writes, settings)?;
    if let Err(obstacle) = writes.check_start() {
        log::info!("Warning: sampling cannot start yet: {obstacle}");
    }
    Ok(())
}

/// Writes the knobs that have had to wait for the daemon's end.
pub fn catch_up(settings: Settings) -> Result<()> {
    let settings = settings.reload()?;
    commit(&check(&settings)?.1, &settings)
}

/// Saves the settings, and starts a daemon unless one is running.
pub fn start_daemon(settings: &Settings, options: &StartOptions, say: Say) -> Result<()> {
    ensure_daemon(settings, options, say).map(drop)
}

/// Returns the daemon too if it is a new one.
fn ensure_daemon(
    settings: &Settings,
    options: &StartOptions,
    say: Say,
) -> Result<(KnobWrites, Option<Daemon>)> {
    let (config, writes) = check(settings)?;
    if settings.running_daemon().is_some() {
        return commit(&writes, settings).map(|()| (writes, None));
    }
    if matches!(config.kernel, KernelChoice::NotChosen) {
        bail!("No vmlinux file specified; give --vmlinux=FILE or --no-vmlinux");
    }
    writes.check_start()?;
    // Saved first, so that a daemon never runs where the next call would not look for it.
    commit(&writes, settings)?;
    let session = settings.session();
    let daemon = launch::daemon(&config, &writes, &session, options)?;
    say(&format!("Using log file {}", session.log_file().display()));
    say("Daemon started.");
    Ok((writes, Some(daemon)))
}

/// Like [`start_daemon`], and then starts sampling.
pub fn start(settings: &Settings, options: &StartOptions, say: Say) -> Result<()> {
    let (writes, new_daemon) = ensure_daemon(settings, options, say)?;
    if let Err(error) = sampling::start(writes.plan.counters.as_ref()) {
        // While a daemon runs, the settings that would mend this have to wait for its end.
        let _ = new_daemon.map(Daemon::terminate);
        return Err(error).context("sampling did not start");
    }
    if let Some(obstacle) = writes.machine.hardware.obstacle() {
        log::info!("Warning: the timer stands in for the hardware: {obstacle}.");
    }
    say("Profiler running.");
    Ok(())
}
