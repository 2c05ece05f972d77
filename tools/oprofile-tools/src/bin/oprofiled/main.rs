// SPDX-License-Identifier: MIT OR Apache-2.0

//! `oprofiled`: moves samples from the kernel's event buffer to sample files.

mod buffer;
mod filing;
mod launch;

use anyhow::{Context, Result};
use buffer::EventBuffer;
use clap::{ArgGroup, Parser};
use filing::Filer;
use oprofile_store::{describe_abi, write_atomically, SessionDir, DEFAULT_SESSION_DIR};
use oprofile_tools::oprofilefs;
use signal_hook::{
    consts::{SIGALRM, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2},
    iterator::Signals,
};
use std::{
    fs,
    path::{self, PathBuf},
    process::{self, ExitCode},
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

/// Stores the profiler's samples. opcontrol starts it.
#[derive(Parser)]
#[command(name = "oprofiled", version, group(ArgGroup::new("kernel").required(true)))]
struct Arguments {
    /// Where to keep samples
    #[arg(long, value_name = "DIR", default_value = DEFAULT_SESSION_DIR)]
    session_dir: PathBuf,
    /// The running kernel's image
    #[arg(short = 'k', long, group = "kernel", value_name = "FILE")]
    vmlinux: Option<PathBuf>,
    /// Count the kernel's samples without naming them
    #[arg(long, group = "kernel")]
    no_vmlinux: bool,
    /// This is the background process
    #[arg(long, hide = true)]
    detached: bool,
}

static TERMINATING: AtomicBool = AtomicBool::new(false);

fn main() -> ExitCode {
    let arguments: Arguments = oprofile_tools::parse_arguments();
    if arguments.detached {
        oprofile_tools::finish("oprofiled", serve(arguments))
    } else {
        launch::in_background()
            .unwrap_or_else(|error| oprofile_tools::finish("oprofiled", Err(error)))
    }
}

fn serve(arguments: Arguments) -> Result<()> {
    let session = SessionDir::new(path::absolute(arguments.session_dir)?);
    let mut filer = Filer::new(session.clone(), arguments.vmlinux.as_deref())?;
    // Only one process can open the buffer, so from here on the session is ours.
    let mut buffer = EventBuffer::open()?;
    watch_signals()?;
    let publish =
        |path: PathBuf, text: &str| write_atomically(session.path(), &path, text.as_bytes());
    publish(session.abi_file(), &describe_abi())?;
    publish(session.dump_marker(), "1\n")?;
    publish(session.lock_file(), &process::id().to_string())?;
    launch::report_ready(&session.log_file())?;

    loop {
        buffer.read()?;
        filer.file(&buffer);

        let terminating = TERMINATING.load(Ordering::SeqCst);
        if terminating {
            oprofilefs::write("enable", 0).context("cannot stop sampling")?;
        }
        if terminating || !session.dump_marker().exists() {
            // That read may have come before the request, so only another is sure to have it all.
            oprofilefs::write("dump", 1).context("cannot dump")?;
            buffer.read()?;
            filer.file(&buffer);
            // An empty file can be made even on a full disk.
            if let Err(error) = fs::File::create_new(session.dump_marker()) {
                if !session.dump_marker().exists() {
                    launch::log(format_args!("cannot confirm the dump: {error}"));
                }
            }
        }
        if terminating {
            fs::remove_file(session.lock_file()).context("cannot remove the lock file")?;
            // opcontrol does this at each dump, but the signal may not have come from it.
            let _lock = session.lock_samples()?;
            return Ok(session.current().copy_stats(&oprofilefs::path("stats"))?);
        }
        // That second read may have swallowed the wake-up of a signal.
        if TERMINATING.load(Ordering::SeqCst) {
            oprofilefs::write("dump", 1).context("cannot dump")?;
        }
    }
}

/// Makes SIGTERM and SIGINT end the daemon in good order. OProfile's other signals do nothing.
fn watch_signals() -> Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGALRM, SIGUSR1, SIGUSR2])?;
    thread::spawn(move || {
        for _ in signals
            .forever()
            .filter(|signal| [SIGTERM, SIGINT].contains(signal))
        {
            TERMINATING.store(true, Ordering::SeqCst);
            if let Err(error) = oprofilefs::write("dump", 1) {
                launch::log(format_args!("cannot wake the reader: {error}"));
            }
        }
    });
    Ok(())
}
