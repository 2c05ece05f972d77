// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opcontrol`: starts, stops and sets up the profiler.

mod actions;
mod arguments;
mod changes;
mod check;
mod config;
mod knobs;
mod launch;
mod settings;
mod start;
mod status;

use anyhow::{bail, ensure, Result};
use arguments::Arguments;
use config::Kernel;
use oprofile_store::{SessionDir, DEFAULT_SESSION_DIR};
use oprofile_tools::{command_line, daemon::Daemon, oprofilefs, sudo};
use settings::Settings;
use std::{env, path, process::ExitCode};

fn main() -> ExitCode {
    let arguments: Arguments = command_line::parse_words(arguments::loosened(env::args_os()));
    let result = match rustix::process::geteuid().is_root() {
        _ if arguments.check => check::run(),
        true => run(&arguments),
        false => run_unprivileged(&arguments),
    };
    oprofile_tools::finish("opcontrol", result)
}

fn run_unprivileged(arguments: &Arguments) -> Result<()> {
    match arguments {
        Arguments { dump: true, .. } => {
            let directory = arguments.session_dir.as_deref();
            let session = SessionDir::new(directory.unwrap_or(DEFAULT_SESSION_DIR.as_ref()));
            actions::daemon_of(&session)?.dump()
        }
        _ if arguments.list_events => launch::become_ophelp(),
        _ if arguments.list_sources => status::list_sources(),
        _ => bail!(
            "only root can control the profiler. Normal users are limited to --check, --dump, \
             --list-events and --list-sources"
        ),
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    let mut settings = Settings::load()?;
    if let Some(directory) = &arguments.session_dir {
        let mut directory = path::absolute(directory)?;
        if let Some(uid) = sudo::restricted_user() {
            directory = sudo::allowed_session(&directory, uid, &settings.session())?;
        }
        settings.set(config::SESSION_DIR, directory)?;
    }
    let session = settings.session();
    if arguments.shutdown || arguments.stop || arguments.dump || arguments.save.is_some() {
        // Scripts write to the knobs after any call. These actions themselves can do without.
        let _ = oprofilefs::mount();
    }
    if arguments.shutdown || arguments.deinit {
        let was_running = Daemon::find(&session).is_some();
        let ended = (was_running || arguments.shutdown).then(|| actions::shutdown(&session));
        if was_running {
            // What fails here fails again at the next start, and is explained there.
            let _ = start::catch_up(settings);
        }
        let unloaded = arguments.deinit.then(actions::unload);
        return ended.into_iter().chain(unloaded).collect();
    }
    if let Some(name) = &arguments.save {
        return actions::save(&session, name);
    }
    match arguments {
        Arguments { dump: true, .. } => actions::dump(&session),
        Arguments { stop: true, .. } => actions::stop(&session),
        Arguments { reset: true, .. } => actions::reset(&session),
        _ => run_mounted(arguments, settings),
    }
}

fn run_mounted(arguments: &Arguments, mut settings: Settings) -> Result<()> {
    oprofilefs::mount()?;
    changes::record(&arguments.changes, &mut settings)?;
    if arguments.unattended && matches!(settings.next_config()?.kernel, Kernel::NotChosen) {
        settings.set(config::VMLINUX, "none")?;
    }
    match arguments {
        Arguments { init: true, .. } => Ok(()),
        Arguments { status: true, .. } => status::status(&settings),
        Arguments { start: true, .. } => start::start(&settings, arguments),
        _ if arguments.start_daemon => start::start_daemon(&settings, arguments).map(drop),
        _ if arguments.list_events => launch::become_ophelp(),
        _ if arguments.list_sources => status::list_sources(),
        _ => {
            ensure!(settings.any_is_given(), "No options specified for --setup.");
            start::setup(&settings)
        }
    }
}
