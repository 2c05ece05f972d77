// SPDX-License-Identifier: MIT OR Apache-2.0

//! The boundary between whatever takes samples and whatever stores them. It does no I/O.
//!
//! A [`Backend`] delivers [`Batch`]es of [`Record`]s. The usual record is a [`Sample`], which is
//! already resolved to a [`Site`]: a file and an offset, or the kernel and an address. Files are
//! known by number, and the back end hands each one over as a [`HeldFile`]. The samples that it
//! does not deliver are counted in a [`CpuReport`], each under its [`Cause`].
//!
//! ```
//! use oprofile_record::{Cause, Code, Record, Sample, SampleClass, Site, Source, Task, TimeSpan};
//!
//! let records = [
//!     Record::Sample(Sample {
//!         source: Source::Timer { nanoseconds: 250_000 },
//!         cpu: 0,
//!         time: TimeSpan::at(5_000_000_000),
//!         task: Task { tid: 7, tgid: 7, executable: 1 },
//!         site: Site { code: Code::File(1), address: 0x1040 },
//!         count: 1,
//!     }),
//!     Record::Caller(Site { code: Code::File(1), address: 0x1100 }),
//! ];
//! assert!(matches!(records[0], Record::Sample(Sample { count: 1, .. })));
//! assert_eq!(SampleClass::of(Cause::QUEUE_FULL.name), SampleClass::Lost);
//! ```

mod backend;
mod cause;
mod decoded;
mod file;
mod names;
mod report;
mod sample;

pub use backend::{Backend, Batch, Progress, Records};
pub use cause::{Cause, GapCause, SampleClass};
pub use decoded::DecodedBatch;
pub use file::{FileHandles, FileKind, HeldFile, MappedState, ProcessId};
pub use names::{TaskNames, ThreadName};
pub use report::{CpuReport, Gap};
pub use sample::{
    AnonymousRegion, Code, CodeRange, CounterId, Record, Sample, Site, Source, StackCopy, Task,
    TimeSpan,
};
