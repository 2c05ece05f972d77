// SPDX-License-Identifier: MIT OR Apache-2.0

//! `oprofiled`: moves samples from the kernel's event buffer to sample files.

mod accounts;
mod arguments;
mod buffer;
mod cache;
mod events;
mod files;
mod filing;
mod guests;
mod jit;
mod kernel;
mod launch;
mod log;
mod modules;
mod naming;
mod places;
mod signals;
mod sorting;
mod tenancy;

use anyhow::{ensure, Context, Result};
use arguments::Arguments;
use buffer::EventBuffer;
use filing::Filer;
use log::log;
use oprofile_store::SessionDir;
use oprofile_tools::oprofilefs;
use signals::Request;
use std::{path, process::ExitCode};

fn main() -> ExitCode {
    let arguments: Arguments = oprofile_tools::parse_arguments();
    if arguments.detached {
        oprofile_tools::finish("oprofiled", serve(&arguments))
    } else {
        launch::in_background()
            .unwrap_or_else(|error| oprofile_tools::finish("oprofiled", Err(error)))
    }
}

fn serve(arguments: &Arguments) -> Result<()> {
    let session = SessionDir::new(path::absolute(&arguments.session_dir)?);
    // Only one process can open the buffer, so from here on the session is ours.
    let mut buffer = EventBuffer::open()?;
    tenancy::prepare(&session)?;
    let mut filer = Filer::new(session.clone(), &buffer, arguments)?;
    // Behind a crowd of busy processes, we would wake too late to empty the buffer.
    let _ = rustix::process::setpriority_process(None, -15);
    let requests = signals::watch()?;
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
        for request in requests.try_iter() {
            match request {
                Request::Exit => break 'serving,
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
    tenancy::leave(&session)?;
    Ok(copied?)
}
