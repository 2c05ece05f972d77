// SPDX-License-Identifier: GPL-2.0

//! Handing files to the reader, and getting them back for an unmount.

use super::{
    cookies::PendingFile,
    event_buffer::EventBuffer, //
};
use kernel::{
    prelude::*,
    time::{
        delay::fsleep,
        Delta,
        Instant,
        Monotonic, //
    }, //
};

/// For how long an unmount waits for a reader that does not read.
const WAIT_FOR_A_READ_MS: i64 = 250;
/// For how long an unmount waits for a reader that is at work, and may be copying a large file.
const WAIT_FOR_CLOSES_MS: i64 = 10_000;

impl EventBuffer {
    /// Offers the next file to `deliver`, and lets go of an image if that succeeds.
    ///
    /// No lock is held meanwhile, because a copy to user space can take for ever.
    pub(crate) fn take_file(&self, deliver: impl FnOnce(&PendingFile) -> Result) -> Result {
        let image = self.state.lock().cookies.next_pending();
        let pending = image.or_else(|| self.jit_files.take()).ok_or(ENOENT)?;
        deliver(&pending)?;
        let mut state = self.state.lock();
        state.cookies.take(pending.description.cookie);
        state.handover.taken += 1;
        state.handover.last_path = pending.path;
        Ok(())
    }

    /// The path that came with the file that was taken last. It is given once.
    pub(crate) fn take_last_path(&self) -> KVec<u8> {
        core::mem::take(&mut self.state.lock().handover.last_path)
    }

    /// The reader has closed the first `count` files that it has taken.
    pub(crate) fn note_closed(&self, count: u64) {
        self.state.lock().handover.closed = Some(count);
    }

    /// Gives the reader some time to finish with the files of a file system, and drops the rest.
    pub(crate) fn release_files_of(&self, device: u32, gives_up: impl Fn() -> bool) {
        let (began, reads) = (Instant::<Monotonic>::now(), self.state.lock().reads);
        // The number of files that the reader had taken once it had all of these.
        let mut needed = None;
        self.wake_reader();
        loop {
            let state = self.state.lock();
            if !state.cookies.holds_files_of(device) && !self.jit_files.holds_files_of(device) {
                let needed = *needed.get_or_insert(state.handover.taken);
                if (state.handover.closed).is_none_or(|closed| closed >= needed) {
                    return;
                }
            }
            let is_at_work = state.reads > reads && state.handover.closed.is_some();
            drop(state);
            let limit = match is_at_work {
                true => WAIT_FOR_CLOSES_MS,
                false => WAIT_FOR_A_READ_MS,
            };
            if began.elapsed().as_millis() >= limit || gives_up() {
                break;
            }
            fsleep(Delta::from_millis(2));
        }
        self.with_cookies(|table| table.drop_files_of(device));
        self.jit_files.drop_files_of(device);
    }
}
