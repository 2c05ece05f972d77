// SPDX-License-Identifier: MIT OR Apache-2.0

//! A profile's log: who ran, when, on which CPU and under which callers, with the books and builds.
//!
//! The log is a row of checksummed [`Frame`]s. A [`LogWriter`] only ever adds to its end, so a
//! [`Log`] can be read while it grows. The samples of one write are a [`Segment`], which needs no
//! other frame. [`file_counts`] gives the counts that OProfile's sample files get from a segment.
//!
//! ```
//! use oprofile_store::{log::*, Event, Image, Profile};
//!
//! let program = Image::File("/usr/bin/true".into());
//! let event = Event { name: Event::TIMER.into(), group: None, count: 250_000, unit_mask: 0 };
//! let mut segment = Segment {
//!     series: vec![Series { event, separates_threads: false, separates_cpus: false }],
//!     places: vec![Place { application: program.clone(), image: program, is_kernel: false, mtime: 0 }],
//!     threads: vec![Thread { pid: 7, tid: 7, name: b"true".into(), ..Thread::default() }],
//!     nodes: vec![Node { caller: None, place: 0, key: 0x1040 }],
//!     runs: Runs::default(),
//! };
//! segment.runs.begin(Origin { series: 0, thread: 0, cpu: Some(0) }, Span { begin: 1000, end: 1010 });
//! segment.runs.push(0, 3);
//!
//! let directory = tempfile::tempdir()?;
//! let profile = Profile::new(directory.path());
//! LogWriter::open(&profile)?.append(&[Entry::Samples(&segment)])?;
//! let log = profile.log()?.unwrap();
//! assert_eq!(log.segment(log.sample_frames().next().unwrap())?, segment);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod coarsening;
mod encoding;
mod file_counts;
mod frame;
mod merger;
mod reader;
mod runs;
mod segment;
mod tables;
mod writer;

pub use coarsening::MOST_BYTES;
pub use file_counts::{file_counts, FileKey, NodeCounts};
pub use frame::Frame;
pub use merger::Merger;
pub use reader::Log;
pub use runs::{Origin, Run, Runs, Span};
pub use segment::{Node, Place, Segment, Series, Thread};
pub use tables::{Import, Tables};
pub use writer::{Entry, LogWriter};
