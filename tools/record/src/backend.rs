// SPDX-License-Identifier: MIT OR Apache-2.0

//! The traits that a back end implements.

use crate::{CpuReport, HeldFile, Record};
use std::{error::Error, io, ops::Range};

/// A way to take samples. Several of the collector's threads call it at once.
///
/// A *dump* is a request to store every sample that has been taken so far. Any program may be
/// able to make one, so the back end counts them, and each batch says how many it has answered.
pub trait Backend: Send + Sync + 'static {
    /// What one read brings.
    type Batch: Batch;

    /// Waits until there are enough records, or until a flush or a dump. The batch may be empty.
    fn read(&self) -> io::Result<Self::Batch>;

    /// The next file that has not been taken yet. A file is there before the first batch that
    /// names it has been read.
    fn take_file(&self) -> io::Result<Option<HeldFile>>;

    /// The next CPU's report. After a `None`, the next call begins another round.
    fn take_report(&self) -> io::Result<Option<CpuReport>>;

    /// Makes [`Backend::read`] deliver every sample that has been taken so far.
    fn flush(&self) -> io::Result<()>;

    /// Flushes, and counts that as a dump.
    fn dump(&self) -> io::Result<()>;

    /// Stops sampling. What has been taken can still be read.
    fn stop(&self) -> io::Result<()>;

    /// What has happened up to this moment, whether or not it has been read.
    fn progress(&self) -> io::Result<Progress>;
}

/// Counts of events since the back end was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The dumps that have been asked for.
    pub dumps: u64,
    /// The kernel modules that have been unloaded.
    pub modules_unloaded: u64,
}

/// The records of one read. They may wait in memory for a while, so they can stay encoded.
pub trait Batch: Send + 'static {
    /// Decodes the records, in order.
    fn records(&self) -> impl Records;

    /// The bytes of memory that the batch takes.
    fn size(&self) -> usize;

    /// What has been delivered in full by the end of this batch.
    fn progress(&self) -> Progress;
}

/// Yields the records of a batch, and ends after the first error.
pub trait Records: Iterator<Item = Result<Record, Self::Error>> {
    /// Why the rest of a batch cannot be decoded.
    type Error: Error;

    /// Takes the next records while they are samples without callers whose addresses lie in `range`,
    /// and which are otherwise like the last sample. Gives their addresses and their counts.
    ///
    /// Most samples are like that, so a back end that can tell quickly makes counting much cheaper.
    #[inline]
    fn similar(&mut self, _range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
        std::iter::empty()
    }
}
