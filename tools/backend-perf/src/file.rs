// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reading a perf.data file.
//!
//! `linux-perf-data` sorts and parses the records. It trusts a file's sizes, needs the end
//! of a file before its beginning, and misreads the flags of a big-endian one. So `layout` reads
//! the header, and `stream` gives the library a sound piped recording of whatever is there.

mod data;
mod layout;
mod stream;
mod summary;
mod unpack;

pub use data::{FileFinder, PerfData, RecordedFile};
pub use summary::{KernelMapping, RecordedEvent, Summary};
