// SPDX-License-Identifier: MIT OR Apache-2.0

//! Telling a daemon that samples through perf's events to start, stop or dump.
//!
//! The modules have files for that. This daemon has a socket instead, which lies in no file system,
//! so that a session can be on any. A client sends one word, and gets one line: `ok` and an
//! answer, or an error. Users other than root and the daemon's own can only ask for a dump.

use anyhow::{bail, ensure, Context, Result};
use oprofile_backend_perf::PerfEvents;
use oprofile_record::Backend;
use oprofile_store::SessionDir;
use rustix::{net::sockopt::socket_peercred, process::geteuid};
use std::{
    io::{self, BufRead, BufReader, Read, Write},
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixListener, UnixStream},
    },
    thread,
    time::{Duration, Instant},
};

/// A dump interrupts every CPU, so other users together get one in this time.
const LEAST_DUMP_GAP: Duration = Duration::from_millis(250);
const LONGEST_WAIT_FOR_ORDER: Duration = Duration::from_secs(2);
const LONGEST_WAIT_FOR_ANSWER: Duration = Duration::from_secs(120);

/// What a daemon can be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Begin sampling.
    Start,
    /// End sampling.
    Stop,
    /// Store every sample so far.
    Dump,
    /// Answer `on` or `off`, and then in words what is sampled.
    Describe,
}

/// Obeys orders from now on, and returns the socket's name. `description` answers [`Order::Describe`].
pub fn serve(events: PerfEvents, description: String) -> io::Result<String> {
    // Nobody can take a name first that they cannot guess.
    let name = format!("oprofiled-{:016x}", fastrand::u64(..));
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
    let accept = move || {
        let mut last_dump = None;
        for stream in listener.incoming() {
            let Ok(mut stream) = stream else {
                // A shortage of descriptors would make this loop spin.
                thread::sleep(LEAST_DUMP_GAP);
                continue;
            };
            let is_trusted = socket_peercred(&stream)
                .is_ok_and(|peer| peer.uid.is_root() || peer.uid == geteuid());
            let answer = match is_trusted {
                true => obey(&stream, &events, &description),
                false => dump_for_stranger(&events, &mut last_dump),
            };
            let line =
                answer.map_or_else(|error| format!("{error:#}"), |text| format!("ok {text}"));
            // The client may have gone.
            let _ = writeln!(stream, "{line}");
        }
    };
    thread::Builder::new().spawn(accept).map(|_| name)
}

/// Reads nothing from the client, which could hold up the others by being slow.
fn dump_for_stranger(events: &PerfEvents, last: &mut Option<Instant>) -> Result<String> {
    if last.is_none_or(|last| last.elapsed() >= LEAST_DUMP_GAP) {
        *last = Some(Instant::now());
        events.dump()?;
    }
    Ok(String::new())
}

fn obey(stream: &UnixStream, events: &PerfEvents, description: &str) -> Result<String> {
    stream.set_read_timeout(Some(LONGEST_WAIT_FOR_ORDER))?;
    let mut word = String::new();
    BufReader::new(stream.take(16)).read_line(&mut word)?;
    match word.trim_end() {
        "Start" => events.start()?,
        "Stop" => events.stop()?,
        "Dump" => events.dump()?,
        "Describe" => {
            return Ok(format!(
                "{} {description}",
                if events.is_on() { "on" } else { "off" }
            ))
        }
        other => bail!("the daemon does not know {other:?}; end it, and start one of this release"),
    }
    Ok(String::new())
}

/// The socket of the session's daemon, if that has one.
pub(crate) fn address(session: &SessionDir) -> Option<SocketAddr> {
    SocketAddr::from_abstract_name(session.tree().read(&session.control_file(), 64).ok()?).ok()
}

/// Gives an order to the daemon `pid`, and returns its answer.
pub(crate) fn give(address: &SocketAddr, pid: i32, order: Order) -> Result<String> {
    let mut stream = UnixStream::connect_addr(address)
        .context("cannot reach the daemon; run this in its network namespace")?;
    ensure!(
        socket_peercred(&stream)?.pid.as_raw_nonzero().get() == pid,
        "the socket is not the daemon's"
    );
    stream.set_read_timeout(Some(LONGEST_WAIT_FOR_ANSWER))?;
    // The daemon answers a stranger without listening.
    let _ = writeln!(stream, "{order:?}");
    let mut line = String::new();
    let read = BufReader::new(stream).read_line(&mut line);
    read.with_context(|| format!("the daemon, process {pid}, does not answer; is it stopped?"))?;
    match line.strip_prefix("ok ") {
        Some(answer) => Ok(answer.trim_end().into()),
        None if line.is_empty() => bail!("the daemon has ended"),
        None => bail!("{}", line.trim_end()),
    }
}
