// SPDX-License-Identifier: MIT OR Apache-2.0

//! `oprofiled`: moves samples from the kernel's event buffer to sample files.
//!
//! The `reader` thread only empties that buffer. The main thread has the `collector` count each
//! read, and hands the counts to the `writer` thread, one filing at a time.

mod accounts;
mod arguments;
mod buffer;
mod cache;
mod collector;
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
mod reader;
mod signals;
mod sorting;
mod stacks;
mod tenancy;
mod unwinding;
mod vdso;
mod writer;

use anyhow::{ensure, Context, Result};
use arguments::Arguments;
use buffer::EventBuffer;
use collector::Collector;
use events::Events;
use filing::Filer;
use log::log;
use oprofile_store::SessionDir;
use oprofile_stream::uapi::{OPROFILE_FOLLOW_COMMAND, OPROFILE_FOLLOW_PROCESS};
use oprofile_tools::{command_line, oprofilefs};
use periods::Periods;
use rustix::process::{set_parent_process_death_signal, Signal};
use std::{
    io, mem, path,
    process::ExitCode,
    sync::{
        mpsc::{self, Receiver},
        Arc,
    },
    time::Duration,
};
use writer::{Sequel, Writer};

/// What the main thread waits for.
enum Message {
    Read(io::Result<reader::Read>),
    /// The writer has a receipt.
    Filed,
    ClosePeriod,
    ReopenLog,
    LogStatistics,
    Exit,
}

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
    let (sender, messages) = mpsc::channel();
    signals::watch(sender.clone())?;
    if arguments.tied {
        set_parent_process_death_signal(Some(Signal::TERM))?;
    }
    let session = SessionDir::new(path::absolute(&arguments.session_dir)?);
    // Only one process can open the buffer, so from here on the session is ours.
    let buffer = Arc::new(open_buffer(arguments)?);
    tenancy::prepare(&session)?;
    let events = Arc::new(Events::new(arguments)?);
    let filer = Filer::new(&session, Arc::clone(&events), arguments)?;
    let mut collector = Collector::new(&session, Arc::clone(&buffer), events, arguments)?;
    // Behind a crowd of busy processes, we would fall behind. Later threads inherit this.
    let _ = rustix::process::setpriority_process(None, -15);
    let periods = Periods::new(&session, arguments)?;
    let mut writer = Writer::start(session.clone(), filer, periods, sender.clone())?;
    if let Some(seconds) = arguments.options.rotate {
        signals::keep_time(Duration::from_secs(seconds), sender.clone())?;
    }
    reader::start(buffer, sender).context("cannot start a thread")?;
    // A log that cannot be opened must not leave a lock behind.
    let log_file = log::open(&session)?;
    tenancy::take_over(&session)?;
    launch::report_ready(log_file)?;

    collect(&session, &messages, &mut collector, &mut writer)?;
    let (filer, periods) = writer.finish()?;
    log::statistics(collector.totals);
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

/// Returns after a request to exit, once the last samples have been filed.
fn collect(
    session: &SessionDir,
    messages: &Receiver<Message>,
    collector: &mut Collector,
    writer: &mut Writer,
) -> Result<()> {
    let dump = |collector: &mut Collector| {
        collector.await_dumps();
        oprofilefs::write("dump", 1).context("cannot dump")
    };
    let (mut sequel, mut is_ending) = (Sequel::default(), false);
    loop {
        match messages.recv()? {
            Message::Read(read) => {
                collector.absorb(&read.context("cannot read the event buffer")?, writer);
            }
            Message::Filed => {}
            Message::ClosePeriod if is_ending => {}
            Message::ClosePeriod => {
                sequel.closes_period = true;
                dump(collector)?;
            }
            Message::ReopenLog => log::open(session)
                .and_then(log::redirect)
                .unwrap_or_else(|error| log(format_args!("{error:#}"))),
            Message::LogStatistics => log::statistics(collector.totals),
            Message::Exit => {
                is_ending = true;
                oprofilefs::write("enable", 0).context("cannot stop sampling")?;
                dump(collector)?;
            }
        }
        if let Some(receipt) = writer.take_receipt(collector.is_full()) {
            collector.totals.add(receipt.outcome);
            // OProfile's opcontrol removes the marker and takes its return for the end of the dump.
            // That filing may have begun before the request, so only another is sure to have it all.
            if receipt.lacks_marker {
                sequel.confirms_dump = true;
                dump(collector)?;
            }
        }
        if !writer.is_filing() && collector.is_filing_due()? {
            writer.file(collector.take_filing(), mem::take(&mut sequel));
            if is_ending {
                let receipt = writer.take_receipt(true).context("the writer has failed")?;
                collector.totals.add(receipt.outcome);
                return Ok(());
            }
        }
    }
}
