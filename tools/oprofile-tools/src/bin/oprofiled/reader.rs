// SPDX-License-Identifier: MIT OR Apache-2.0

//! The thread that empties the kernel's buffer. It does nothing else, so no disk can hold it up.

use crate::{buffer::EventBuffer, Message};
use oprofile_stream::{uapi::oprofile_read, Decoder};
use rustix::{process::setpriority_process, thread::gettid};
use std::{
    io, mem,
    sync::{mpsc::Sender, Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
};

/// Beyond this backlog the reader waits, and the kernel counts what is lost.
const MOST_BYTES: usize = 256 << 20;
/// What an empty read counts for in that.
const BYTES_BESIDE_A_READ: usize = 1024;

/// What one read has brought. Dropping it makes room for more.
pub struct Read {
    bytes: Vec<u8>,
    length: usize,
    pub progress: oprofile_read,
    backlog: Arc<Backlog>,
}

impl Read {
    pub fn items(&self) -> Decoder<'_> {
        Decoder::new(&self.bytes[..self.length])
    }
}

impl Drop for Read {
    fn drop(&mut self) {
        let mut state = self.backlog.state();
        state.bytes -= self.length + BYTES_BESIDE_A_READ;
        if self.bytes.len() == self.backlog.read_size {
            state.spare = Some(mem::take(&mut self.bytes));
        }
        self.backlog.has_shrunk.notify_one();
    }
}

struct Backlog {
    read_size: usize,
    state: Mutex<State>,
    has_shrunk: Condvar,
}

#[derive(Default)]
struct State {
    bytes: usize,
    /// Room for a read whose pages have been touched, which makes it cheaper than new room.
    spare: Option<Vec<u8>>,
}

impl Backlog {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until the backlog allows another read.
    fn room(&self) -> Vec<u8> {
        let is_full = |state: &mut State| state.bytes >= MOST_BYTES;
        let state = self.has_shrunk.wait_while(self.state(), is_full);
        let spare = state.unwrap_or_else(PoisonError::into_inner).spare.take();
        spare.unwrap_or_else(|| vec![0; self.read_size])
    }

    fn read(self: &Arc<Self>, buffer: &EventBuffer) -> io::Result<Read> {
        let mut bytes = self.room();
        let length = buffer.read(&mut bytes)?;
        let progress = buffer.progress()?;
        let mut state = self.state();
        state.bytes += length + BYTES_BESIDE_A_READ;
        if length < self.read_size / 8 {
            let short = bytes[..length].to_vec();
            state.spare = Some(mem::replace(&mut bytes, short));
        }
        Ok(Read {
            bytes,
            length,
            progress,
            backlog: Arc::clone(self),
        })
    }
}

/// Sends each read to `messages`, until one fails.
pub fn start(buffer: Arc<EventBuffer>, messages: Sender<Message>) -> io::Result<()> {
    let backlog = Arc::new(Backlog {
        read_size: buffer.size,
        state: Mutex::default(),
        has_shrunk: Condvar::new(),
    });
    let run = move || {
        // Behind a crowd of busy processes, it would wake too late.
        let _ = setpriority_process(Some(gettid()), -20);
        loop {
            let read = backlog.read(&buffer);
            let has_failed = read.is_err();
            if messages.send(Message::Read(read)).is_err() || has_failed {
                return;
            }
        }
    };
    thread::Builder::new().spawn(run).map(drop)
}
