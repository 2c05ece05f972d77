// SPDX-License-Identifier: MIT OR Apache-2.0

//! Signals, which wake the reader and are then acted on between two reads.

use crate::log::log;
use anyhow::Result;
use oprofile_tools::oprofilefs;
use signal_hook::{
    consts::{SIGALRM, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2},
    iterator::Signals,
};
use std::{
    sync::mpsc::{self, Receiver},
    thread,
};

#[derive(PartialEq)]
pub enum Request {
    Exit,
    ReopenLog,
    LogStatistics,
}

pub fn watch() -> Result<Receiver<Request>> {
    // OProfile's opcontrol sends the last two at each start and stop.
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGALRM, SIGUSR1, SIGUSR2])?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        for signal in signals.forever() {
            let request = match signal {
                SIGTERM | SIGINT => Request::Exit,
                SIGHUP => Request::ReopenLog,
                SIGALRM => Request::LogStatistics,
                _ => continue,
            };
            if sender.send(request).is_err() {
                return;
            }
            if let Err(error) = oprofilefs::write("dump", 1) {
                log(format_args!("cannot wake the reader: {error}"));
            }
        }
    });
    Ok(receiver)
}
