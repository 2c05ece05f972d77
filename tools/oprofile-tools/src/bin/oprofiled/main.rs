// SPDX-License-Identifier: MIT OR Apache-2.0

//! `oprofiled`: runs the collector's pipeline on the modules' event buffer, or on perf's events.

mod arguments;
mod launch;
mod log_file;
mod stock_statistics;

use anyhow::{Context, Result};
use arguments::Arguments;
use oprofile_backend_oprofilefs::{statistics, EventBuffer};
use oprofile_backend_perf::PerfEvents;
use oprofile_collect::{session_setup, Config, Controller, PeriodConsumer, Pipeline};
use oprofile_control::{describe_events, orders};
use oprofile_record::Backend;
use oprofile_store::SessionDir;
use oprofile_tools::{command_line, messages};
use oprofile_upload::Uploader;
use rustix::process::{set_parent_process_death_signal, setpriority_process, Signal};
use signal_hook::{
    consts::{SIGALRM, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2},
    iterator::Signals,
};
use std::{path, process::ExitCode, thread};

fn main() -> ExitCode {
    let arguments: Arguments = command_line::parse();
    if arguments.detached {
        oprofile_tools::finish("oprofiled", serve(&arguments))
    } else {
        launch::in_background()
            .unwrap_or_else(|error| oprofile_tools::finish("oprofiled", Err(error)))
    }
}

fn serve(arguments: &Arguments) -> Result<()> {
    // OProfile's opcontrol sends the last two at each start and stop.
    let signals =
        oprofile_system::signals::catch([SIGTERM, SIGINT, SIGHUP, SIGALRM, SIGUSR1, SIGUSR2])?;
    messages::show_topics(arguments.verbose.clone())?;
    if arguments.tied {
        set_parent_process_death_signal(Some(Signal::TERM))?;
    }
    let session = SessionDir::new(path::absolute(&arguments.session_dir)?);
    match arguments.perf_setup()? {
        Some(mut setup) => {
            let _claim = session_setup::prepare(&session)?;
            let config = Config {
                backend: format!(
                    "{}, through perf's events",
                    describe_events(&setup.events, setup.depth > 0)
                ),
                has_kernel_samples: setup.events.iter().any(|event| event.kernel),
                ..arguments.config(&session)?
            };
            let timer = setup.events[0].stack_timer(arguments.samples_per_stack());
            setup.events.extend(timer.filter(|_| setup.depth > 0));
            let events = PerfEvents::new(setup)?;
            let socket = orders::serve(events.clone(), config.backend.clone());
            let socket = socket.context("cannot make a socket")?;
            run(events, config, Some(&socket), arguments, signals)
        }
        None => {
            let buffer = EventBuffer::open()?;
            (arguments.follow()?).map_or(Ok(()), |follow| buffer.follow(follow))?;
            (arguments.stack_copy).map_or(Ok(()), |bytes| buffer.copy_stacks(bytes))?;
            buffer.lend_stacks(arguments.samples_per_stack())?;
            if arguments.tied {
                buffer.keep_times_exact()?;
            }
            let _claim = session_setup::prepare(&session)?;
            run(
                buffer,
                arguments.config(&session)?,
                None,
                arguments,
                signals,
            )
        }
    }
}

/// Stores samples until a signal ends that. Only a daemon without the modules has a `socket`.
fn run(
    backend: impl Backend,
    config: Config,
    socket: Option<&str>,
    arguments: &Arguments,
    signals: Signals,
) -> Result<()> {
    let (session, has_modules) = (config.session.clone(), socket.is_none());
    if config.rotation.is_some() {
        log_file::keep_short(session.clone()).context("cannot start a thread")?;
    }
    let uploader = match arguments.upload_settings()? {
        Some(settings) => {
            Some(Box::new(Uploader::new(&session, &settings)?) as Box<dyn PeriodConsumer>)
        }
        None => None,
    };
    // Behind a crowd of busy processes, we would fall behind. Later threads inherit this.
    let _ = setpriority_process(None, -15);
    let pipeline = Pipeline::start(backend, config, uploader)?;
    let (controller, logged) = (pipeline.controller(), session.clone());
    let obey = move || obey_signals(signals, &controller, &logged, has_modules);
    thread::Builder::new()
        .spawn(obey)
        .context("cannot start a thread")?;

    // A log that cannot be opened must not leave a lock behind.
    let log_file = log_file::open(&session)?;
    let watchable = pipeline.serve_watchers();
    session_setup::take_over(&session, socket)?;
    launch::report_ready(log_file)?;
    if let Err(error) = watchable {
        log::info!("optop cannot watch this daemon, since its socket cannot be made: {error}");
    }

    let finished = pipeline.run()?;
    stock_statistics::log(finished.totals, has_modules);
    // opcontrol does this at each dump, but the signal may not have come from it.
    let copied = has_modules.then(|| {
        (session.lock_samples())
            .and_then(|_lock| session.current().copy_stats(&statistics::directory()))
    });
    finished.close()?;
    session_setup::leave(&session)?;
    Ok(copied.unwrap_or(Ok(()))?)
}

fn obey_signals(
    mut signals: Signals,
    controller: &Controller<impl Backend>,
    session: &SessionDir,
    has_modules: bool,
) {
    for signal in signals.forever() {
        match signal {
            SIGTERM | SIGINT => controller.finish(),
            SIGALRM => (controller.totals().into_iter())
                .for_each(|totals| stock_statistics::log(totals, has_modules)),
            SIGHUP => (log_file::open(session).and_then(log_file::redirect))
                .unwrap_or_else(|error| log::info!("{error:#}")),
            _ => {}
        }
    }
}
