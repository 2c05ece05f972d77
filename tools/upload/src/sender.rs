// SPDX-License-Identifier: MIT OR Apache-2.0

//! Sending the spool's files in order, and trying again after a failure.

use crate::{
    client::{Answer, Client},
    spool,
};
use anyhow::{ensure, Context, Result};
use std::{
    env, fs, io,
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Sends and removes the profiles in the current directory. It looks again at each wake-up, and
/// returns after a last try once `wake_ups` has closed.
pub fn send_spool(client: &Client, wake_ups: &Receiver<()>) -> Result<()> {
    let spool = env::current_dir().unwrap_or(".".into());
    // The last daemon's sender may be having its last try.
    let lock = fs::File::open(".").and_then(|directory| directory.lock().map(|()| directory));
    let _lock = lock.with_context(|| format!("cannot read {spool:?}"))?;
    spool::requeue_late().with_context(|| format!("cannot change {spool:?}"))?;

    let (mut backoff, mut refused) = (FIRST_WAIT, 0);
    loop {
        match send_all(client, &mut refused)? {
            None if wake_ups.recv().is_ok() => backoff = FIRST_WAIT,
            None => break,
            Some(least) => {
                // A random wait keeps a whole fleet from coming back at once.
                let wait = backoff
                    .mul_f64(0.5 + fastrand::f64() / 2.0)
                    .max(least.min(LONGEST_WAIT));
                if !outlasts(wake_ups, wait) {
                    // The server may be back by now, so try once more unless it has asked for time.
                    let is_sent = least.is_zero() && send_all(client, &mut refused)?.is_none();
                    ensure!(is_sent, "the rest stays in {spool:?}");
                    break;
                }
                backoff = LONGEST_WAIT.min(backoff * 2);
            }
        }
    }
    ensure!(refused == 0, "{refused} files could not be sent");
    Ok(())
}

/// Waits, and returns whether wake-ups can still come.
fn outlasts(wake_ups: &Receiver<()>, wait: Duration) -> bool {
    let deadline = Instant::now() + wait;
    loop {
        if let Err(end) = wake_ups.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            return end == RecvTimeoutError::Timeout;
        }
    }
}

/// Sends files from the oldest on. If one has to wait, returns the least time that the server asks for.
fn send_all(client: &Client, refused: &mut u64) -> Result<Option<Duration>> {
    while let Some(name) = spool::next()? {
        let answer = match spool::open(&name) {
            Ok(Some(part)) => client.send(&part),
            Ok(None) => continue,
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Answer::Refused(error.to_string())
            }
            Err(error) => Answer::Later(error.to_string(), Duration::ZERO),
        };
        match answer {
            Answer::Accepted => {}
            Answer::Refused(cause) => {
                log::warn!("{name:?} is dropped unsent: {cause}");
                *refused += 1;
            }
            Answer::TooOld(cause) => {
                log::warn!(
                    "{name:?} is kept until the next start: {cause}. To have it sent then, raise \
                     the server's -validation.reject-older-than"
                );
                *refused += 1;
                spool::mark_late(&name).with_context(|| format!("cannot rename {name:?}"))?;
                continue;
            }
            Answer::Later(cause, least) => {
                log::warn!("{name:?} has to wait: {cause}");
                return Ok(Some(least));
            }
        }
        spool::remove(&name).with_context(|| format!("cannot remove {name:?}"))?;
    }
    Ok(None)
}
