// SPDX-License-Identifier: MIT OR Apache-2.0

//! `optop`: shows where the samples lie, as they come.

mod feed;
mod screen;
mod state;

use anyhow::{ensure, Context, Result};
use clap::Parser;
use feed::Feed;
use oprofile_control::{BackendChoice, Daemon, Recording, RecordingPlan, RecordingRequest};
use oprofile_plan::number::parse_rate;
use oprofile_store::{SessionDir, DEFAULT_SESSION_DIR};
use oprofile_system::signals;
use oprofile_tools::command_line;
use ratatui::{crossterm::event, DefaultTerminal};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};
use state::State;
use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

const LOOK_FOR_NEWS: Duration = Duration::from_millis(100);

/// Shows the busiest functions, images, processes, threads, containers and CPUs. It watches the
/// running daemon, or else takes a profile of its own, which it does not keep.
#[derive(Parser)]
#[command(name = "optop", version)]
struct Arguments {
    /// Seconds between updates
    #[arg(short, long, value_name = "SECONDS", default_value = "1", value_parser = parse_delay)]
    delay: Duration,
    /// Watch the daemon of this directory [default: /var/lib/oprofile]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["event", "rate", "backend"])]
    session_dir: Option<PathBuf>,
    /// NAME[:COUNT[:MASK[:KERNEL[:USER]]]], for a profile of its own
    #[arg(short, long)]
    event: Option<String>,
    /// Samples a second on each CPU, for that [default: 4000]
    #[arg(short, long, value_name = "HZ", value_parser = parse_rate)]
    rate: Option<u64>,
    /// How to take that: through the modules, through perf's events, or auto
    #[arg(long)]
    backend: Option<BackendChoice>,
}

fn parse_delay(text: &str) -> Result<Duration> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .filter(|seconds| (0.1..=3600.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .context("give a number from 0.1 to 3600")
}

fn main() -> ExitCode {
    oprofile_tools::finish("optop", run(&command_line::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    ensure!(
        io::stdout().is_terminal(),
        "this needs a terminal; in a script, use operf and opreport"
    );
    oprofile_report::progress::hide();
    oprofile_tools::messages::show_warnings()?;
    let mut endings = signals::catch([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let session = SessionDir::new(
        arguments
            .session_dir
            .clone()
            .unwrap_or(DEFAULT_SESSION_DIR.into()),
    );
    let wants_own_profile =
        arguments.event.is_some() || arguments.rate.is_some() || arguments.backend.is_some();
    if Daemon::find(&session).is_some() && !wants_own_profile {
        return watch(session, arguments.delay, &mut endings);
    }
    ensure!(
        arguments.session_dir.is_none(),
        "no daemon is running in {:?}; start one, or leave out --session-dir",
        session.path()
    );
    let plan = RecordingPlan::new(&RecordingRequest {
        backend: arguments.backend.unwrap_or_default(),
        events: arguments.event.as_slice(),
        rate: arguments.rate,
        ..RecordingRequest::default()
    })?;
    let directory = tempfile::Builder::new().prefix("optop-").tempdir()?;
    let session = SessionDir::new(directory.path());
    let words = ["--no-vmlinux"].map(Into::into);
    let recording = Recording::start(&plan, &session, &words, || Ok(()))?;
    log::info!("optop: Sampling {}.", plan.describe()?);
    watch(session, arguments.delay, &mut endings).and(recording.stop())
}

fn watch(session: SessionDir, delay: Duration, endings: &mut Signals) -> Result<()> {
    // A warning would garble the screen.
    let level = log::max_level();
    log::set_max_level(log::LevelFilter::Off);
    // Reading symbols takes a while, and the keys must not wait for it.
    let (sender, updates) = mpsc::sync_channel(1);
    thread::spawn(move || {
        let feed_screen = || {
            let mut feed = Feed::new(session)?;
            while feed
                .next()?
                .is_none_or(|update| sender.send(Ok(update)).is_ok())
            {
                thread::sleep(delay);
            }
            Ok(())
        };
        feed_screen().or_else(|error| sender.send(Err(error)))
    });
    let result = show(&mut ratatui::try_init()?, &updates, endings);
    // The terminal may have gone.
    let _ = ratatui::try_restore();
    log::set_max_level(level);
    result
}

fn show(
    terminal: &mut DefaultTerminal,
    updates: &Receiver<Result<feed::Update>>,
    endings: &mut Signals,
) -> Result<()> {
    let (mut state, mut has_changed) = (State::default(), true);
    while endings.pending().next().is_none() && !state.is_over {
        for update in updates.try_iter() {
            state.take(update?);
            has_changed = true;
        }
        if has_changed {
            terminal.draw(|frame| screen::draw(frame, &mut state))?;
        }
        has_changed = event::poll(LOOK_FOR_NEWS)?;
        if let Some(event::Event::Key(key)) = has_changed.then(event::read).transpose()? {
            state.press(key);
        }
    }
    Ok(())
}
