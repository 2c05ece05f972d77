// SPDX-License-Identifier: MIT OR Apache-2.0

//! Running the daemon and ophelp.

use crate::{
    config::SavedConfig,
    daemon::{Daemon, KERNEL_RANGE_VARIABLE},
    daemon_options::BOUNDED,
    keys::SEPARATIONS,
    preparation::Preparation,
    stock_programs,
};
use anyhow::{bail, ensure, Context, Result};
use oprofile_backend_oprofilefs::TemporarySetup;
use oprofile_plan::{number::format_range, SourceKind};
use oprofile_store::SessionDir;
use oprofile_symbols::KernelText;
use oprofile_system::sudo;
use std::{
    env,
    ffi::{OsStr, OsString},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::Command,
    thread,
    time::Duration,
};

/// The options that go with one start, and are not saved.
pub struct StartOptions {
    /// Whether nobody watches the daemon, so that it must keep itself from filling the disk.
    pub is_unattended: bool,
    /// The topics that the daemon is to log at length.
    pub verbose: Vec<String>,
}

fn program(name: &str) -> Result<PathBuf> {
    Ok(match stock_programs::directory() {
        Some(directory) => directory.join(name),
        None => env::current_exe()?.with_file_name(name),
    })
}

/// Replaces this process by ophelp, and returns only if that fails.
pub fn become_ophelp() -> Result<()> {
    let program = program("ophelp")?;
    Err(Command::new(&program).exec()).with_context(|| format!("cannot run {program:?}"))
}

pub fn daemon(
    config: &SavedConfig,
    preparation: &Preparation,
    session: &SessionDir,
    options: &StartOptions,
) -> Result<Daemon> {
    // Only the modules' timer and counters can do without a copy. perf's own chains give false calls.
    let has_chains = match preparation {
        Preparation::Perf(..) => false,
        Preparation::Modules(writes) => writes.source()? != SourceKind::Hardware,
    };
    let has_callers =
        config.depth.is_some_and(|depth| depth > 0) && stock_programs::directory().is_none();
    let mut needs_stacks = has_callers && config.stack_copy().is_none();
    if needs_stacks && has_chains && !is_roots_alone(session)? {
        log::warn!(
            "others than root can change {:?}, so no stack is copied, and callers need frame \
             pointers. Choose another --session-dir.",
            session.path()
        );
        needs_stacks = false;
    }
    check_owner(config, needs_stacks, session)?;
    let has_stacks = needs_stacks || has_callers && config.stack_copy() > Some(0);
    // The sizes count only while the daemon opens the event buffer.
    let _sizes = matches!(preparation, Preparation::Modules(_))
        .then(|| TemporarySetup::of_room(preparation.machine(), has_stacks && has_chains))
        .transpose()?;
    let program = program("oprofiled")?;
    let mut command = Command::new(&program);
    let range = kernel_range(config);
    if stock_programs::directory().is_some() {
        let Preparation::Modules(writes) = preparation else {
            bail!("OProfile's own daemon needs the modules; install them, or unset OPDIR");
        };
        stock_programs::prepare_daemon(&mut command, session, writes, range)?;
    } else {
        command.envs(range.map(|range| (KERNEL_RANGE_VARIABLE, range)));
        command.args(
            (options.is_unattended && !config.has_daemon_option("--rotate")).then_some(BOUNDED),
        );
    }
    let status = command
        .args(daemon_arguments(config, session, &options.verbose))
        .args(preparation.arguments())
        .args(needs_stacks.then_some("--stack-copy=65536"))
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

fn is_roots_alone(session: &SessionDir) -> Result<bool> {
    let path = session.path();
    let made = session.tree().make_directory(path);
    made.with_context(|| format!("cannot make {path:?}"))?;
    Ok(sudo::is_roots_alone(path)?)
}

/// Fails if the session's owner could plant tables that give away others' stacks, or profiles to
/// send in root's name.
fn check_owner(config: &SavedConfig, needs_stacks: bool, session: &SessionDir) -> Result<()> {
    let path = session.path();
    let options = [
        (config.stack_copy() > Some(0), "--stack-copy", "none"),
        (config.has_daemon_option("--send"), "--send", "none"),
        (needs_stacks, "--callgraph", "0"),
    ];
    for (_, name, off) in options.into_iter().filter(|(is_on, ..)| *is_on) {
        ensure!(
            is_roots_alone(session)?,
            "{name} needs a session directory that only root can change, and {path:?} is \
             none; choose another --session-dir, or give {name}={off}"
        );
    }
    Ok(())
}

fn kernel_range(config: &SavedConfig) -> Option<String> {
    let found = KernelText::load(config.kernel.vmlinux()?).ok();
    let found = found.and_then(|text| text.running_at());
    found
        .as_ref()
        .or(config.kernel_range.as_ref())
        .map(format_range)
}

fn daemon_arguments(
    config: &SavedConfig,
    session: &SessionDir,
    verbose: &[String],
) -> Vec<OsString> {
    let option = |name: &str, value: &OsStr| [name.as_ref(), value].join("=".as_ref());
    let mut arguments = vec![option("--session-dir", session.path().as_ref())];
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
    if !verbose.is_empty() {
        arguments.push(option("--verbose", verbose.join(",").as_ref()));
    }
    arguments.extend(
        config
            .daemon_options
            .iter()
            .map(|(name, value)| option(name, value)),
    );
    arguments
}
