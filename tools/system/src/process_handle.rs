// SPDX-License-Identifier: MIT OR Apache-2.0

//! Signalling a process whose id may pass to another.

use rustix::{
    io::{Errno, Result},
    process::{kill_process, pidfd_open, pidfd_send_signal, Pid, PidfdFlags, Signal},
};
use std::os::fd::OwnedFd;

/// Stands for one process. Before Linux 5.3 there is only its id to go by.
pub struct ProcessHandle {
    pid: Pid,
    descriptor: Option<OwnedFd>,
}

impl ProcessHandle {
    /// The process that has this id now.
    pub fn new(pid: Pid) -> Self {
        Self {
            pid,
            descriptor: pidfd_open(pid, PidfdFlags::empty()).ok(),
        }
    }

    /// The process's id.
    pub fn pid(&self) -> i32 {
        self.pid.as_raw_nonzero().get()
    }

    /// Sends a signal, unless the process has ended.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        let sent = match &self.descriptor {
            Some(descriptor) => pidfd_send_signal(descriptor, signal),
            None => kill_process(self.pid, signal),
        };
        sent.or_else(|error| {
            if error == Errno::SRCH {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}
