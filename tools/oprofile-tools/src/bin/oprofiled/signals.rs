// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turning signals and the clock into messages.

use crate::Message;
use anyhow::Result;
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
use std::{
    sync::mpsc::Sender,
    thread,
    time::{Duration, Instant},
};

/// Call it before any other thread is started.
pub fn watch(messages: Sender<Message>) -> Result<()> {
    // OProfile's opcontrol sends the last two at each start and stop.
    let caught = [SIGTERM, SIGINT, SIGHUP, SIGALRM, SIGUSR1, SIGUSR2];
    let mut signals = oprofile_tools::signals::catch(caught)?;
    thread::Builder::new().spawn(move || {
        let requests = signals.forever().filter_map(|signal| match signal {
            SIGTERM | SIGINT => Some(Message::Exit),
            SIGHUP => Some(Message::ReopenLog),
            SIGALRM => Some(Message::LogStatistics),
            _ => None,
        });
        requests
            .map(|request| messages.send(request))
            .all(|sent| sent.is_ok())
    })?;
    Ok(())
}

pub fn keep_time(period: Duration, messages: Sender<Message>) -> Result<()> {
    let mut deadline = Instant::now() + period;
    thread::Builder::new().spawn(move || loop {
        thread::sleep(deadline.saturating_duration_since(Instant::now()));
        if messages.send(Message::ClosePeriod).is_err() {
            return;
        }
        // Those that were missed are not made up for.
        while deadline <= Instant::now() {
            deadline += period;
        }
    })?;
    Ok(())
}
