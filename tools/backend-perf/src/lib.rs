// SPDX-License-Identifier: MIT OR Apache-2.0

//! Takes samples through `perf_event_open`, which needs no module, or from a perf.data file.
//!
//! perf gives addresses, and records of each fork, exec and new mapping. One converter follows
//! the address spaces through those, and turns each address into a file and an offset. It is fed
//! from two sides:
//!
//! - [`PerfEvents`] is a [`Backend`](oprofile_record::Backend) that samples the running kernel, as
//!   its [`Setup`] says. [`capabilities`] tells a plan what this kernel and this user can have.
//!   Nothing newer than Linux 4.18 is used.
//! - [`PerfData`] reads a file, whose [`Summary`] is known beforehand. A [`FileFinder`] says where
//!   the recorded programs are now.
//!
//! ```
//! let mut file = tempfile::tempfile()?;
//! std::io::Write::write_all(&mut file, b"This is not from perf record.")?;
//! let error = oprofile_backend_perf::Summary::of(&file).err().unwrap();
//! assert!(error.to_string().contains("not a perf.data file"));
//! # anyhow::Ok(())
//! ```

mod convert;
mod file;
mod live;

pub use file::{FileFinder, KernelMapping, PerfData, RecordedEvent, RecordedFile, Summary};
pub use live::{capabilities, may_sample_kernel, PerfEvents, SampledEvent, Scope, Setup};
