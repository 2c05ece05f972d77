// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opcontrol`: starts, stops and sets up the profiler.

mod arguments;
mod changes;

use anyhow::{bail, ensure, Result};
use arguments::Arguments;
use oprofile_backend_oprofilefs::unload;
use oprofile_control::{
    actions, allowed_session, become_ophelp, check, keys, start, status, BackendChoice, Daemon,
    KernelChoice, Settings, StartOptions,
};
use oprofile_store::{SessionDir, DEFAULT_SESSION_DIR};
use oprofile_system::sudo;
use oprofile_tools::{command_line, messages};
use std::{env, path, process::ExitCode};

fn say(line: &str) {
    oprofile_tools::say!("{line}");
}

fn main() -> ExitCode {
    let arguments: Arguments = command_line::parse_words(arguments::loosened(env::args_os()));
    let result =
        messages::show_warnings().and_then(|()| match rustix::process::geteuid().is_root() {
            _ if arguments.check => check::run(say),
            true => run(&arguments),
            false => run_unprivileged(&arguments),
        });
    oprofile_tools::finish("opcontrol", result)
}

fn run_unprivileged(arguments: &Arguments) -> Result<()> {
    match arguments {
        Arguments { dump: true, .. } => {
            let directory = arguments.session_dir.as_deref();
            let session = SessionDir::new(directory.unwrap_or(DEFAULT_SESSION_DIR.as_ref()));
            actions::daemon_of(&session)?.dump()
        }
        _ if arguments.list_events => become_ophelp(),
        _ if arguments.list_sources => status::list_sources(BackendChoice::Auto.for_daemon()?, say),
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
            directory = allowed_session(&directory, uid, &settings.session())?;
        }
        settings.set(keys::SESSION_DIR, directory)?;
    }
    let session = settings.session();
    if arguments.shutdown || arguments.stop || arguments.dump || arguments.save.is_some() {
        // Scripts write to the knobs after any call. These actions themselves can do without.
        let _ = settings.backend();
    }
    if arguments.shutdown || arguments.deinit {
        let was_running = Daemon::find(&session).is_some();
        let ended = (was_running || arguments.shutdown).then(|| actions::shutdown(&session, say));
        if was_running {
            // What fails here fails again at the next start, and is explained there.
            let _ = start::catch_up(settings);
        }
        let unloaded = arguments.deinit.then(unload);
        return ended.into_iter().chain(unloaded).collect();
    }
    if let Some(name) = &arguments.save {
        return actions::save(&session, name, say);
    }
    match arguments {
        Arguments { dump: true, .. } => actions::dump(&session),
        Arguments { stop: true, .. } => actions::stop(&session, say),
        Arguments { reset: true, .. } => actions::reset(&session, say),
        _ => run_with_backend(arguments, settings),
    }
}

fn run_with_backend(arguments: &Arguments, mut settings: Settings) -> Result<()> {
    changes::record(&arguments.changes, &mut settings)?;
    settings.backend()?;
    let is_starting = arguments.start || arguments.start_daemon;
    if is_starting && matches!(settings.next_config()?.kernel, KernelChoice::NotChosen) {
        settings.set(keys::VMLINUX, "none")?;
    }
    let options = StartOptions {
        is_unattended: arguments.unattended,
        verbose: arguments.verbose.clone(),
    };
    match arguments {
        Arguments { init: true, .. } => Ok(()),
        Arguments { status: true, .. } => status::status(&settings, say),
        Arguments { start: true, .. } => start::start(&settings, &options, say),
        _ if arguments.start_daemon => start::start_daemon(&settings, &options, say),
        _ if arguments.list_events => become_ophelp(),
        _ if arguments.list_sources => status::list_sources(settings.backend()?, say),
        _ => {
            ensure!(settings.any_is_given(), "No options specified for --setup.");
            start::setup(&settings)
        }
    }
}
