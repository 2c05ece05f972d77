// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opsend`: sends spooled profiles to a Grafana Pyroscope server.

mod client;
mod spool;

use anyhow::{ensure, Context, Result};
use clap::Parser;
use client::{Client, Outcome};
use oprofile_tools::{
    account::Account,
    command_line, messages,
    sending::{self, Labels, Server},
};
use rustix::{
    process::{geteuid, Gid, Uid},
    thread::{set_no_new_privs, set_thread_gid, set_thread_groups, set_thread_uid},
};
use std::{
    env, fs,
    io::{self, BufRead},
    path::PathBuf,
    process::ExitCode,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Sends and removes the *.pb.gz files of a directory. It looks again for each line of its
/// standard input, and ends with that.
#[derive(Parser)]
#[command(name = "opsend", version)]
struct Arguments {
    /// The Pyroscope server
    #[arg(value_name = "URL")]
    server: Server,
    /// The directory
    spool: PathBuf,
    /// NAME=VALUE pairs, with commas between them
    #[arg(long)]
    labels: Option<Labels>,
    /// A file of HTTP headers, such as Authorization
    #[arg(long, value_name = "FILE")]
    headers: Option<PathBuf>,
    /// If root runs this, the user to become once that file is read
    #[arg(long, default_value = "nobody")]
    user: String,
}

fn main() -> ExitCode {
    oprofile_tools::finish("opsend", run(&command_line::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    messages::show_warnings()?;
    let headers = arguments
        .headers
        .as_deref()
        .map(sending::read_headers)
        .transpose()?;
    env::set_current_dir(&arguments.spool)
        .with_context(|| format!("cannot enter {:?}", arguments.spool))?;
    if geteuid().is_root() {
        become_user(Account::find(&arguments.user)?).context("cannot give up root's rights")?;
    }
    // The last daemon's sender may be having its last try.
    let lock = fs::File::open(".").and_then(|directory| directory.lock().map(|()| directory));
    let _lock = lock.with_context(|| format!("cannot read {:?}", arguments.spool))?;
    spool::requeue_late().with_context(|| format!("cannot change {:?}", arguments.spool))?;

    let client = Client::new(
        &arguments.server,
        &arguments.labels.clone().unwrap_or_default(),
        headers.unwrap_or_default(),
    );
    let (wake_ups, mut backoff, mut refused) = (watch_input(), FIRST_WAIT, 0);
    loop {
        match send_all(&client, &mut refused)? {
            None if wake_ups.recv().is_ok() => backoff = FIRST_WAIT,
            None => break,
            Some(least) => {
                // Or a whole fleet would come back at once.
                let wait = backoff
                    .mul_f64(0.5 + fastrand::f64() / 2.0)
                    .max(least.min(LONGEST_WAIT));
                if !outlasts(&wake_ups, wait) {
                    // The server may be back by now, so try once more unless it has asked for time.
                    let is_sent = least.is_zero() && send_all(&client, &mut refused)?.is_none();
                    ensure!(is_sent, "the rest stays in {:?}", arguments.spool);
                    break;
                }
                backoff = LONGEST_WAIT.min(backoff * 2);
            }
        }
    }
    ensure!(refused == 0, "{refused} files could not be sent");
    Ok(())
}

/// There is no other thread yet.
fn become_user(account: Account) -> io::Result<()> {
    set_thread_groups(&[])?;
    set_thread_gid(Gid::from_raw(account.gid))?;
    set_thread_uid(Uid::from_raw(account.uid))?;
    Ok(set_no_new_privs(true)?)
}

fn watch_input() -> Receiver<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        io::stdin()
            .lock()
            .lines()
            .map_while(Result::ok)
            .try_for_each(|_| sender.send(()))
    });
    receiver
}

/// Waits, and returns whether the input is still open.
fn outlasts(wake_ups: &Receiver<()>, wait: Duration) -> bool {
    let deadline = Instant::now() + wait;
    loop {
        if let Err(end) = wake_ups.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            return end == RecvTimeoutError::Timeout;
        }
    }
}

/// Goes from the oldest on. If one has to wait, returns the least time that the server asks for.
fn send_all(client: &Client, refused: &mut u64) -> Result<Option<Duration>> {
    while let Some(name) = spool::next()? {
        let outcome = match spool::open(&name) {
            Ok(Some(part)) => client.send(&part),
            Ok(None) => continue,
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Outcome::Refused(error.to_string())
            }
            Err(error) => Outcome::Later(error.to_string(), Duration::ZERO),
        };
        match outcome {
            Outcome::Accepted => {}
            Outcome::Refused(cause) => {
                log::warn!("{name:?} is dropped unsent: {cause}");
                *refused += 1;
            }
            Outcome::TooOld(cause) => {
                log::warn!(
                    "{name:?} is kept until the next start: {cause}. To have it sent then, raise \
                     the server's -validation.reject-older-than"
                );
                *refused += 1;
                spool::mark_late(&name).with_context(|| format!("cannot rename {name:?}"))?;
                continue;
            }
            Outcome::Later(cause, least) => {
                log::warn!("{name:?} has to wait: {cause}");
                return Ok(Some(least));
            }
        }
        spool::remove(&name).with_context(|| format!("cannot remove {name:?}"))?;
    }
    Ok(None)
}
