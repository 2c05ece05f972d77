// SPDX-License-Identifier: MIT OR Apache-2.0

//! Signals and the clock, which wake the reader and are then acted on between two reads.

use crate::log::log;
use anyhow::Result;
use oprofile_tools::oprofilefs;
use signal_hook::{
    consts::{SIGALRM, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2},
    iterator::Signals,
};
use std::{
    sync::mpsc::{self, Receiver, SendError, Sender},
    thread,
    time::{Duration, Instant},
};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    Exit,
    ReopenLog,
    LogStatistics,
    ClosePeriod,
}

pub fn watch(period: Option<Duration>) -> Result<Receiver<Request>> {
    // OProfile's opcontrol sends the last two at each start and stop.
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGALRM, SIGUSR1, SIGUSR2])?;
    let (sender, receiver) = mpsc::channel();
    if let Some(period) = period {
        let sender = sender.clone();
        thread::spawn(move || keep_time(period, &sender));
    }
    thread::spawn(move || {
        for signal in signals.forever() {
            let request = match signal {
                SIGTERM | SIGINT => Request::Exit,
                SIGHUP => Request::ReopenLog,
                SIGALRM => Request::LogStatistics,
                _ => continue,
            };
            if ask(&sender, request).is_err() {
                return;
            }
        }
    });
    Ok(receiver)
}

fn keep_time(period: Duration, sender: &Sender<Request>) -> Result<(), SendError<Request>> {
    let mut deadline = Instant::now() + period;
    loop {
        thread::sleep(deadline.saturating_duration_since(Instant::now()));
        ask(sender, Request::ClosePeriod)?;
        // Those that were missed are not made up for.
        while deadline <= Instant::now() {
            deadline += period;
        }
    }
}

fn ask(sender: &Sender<Request>, request: Request) -> Result<(), SendError<Request>> {
    sender.send(request)?;
    if let Err(error) = oprofilefs::write("dump", 1) {
        log(format_args!("cannot wake the reader: {error}"));
    }
    Ok(())
}
