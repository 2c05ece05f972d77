// SPDX-License-Identifier: MIT OR Apache-2.0

//! Takes samples through the oprofile module. No other crate knows `/dev/oprofile` or its UAPI.
//!
//! It has two sides. To set sampling up, [`mount`] the file system, ask for its [`capabilities`],
//! write the [`Knob`]s that [`knob_values`] finds for a plan, and call [`sampling::start`];
//! [`TemporarySetup`] does all that for one short profile. To get the samples, open the
//! [`EventBuffer`], which is the collector's [`Backend`](oprofile_record::Backend). A [`Decoder`]
//! turns each of its reads into records:
//!
//! ```
//! use oprofile_backend_oprofilefs::Decoder;
//! use oprofile_record::{Code, Record};
//!
//! const ESCAPE: u64 = u64::MAX;
//! // CPU 3, kernel mode, thread 9 of process 9, and one sample.
//! let words = [ESCAPE, 2, 3, ESCAPE, 4, ESCAPE, 1, 9, 0, ESCAPE, 7, 9, 0x1000, 0];
//! let bytes = words.map(u64::to_ne_bytes).concat();
//! let Some(Ok(Record::Sample(sample))) = Decoder::new(&bytes).next() else { panic!() };
//! assert_eq!((sample.cpu, sample.site.code, sample.site.address), (3, Code::Kernel, 0x1000));
//! ```

mod buffer;
mod capabilities;
pub mod counter_knobs;
mod decoder;
mod files;
mod knobs;
pub mod limits;
mod reports;
pub mod sampling;
pub mod statistics;
pub mod stock;
mod temporary;
/// The constants and structures of `include/uapi/linux/oprofile.h`.
#[allow(missing_docs, non_camel_case_types)]
pub mod uapi;

pub use buffer::{has_reader, EventBuffer, Follow};
pub use capabilities::capabilities;
pub use decoder::{DecodeError, Decoder};
pub use files::{mount, mount_id, unload};
pub use knobs::{knob_values, selected_source, Knob};
pub use temporary::TemporarySetup;
