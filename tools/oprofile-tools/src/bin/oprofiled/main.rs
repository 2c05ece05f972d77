// SPDX-License-Identifier: MIT OR Apache-2.0

//! `oprofiled`: moves samples from the kernel's event buffer to sample files.

mod accounts;
mod arguments;
mod buffer;
mod cache;
mod courier;
mod events;
mod files;
mod filing;
mod guests;
mod identity;
mod jit;
mod kernel;
mod launch;
mod listings;
mod log;
mod modules;
mod naming;
mod periods;
mod places;
mod signals;
mod sorting;
mod stacks;
mod tenancy;
mod unwinding;
mod vdso;

use anyhow::{ensure, Context, Result};
use arguments::Arguments;
use buffer::EventBuffer;
use filing::Filer;
use log::log;
use oprofile_store::SessionDir;
use oprofile_stream::uapi::{OPROFILE_FOLLOW_COMMAND, OPROFILE_FOLLOW_PROCESS};
use oprofile_tools::{command_line, oprofilefs};
use periods::Periods;
use rustix::process::{set_parent_process_death_signal, Signal};
use signals::Request;
use std::{collections::BTreeSet, path, process::ExitCode, time::Duration};

fn main() -> ExitCode {
    let arguments: Arguments = command_line::parse();
    if arguments.detached {
        oprofile_tools::finish("oprofiled", serve(&arguments))
    } else {
        launch::in_background()
            .unwrap_or_else(|error| oprofile_tools::finish("oprofiled", Err(error)))
    }
}

fn open_buffer(arguments: &Arguments) -> Result<EventBuffer> {
    let buffer = EventBuffer::open()?;
    if let Some(pid) = arguments.follow {
        buffer.follow(OPROFILE_FOLLOW_PROCESS, pid)?;
    }
    if let Some(pid) = arguments.follow_command_of {
        buffer.follow(OPROFILE_FOLLOW_COMMAND, pid)?;
    }
    if let Some(bytes) = arguments.options.stack_copy {
        buffer.copy_stacks(bytes)?;
    }
    Ok(buffer)
}

fn serve(arguments: &Arguments) -> Result<()> {
    if arguments.tied {
        set_parent_process_death_signal(Some(Signal::TERM))?;
    }
    let session = SessionDir::new(path::absolute(&arguments.session_dir)?);
    // Only one process can open the buffer, so from here on the session is ours.
    let mut buffer = open_buffer(arguments)?;
    tenancy::prepare(&session)?;
    let mut filer = Filer::new(session.clone(), &buffer, arguments)?;
    // Behind a crowd of busy processes, we would wake too late to empty the buffer.
    let _ = rustix::process::setpriority_process(None, -15);
    let mut periods = Periods::new(&session, &arguments.options)?;
    let requests = signals::watch(arguments.options.rotate.map(Duration::from_secs))?;
    // A log that cannot be opened must not leave a lock behind.
    let log_file = log::open(&session)?;
    tenancy::take_over(&session)?;
    launch::report_ready(log_file)?;

    let mut store_a_read = |filer: &mut Filer| buffer.read().map(|()| filer.absorb(&buffer));
    let marker = session.dump_marker();
    'serving: loop {
        let is_stored = store_a_read(&mut filer)?;
        // OProfile's opcontrol removes the marker and takes its return for the end of the dump.
        // That read may have come before the request, so only another is sure to have it all.
        if is_stored && session.tree().touch(&marker).is_err() {
            oprofilefs::write("dump", 1).context("cannot dump")?;
            store_a_read(&mut filer)?;
            tenancy::confirm_dump(&session);
        }
        // After a hold-up, a row of empty periods would push the real ones out.
        for request in BTreeSet::from_iter(requests.try_iter()) {
            match request {
                Request::Exit => break 'serving,
                Request::ClosePeriod => {
                    oprofilefs::write("dump", 1).context("cannot dump")?;
                    store_a_read(&mut filer)?;
                    periods.iter_mut().for_each(|periods| periods.close(&filer));
                    // That read may have taken the wake-up of another's dump.
                    oprofilefs::write("dump", 1).context("cannot dump")?;
                }
                Request::LogStatistics => log::statistics(filer.totals),
                Request::ReopenLog => log::open(&session)
                    .and_then(log::redirect)
                    .unwrap_or_else(|error| log(format_args!("{error:#}"))),
            }
        }
    }

    oprofilefs::write("enable", 0).context("cannot stop sampling")?;
    oprofilefs::write("dump", 1).context("cannot dump")?;
    store_a_read(&mut filer)?;
    log::statistics(filer.totals);
    // opcontrol does this at each dump, but the signal may not have come from it.
    let copied = session
        .lock_samples()
        .and_then(|_lock| session.current().copy_stats(&oprofilefs::path("stats")));
    ensure!(
        filer.is_settled(),
        "the last samples are neither stored nor in the books"
    );
    if let Some(periods) = periods {
        periods.finish(&filer);
    }
    tenancy::leave(&session)?;
    Ok(copied?)
}
