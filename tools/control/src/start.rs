// SPDX-License-Identifier: MIT OR Apache-2.0

//! Setting up and starting opcontrol's daemon.

use crate::{
    daemon::Daemon,
    launch::{self, StartOptions},
    orders::Order,
    preparation::Preparation,
    settings::Settings,
    Say,
};
use anyhow::{Context, Result};
use oprofile_backend_oprofilefs::sampling;

/// Checks the settings, and saves them.
fn commit(settings: &Settings) -> Result<Option<Preparation>> {
    let config = settings.next_config()?;
    // That daemon may hold the facility, which would make the machine seem to lack it.
    if settings
        .running_daemon()
        .is_some_and(|daemon| daemon.uses_perf())
    {
        return settings.save().map(|()| None);
    }
    let preparation = Preparation::new(&config, settings)?;
    preparation.commit(settings).map(|()| Some(preparation))
}

/// Saves the settings, and writes them to the knobs unless a daemon is running.
pub fn setup(settings: &Settings) -> Result<()> {
    if let Some(Err(obstacle)) = commit(settings)?.map(|it| it.check_start()) {
        log::info!("Warning: sampling cannot start yet: {obstacle}");
    }
    Ok(())
}

/// Writes the knobs that have had to wait for the daemon's end.
pub fn catch_up(settings: Settings) -> Result<()> {
    commit(&settings.reload()?).map(drop)
}

/// Saves the settings, and starts a daemon unless one is running.
pub fn start_daemon(settings: &Settings, options: &StartOptions, say: Say) -> Result<()> {
    match settings.running_daemon() {
        Some(_) => commit(settings).map(drop),
        None => new_daemon(settings, options, say).map(drop),
    }
}

fn new_daemon(
    settings: &Settings,
    options: &StartOptions,
    say: Say,
) -> Result<(Daemon, Preparation)> {
    let config = settings.next_config()?;
    let preparation = Preparation::new(&config, settings)?;
    preparation.check_start()?;
    // Saved first, so that a daemon never runs where the next call would not look for it.
    preparation.commit(settings)?;
    let session = settings.session();
    let daemon = launch::daemon(&config, &preparation, &session, options)?;
    if let Preparation::Perf(backend, plan) = &preparation {
        say(&format!("Using {}, through {backend}.", plan.describe()));
    }
    say(&format!("Using log file {}", session.log_file().display()));
    say("Daemon started.");
    Ok((daemon, preparation))
}

/// Like [`start_daemon`], and then starts sampling.
pub fn start(settings: &Settings, options: &StartOptions, say: Say) -> Result<()> {
    let running = settings.running_daemon();
    let is_new = running.is_none();
    let (daemon, preparation) = match running {
        Some(daemon) => (daemon, commit(settings)?),
        None => new_daemon(settings, options, say).map(|(daemon, it)| (daemon, Some(it)))?,
    };
    let started = match &preparation {
        _ if daemon.uses_perf() => daemon.order(Order::Start).map(drop),
        Some(Preparation::Modules(writes)) => {
            sampling::start(writes.plan.counters.as_ref()).map_err(Into::into)
        }
        _ => sampling::start(None).map_err(Into::into),
    };
    if started.is_err() && is_new {
        // While a daemon runs, the settings that would mend this have to wait for its end.
        let _ = daemon.terminate();
    }
    started.context("sampling did not start")?;
    if let Some(obstacle) = preparation.and_then(|it| it.machine().hardware.obstacle()) {
        log::info!("Warning: the timer stands in for the hardware: {obstacle}.");
    }
    say("Profiler running.");
    Ok(())
}
