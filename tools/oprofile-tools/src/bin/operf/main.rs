// SPDX-License-Identifier: MIT OR Apache-2.0

//! `operf`: takes a profile in one command.

mod arguments;
mod summary;

use anyhow::{ensure, Context, Result};
use arguments::Arguments;
use oprofile_control::{EarlierProfiles, Recording};
use oprofile_store::SessionDir;
use oprofile_system::{child, sudo, Waiter};
use oprofile_tools::{command_line, messages, tell};
use std::{
    env, fs,
    os::unix::fs::fchown,
    path,
    process::{self, ExitCode},
    time::Instant,
};

fn main() -> ExitCode {
    run(&command_line::parse()).unwrap_or_else(|error| oprofile_tools::finish("operf", Err(error)))
}

fn run(arguments: &Arguments) -> Result<ExitCode> {
    messages::show_warnings()?;
    // A mistake must not cost the last profile.
    if let Some(program) = arguments.command.first() {
        ensure!(
            child::find_program(program).is_some(),
            "cannot run {program:?}: there is no such program, or it is not executable"
        );
    }
    for pid in &arguments.pid {
        ensure!(
            fs::exists(format!("/proc/{pid}"))?,
            "there is no process {pid}"
        );
    }
    let plan = arguments.plan()?;
    let session = SessionDir::new(path::absolute(&arguments.session_dir)?);
    make_for_user(&session)?;

    let mut waiter = Waiter::new(arguments.pid.clone())?;
    let samples_before = arguments.append.then(|| summary::recorded(&session));
    // `earlier` is dropped after the recording, when the daemon has ended.
    let mut earlier = EarlierProfiles::new(&session);
    let make_room = || match arguments.append {
        true => Ok(()),
        false => earlier.make_room(),
    };
    let recording = Recording::start(&plan, &session, &arguments.for_the_daemon(), make_room)?;
    tell!("operf: Sampling {}.", plan.describe()?);
    if arguments.is_of_command() {
        waiter.adopt_orphans(recording.daemon_id())?;
    }
    let started = Instant::now();
    match arguments.command.split_first() {
        // A Ctrl-C during the start has not reached the command.
        Some(_) if !waiter.wait(Some(Instant::now()))? => return Ok(ExitCode::from(130)),
        Some((program, rest)) => waiter.run(program, rest)?,
        None if arguments.duration.is_some() => {}
        None => tell!(
            "operf: Press Ctl-c or 'kill -SIGINT {}' to stop profiling",
            process::id()
        ),
    }
    earlier.note_beginning();
    waiter.wait(arguments.duration.map(|length| started + length))?;
    let survivors = waiter.survivors();
    let times = summary::Times::since(started, arguments);
    let stopped = recording.stop();
    drop(earlier);
    let status = waiter.finish()?;
    // Standard output is the command's.
    if let Some(before @ 1..) = samples_before {
        tell!("operf: Appended to a profile of {before} samples, which these figures include.");
    }
    tell!("{}", summary::text(&session, arguments, times).trim_end());
    if let (Some(first), Some(_)) = (survivors.first(), status) {
        tell!(
            "operf: The profile has ended with the command, whose descendant {first} runs on. To \
             follow that, use operf --pid={first}."
        );
    }
    match (stopped, status) {
        (Err(error), Some(status)) if !status.success() => log::warn!("{error:#}"),
        (stopped, _) => stopped?,
    }
    Ok(status.map_or(ExitCode::SUCCESS, child::exit_code))
}

/// Makes the session directory for the caller of sudo. The daemon gives the samples to its owner, who then needs no sudo for a report.
fn make_for_user(session: &SessionDir) -> Result<()> {
    let path = session.path();
    let is_new = path.symlink_metadata().is_err();
    let made = session.tree().make_directory(path).and_then(|directory| {
        let group = env::var("SUDO_GID").ok().and_then(|id| id.parse().ok());
        sudo::user()
            .filter(|_| is_new)
            .map_or(Ok(()), |user| fchown(directory, Some(user), group))
    });
    made.with_context(|| format!("cannot make {path:?}; choose another --session-dir"))
}
