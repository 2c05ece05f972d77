// SPDX-License-Identifier: MIT OR Apache-2.0

//! The thread that empties the back end. It does nothing else, so no disk can hold it up.

use oprofile_record::{Backend, Batch};
use rustix::{process::setpriority_process, thread::gettid};
use std::{
    io,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Instant,
};

/// Beyond a backlog of so many bytes the reader waits, and the back end counts what is lost.
const MOST_BYTES: usize = 256 << 20;
/// The bytes that an empty batch counts for.
const BYTES_BESIDE_A_BATCH: usize = 1024;

/// A batch that waits for the collector. Dropping it makes room for more.
pub struct QueuedBatch<T> {
    pub batch: T,
    pub read_at: Instant,
    bytes: usize,
    backlog: Arc<Backlog>,
}

impl<T> Drop for QueuedBatch<T> {
    fn drop(&mut self) {
        *self.backlog.bytes() -= self.bytes;
        self.backlog.has_shrunk.notify_one();
    }
}

#[derive(Default)]
struct Backlog {
    bytes: Mutex<usize>,
    has_shrunk: Condvar,
}

impl Backlog {
    fn bytes(&self) -> MutexGuard<'_, usize> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until there is room for another batch, and then for that batch.
    fn read<B: Backend>(self: &Arc<Self>, backend: &B) -> io::Result<QueuedBatch<B::Batch>> {
        drop(
            self.has_shrunk
                .wait_while(self.bytes(), |bytes| *bytes >= MOST_BYTES),
        );
        let batch = backend.read()?;
        let bytes = batch.size() + BYTES_BESIDE_A_BATCH;
        *self.bytes() += bytes;
        Ok(QueuedBatch {
            batch,
            read_at: Instant::now(),
            bytes,
            backlog: Arc::clone(self),
        })
    }
}

/// Passes each batch to `deliver`, until a read fails or that returns `false`.
pub fn start<B: Backend>(
    backend: Arc<B>,
    deliver: impl Fn(io::Result<QueuedBatch<B::Batch>>) -> bool + Send + 'static,
) -> io::Result<()> {
    let run = move || {
        // Behind a crowd of busy processes, this thread would wake too late.
        let _ = setpriority_process(Some(gettid()), -20);
        let backlog = Arc::<Backlog>::default();
        loop {
            let batch = backlog.read(&*backend);
            let has_failed = batch.is_err();
            if !deliver(batch) || has_failed {
                return;
            }
        }
    };
    thread::Builder::new().spawn(run).map(drop)
}
