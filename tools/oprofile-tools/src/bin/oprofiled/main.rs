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

use anyhow::{Context, Result};
use arguments::Arguments;
use buffer::EventBuffer;
use filing::Filer;
use log::log;
use oprofile_store::{describe_abi, write_atomically, SessionDir};
use oprofile_tools::oprofilefs;
use rustix::fs::{AtFlags, Timespec, Timestamps, CWD, UTIME_NOW};
use signals::Request;
use std::{
    fs,
    io::Write,
    path::{self, Path, PathBuf},
    process::{self, ExitCode},
};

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
    let mut filer = Filer::new(session.clone(), &buffer, arguments)?;
    // Behind a crowd of busy processes, we would wake too late to empty the buffer.
    let _ = rustix::process::setpriority_process(None, -15);
    let requests = signals::watch()?;
    take_over(&session)?;
    launch::report_ready(&session.log_file())?;

    let mut store_a_read = |filer: &mut Filer| buffer.read().map(|()| filer.absorb(&buffer));
    let marker = session.dump_marker();
    'serving: loop {
        let is_stored = store_a_read(&mut filer)?;
        // OProfile's opcontrol removes the marker and takes its return for the end of the dump.
        // That read may have come before the request, so only another is sure to have it all.
        if is_stored && !touch(&marker) {
            oprofilefs::write("dump", 1).context("cannot dump")?;
            store_a_read(&mut filer)?;
            // Only its existence matters, which even a full disk allows.
            match fs::File::create_new(&marker) {
                Ok(mut file) => drop(file.write_all(b"1\n")),
                Err(error) => log(format_args!("cannot confirm the dump: {error}")),
            }
        }
        for request in requests.try_iter() {
            match request {
                Request::Exit => break 'serving,
                Request::LogStatistics => log::statistics(filer.totals),
                Request::ReopenLog => log::open(&session.log_file())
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
    fs::remove_file(session.lock_file()).context("cannot remove the lock file")?;
    Ok(copied?)
}

/// Makes the session directory say that we serve it.
fn take_over(session: &SessionDir) -> Result<()> {
    // OProfile's opcontrol would hang writing to a FIFO that its own daemon has left.
    let _ = fs::remove_file(session.path().join("opd_pipe"));
    let current = session.current();
    fs::create_dir_all(current.path())
        .with_context(|| format!("cannot make {:?}", current.path()))?;
    let publish =
        |path: PathBuf, text: &str| write_atomically(session.path(), &path, text.as_bytes());
    publish(session.abi_file(), &describe_abi())?;
    publish(session.dump_marker(), "1\n")?;
    Ok(publish(session.lock_file(), &process::id().to_string())?)
}

/// Returns whether the file is there.
fn touch(path: &Path) -> bool {
    let now = Timespec {
        tv_sec: 0,
        tv_nsec: UTIME_NOW,
    };
    let times = Timestamps {
        last_access: now,
        last_modification: now,
    };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW).is_ok()
}
