// SPDX-License-Identifier: MIT OR Apache-2.0

//! Running the other programs: ours, or OProfile's own if `OPDIR` leads to those.

use crate::{
    arguments::Arguments,
    config::{Config, SEPARATIONS},
    knobs::Plan,
};
use anyhow::{bail, ensure, Context, Result};
use clap::ValueEnum;
use oprofile_store::SessionDir;
use oprofile_symbols::KernelText;
use oprofile_tools::{
    bound,
    counter_setup::Setup,
    daemon::{Daemon, Topic, KERNEL_RANGE_VARIABLE},
    event::Source,
    number::format_range,
    oprofilefs,
    rates::Rates,
    sudo,
};
use std::{
    env,
    ffi::{OsStr, OsString},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

/// The directory of the programs, if it may not be our own.
fn other_programs() -> Option<OsString> {
    env::var_os("OPDIR")
        .filter(|directory| !directory.is_empty() && sudo::restricted_user().is_none())
}

fn program(name: &str) -> Result<PathBuf> {
    Ok(match other_programs() {
        Some(directory) => Path::new(&directory).join(name),
        None => env::current_exe()?.with_file_name(name),
    })
}

/// Returns only if that fails.
pub fn become_ophelp() -> Result<()> {
    let program = program("ophelp")?;
    Err(Command::new(&program).exec()).with_context(|| format!("cannot run {program:?}"))
}

pub fn daemon(
    config: &Config,
    plan: &Plan,
    session: &SessionDir,
    arguments: &Arguments,
) -> Result<Daemon> {
    check_owner(config, session)?;
    let program = program("oprofiled")?;
    let mut command = Command::new(&program);
    let range = kernel_range(config);
    if other_programs().is_none() {
        command.envs(range.map(|range| (KERNEL_RANGE_VARIABLE, range)));
        if arguments.unattended {
            command.args(bounds(config));
        }
    } else {
        command.args(range.map(|range| format!("--kernel-range={range}")));
        // OProfile's own daemon does not make it.
        let current = session.current();
        let made = session.tree().make_directory(current.path());
        made.with_context(|| format!("cannot make {:?}", current.path()))?;
    }
    let status = command
        .args(daemon_arguments(config, session, &arguments.verbose)?)
        .args(plan.counters.iter().flat_map(Setup::daemon_arguments))
        .args(&config.daemon_options)
        .status()
        .with_context(|| format!("cannot run {program:?}"))?;
    ensure!(status.success(), "the daemon did not start");
    // OProfile's own daemon writes its lock only after it has gone into the background.
    for _ in 0..500 {
        if let Some(daemon) = Daemon::find(session) {
            return Ok(daemon);
        }
        thread::sleep(Duration::from_millis(20));
    }
    bail!("the daemon did not start; see {:?}", session.log_file())
}

/// What keeps a daemon that nobody watches from filling the disk, unless the settings do that.
fn bounds(config: &Config) -> Vec<String> {
    let is_set = |option: &str| {
        let mut words = config.daemon_options.iter();
        words.any(|word| word.as_encoded_bytes().starts_with(option.as_bytes()))
    };
    let keep = (!is_set("--keep=")).then(|| format!("--keep={}", bound::KEPT_PROFILES));
    match is_set("--rotate=") {
        true => Vec::new(),
        false => [bound::OPTION.into()].into_iter().chain(keep).collect(),
    }
}

/// Its owner could plant tables that give away others' stacks, or profiles to send in root's name.
fn check_owner(config: &Config, session: &SessionDir) -> Result<()> {
    let options = config.daemon_options.iter().map(|it| it.to_string_lossy());
    let path = session.path();
    for option in options {
        if let Some((name @ ("--stack-copy" | "--send"), _)) = option.split_once('=') {
            let made = session.tree().make_directory(path);
            made.with_context(|| format!("cannot make {path:?}"))?;
            ensure!(
                sudo::is_roots_alone(path)?,
                "{name} needs a session directory that only root can change, and {path:?} is \
                 none; choose another --session-dir, or give {name}=none"
            );
        }
    }
    Ok(())
}

fn kernel_range(config: &Config) -> Option<String> {
    let found = KernelText::load(config.kernel.vmlinux()?).ok();
    let found = found.and_then(|text| text.running_at());
    found
        .as_ref()
        .or(config.kernel_range.as_ref())
        .map(format_range)
}

fn daemon_arguments(
    config: &Config,
    session: &SessionDir,
    verbose: &[Topic],
) -> Result<Vec<OsString>> {
    let option = |name: &str, value: &OsStr| [name.as_ref(), value].join("=".as_ref());
    let mut arguments = vec![
        option("--session-dir", session.path().as_ref()),
        option("--events", events()?.as_ref()),
    ];
    for ((_, name, _), on) in SEPARATIONS.into_iter().zip(config.separate) {
        arguments.push(option(name, if on { "1" } else { "0" }.as_ref()));
    }
    match config.kernel.vmlinux() {
        None => arguments.push("--no-vmlinux".into()),
        Some(vmlinux) => arguments.push(option("--vmlinux", vmlinux.as_ref())),
    }
    arguments.extend(config.images.as_ref().map(|list| option("--image", list)));
    let image_cache = config.image_cache.map(|mib| mib.to_string());
    arguments.extend(image_cache.map(|mib| option("--image-cache", mib.as_ref())));
    let topics = verbose.iter().filter_map(Topic::to_possible_value);
    let topics: Vec<String> = topics.map(|topic| topic.get_name().into()).collect();
    if !topics.is_empty() {
        arguments.push(option("--verbose", topics.join(",").as_ref()));
    }
    Ok(arguments)
}

/// What OProfile's own daemon names its files after.
fn events() -> Result<String> {
    if oprofilefs::read_text("cpu_type")? == "timer" {
        return Ok(String::new());
    }
    let source = Plan::default().source()?;
    let count = oprofilefs::read(Rates::of(source)?.knob)?;
    Ok(match source {
        Source::Timer => format!("TIMER:-1:timer:{count}:0:1:1,"),
        _ => format!("HWSAMPLING:0:0:{count}:0:1:1,"),
    })
}
