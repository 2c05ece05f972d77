// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turns the records of a [`Backend`](oprofile_record::Backend) into a stored profile.
//!
//! A [`Pipeline`] has three threads, so that no disk can make the back end lose a sample:
//!
//! 1. The *reader* only takes batches from the back end.
//! 2. The *collector*, which is the caller of [`Pipeline::run`], finds out which build each file
//!    is, unwinds stacks, and counts samples in memory.
//! 3. The *writer* adds those counts to the profile, and closes periods.
//!
//! A [`Config`] says what is kept and where. Other threads steer a running pipeline through its
//! [`Controller`], and other processes watch it through a [`LiveWatcher`].
//!
//! The pipeline logs with the `log` crate. Its debug messages have the targets `samples`, `arcs`,
//! `module`, `sfile` and `misc`.
//!
//! ```
//! use oprofile_collect::{Config, Pipeline, Replay};
//! use oprofile_record::{Code, Record, Sample, Site, Source, Task, TimeSpan};
//! use oprofile_store::SessionDir;
//!
//! let backend = Replay::default();
//! backend.push_records(vec![Record::Sample(Sample {
//!     source: Source::Timer { nanoseconds: 250_000 },
//!     cpu: 0,
//!     time: TimeSpan::at(5_000_000_000),
//!     task: Task { tid: 0, tgid: 0, executable: 0 },
//!     site: Site { code: Code::Kernel, address: 0x1000 },
//!     count: 7,
//! })]);
//!
//! let directory = tempfile::tempdir()?;
//! let session = SessionDir::new(directory.path());
//! let pipeline = Pipeline::start(backend, Config::new(session.clone()), None)?;
//! pipeline.controller().finish();
//! pipeline.run()?.close()?;
//! assert_eq!(session.current().manifest()?.unwrap().books.total().taken(), 7);
//! # anyhow::Ok(())
//! ```

mod aggregator;
mod clock;
mod collector;
mod config;
mod counts;
mod cuts;
mod flushes;
mod frame_tables;
mod images;
mod java;
mod key_table;
mod keys;
mod lent;
mod live;
mod machine;
mod names;
mod naming;
mod pending;
mod pipeline;
mod plain_rules;
mod proc_files;
mod reader;
mod replay;
pub mod session_setup;
mod sources;
mod threads;
mod trace;
mod unwinding;
mod writing;

pub use config::{Config, RecordedMachine, Rotation, Separation};
pub use counts::Totals;
pub use live::{LiveCounts, LiveFile, LiveWatcher};
pub use pipeline::{Controller, Finished, Pipeline};
pub use replay::Replay;
pub use writing::PeriodConsumer;
