// SPDX-License-Identifier: MIT OR Apache-2.0

//! Why sampling cannot start.

use crate::{
    facility::Facility,
    oprofilefs::{self, DEPTH, HARDWARE},
};
use anyhow::{anyhow, Error};
use rustix::io::Errno;
use std::io;

/// The hardware is asked for callers.
pub const NO_STACK: &str = "hardware samples have no stack, so they give no call graph. Choose \
    the timer with --mode=timer, or give up the call graph with --callgraph=0";
/// It is asked for, and there is none.
pub const NO_FACILITY: &str = "this machine offers no hardware sampling, and the kernel log says \
    why. Choose the timer with -e TIMER";

/// Why a write of 1 to `enable` has failed, and the remedy.
pub fn explain(error: &io::Error) -> Error {
    let is_set = |knob| oprofilefs::read(knob).is_ok_and(|value| value != 0);
    let cause = match Errno::from_io_error(error) {
        Some(Errno::BUSY) => "CPU measurement is in use, probably by perf. End that",
        Some(Errno::ACCESS) => "this partition may not sample. Authorize basic sampling",
        Some(Errno::AGAIN) => "the sampling facility is temporarily unavailable. Try again",
        Some(Errno::NOMEM) => "too little memory. Lower --s390hwsampbufsize or --cpu-buffer-size",
        Some(Errno::OPNOTSUPP) if is_set(HARDWARE) && is_set(DEPTH) => return anyhow!(NO_STACK),
        Some(Errno::OPNOTSUPP) if Facility::obstacle().is_some() => {
            Facility::obstacle().unwrap_or_default()
        }
        Some(Errno::NOBUFS) => return anyhow!("the daemon is not reading; is it stopped?"),
        Some(Errno::NOSYS) => return anyhow!("the kernel lacks CONFIG_TRACING"),
        _ => return anyhow!("{error}. The kernel log may say why"),
    };
    anyhow!("{cause}, or choose the timer with -e TIMER")
}
