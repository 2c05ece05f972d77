// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opcontrol`: starts, stops and sets up the profiler.

mod actions;
mod settings;

use anyhow::{ensure, Result};
use clap::{ArgGroup, Parser};
use oprofile_tools::oprofilefs;
use settings::Settings;
use std::{ffi::OsString, path::PathBuf, process::ExitCode};

/// Controls the system-wide profiler. The source and rate are set in /dev/oprofile.
#[derive(Parser)]
#[command(
    name = "opcontrol",
    version,
    arg_required_else_help = true,
    disable_help_flag = true,
    disable_version_flag = true,
    group(ArgGroup::new("action")),
    group(ArgGroup::new("kernel").conflicts_with_all(["init", "dump", "stop", "shutdown", "reset", "save", "deinit", "status"]))
)]
struct Arguments {
    /// Load the modules and mount /dev/oprofile
    #[arg(long, group = "action")]
    init: bool,
    /// Save the settings given, and do no more
    #[arg(long, group = "action")]
    setup: bool,
    /// Start the daemon, but not sampling
    #[arg(long, group = "action")]
    start_daemon: bool,
    /// Start the daemon and sampling
    #[arg(short, long, group = "action")]
    start: bool,
    /// Write every sample taken so far to the sample files
    #[arg(short, long, group = "action")]
    dump: bool,
    /// Stop sampling, and dump
    #[arg(short = 't', long, group = "action")]
    stop: bool,
    /// Stop, and end the daemon
    #[arg(short = 'h', long, group = "action")]
    shutdown: bool,
    /// Remove the current samples
    #[arg(long, group = "action")]
    reset: bool,
    /// Keep the current samples as session:NAME, and begin afresh
    #[arg(long, group = "action", value_name = "NAME")]
    save: Option<OsString>,
    /// Shut down, unmount /dev/oprofile and unload the oprofile module
    #[arg(long, group = "action")]
    deinit: bool,
    /// Show the daemon's state and the settings
    #[arg(long, group = "action")]
    status: bool,

    /// The running kernel's image, to name its functions
    #[arg(long, group = "kernel", value_name = "FILE")]
    vmlinux: Option<PathBuf>,
    /// Count the kernel's samples without naming them
    #[arg(long, group = "kernel")]
    no_vmlinux: bool,
    /// Where to keep samples [default: /var/lib/oprofile]
    #[arg(long, value_name = "DIR")]
    session_dir: Option<PathBuf>,

    /// Show this help
    #[arg(short = '?', long, action = clap::ArgAction::Help)]
    help: Option<bool>,
    /// Show the version
    #[arg(short = 'v', long, action = clap::ArgAction::Version)]
    version: Option<bool>,
}

fn main() -> ExitCode {
    oprofile_tools::finish("opcontrol", run(oprofile_tools::parse_arguments()))
}

fn run(arguments: Arguments) -> Result<()> {
    ensure!(
        rustix::process::geteuid().is_root(),
        "only root can control the profiler"
    );
    let mut settings = Settings::load()?;
    if let Some(directory) = &arguments.session_dir {
        settings.set_session_dir(directory)?;
    }
    if arguments.vmlinux.is_some() || arguments.no_vmlinux {
        settings.set_vmlinux(arguments.vmlinux.as_deref())?;
    }
    let session = settings.session();

    match arguments {
        Arguments { init: true, .. } => oprofilefs::mount(),
        Arguments { dump: true, .. } => actions::dump(&session),
        Arguments { stop: true, .. } => actions::stop(&session),
        Arguments { shutdown: true, .. } => actions::shutdown(&session),
        Arguments { reset: true, .. } => actions::reset(&session),
        Arguments {
            save: Some(name), ..
        } => actions::save(&session, &name),
        Arguments { deinit: true, .. } => actions::deinit(&session),
        Arguments { status: true, .. } => actions::status(&settings),
        Arguments {
            start_daemon: true, ..
        } => actions::start_daemon(&settings),
        Arguments { start: true, .. } => actions::start(&settings),
        Arguments { .. } => settings.save(),
    }
}
