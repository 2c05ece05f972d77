// SPDX-License-Identifier: MIT OR Apache-2.0

//! The smallest back end: it delivers what it has been given.

use oprofile_record::{Backend, CpuReport, DecodedBatch, HeldFile, Progress, Record};
use std::{
    collections::VecDeque,
    io, mem,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

/// A back end for records that were not taken from a running kernel. Its clones share one queue.
///
/// Like a kernel, it holds its records back until a flush or a dump.
#[derive(Clone, Default)]
pub struct Replay(Arc<(Mutex<Queue>, Condvar)>);

#[derive(Default)]
struct Queue {
    records: Vec<Record>,
    files: VecDeque<HeldFile>,
    reports: VecDeque<CpuReport>,
    progress: Progress,
    is_flushed: bool,
}

impl Replay {
    /// Adds records for the next batch.
    pub fn push_records(&self, records: Vec<Record>) {
        self.queue().records.extend(records);
    }

    /// Adds a file, which later records may name.
    pub fn push_file(&self, file: HeldFile) {
        self.queue().files.push_back(file);
    }

    /// Waits for up to `limit` until the last flush has been read. Returns whether it has.
    pub fn wait_until_read(&self, limit: Duration) -> bool {
        let waited = (self.0 .1).wait_timeout_while(self.queue(), limit, |queue| queue.is_flushed);
        !waited.unwrap_or_else(PoisonError::into_inner).0.is_flushed
    }

    /// Adds a CPU's report.
    pub fn push_report(&self, report: CpuReport) {
        self.queue().reports.push_back(report);
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0 .0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Backend for Replay {
    type Batch = DecodedBatch;

    fn read(&self) -> io::Result<DecodedBatch> {
        let queue = self
            .0
             .1
            .wait_while(self.queue(), |queue| !queue.is_flushed);
        let mut queue = queue.unwrap_or_else(PoisonError::into_inner);
        queue.is_flushed = false;
        self.0 .1.notify_all();
        Ok(DecodedBatch(mem::take(&mut queue.records), queue.progress))
    }

    fn take_file(&self) -> io::Result<Option<HeldFile>> {
        Ok(self.queue().files.pop_front())
    }

    fn take_report(&self) -> io::Result<Option<CpuReport>> {
        Ok(self.queue().reports.pop_front())
    }

    fn flush(&self) -> io::Result<()> {
        self.queue().is_flushed = true;
        self.0 .1.notify_all();
        Ok(())
    }

    fn dump(&self) -> io::Result<()> {
        self.queue().progress.dumps += 1;
        self.flush()
    }

    fn stop(&self) -> io::Result<()> {
        Ok(())
    }

    fn progress(&self) -> io::Result<Progress> {
        Ok(self.queue().progress)
    }
}
