// SPDX-License-Identifier: MIT OR Apache-2.0

//! How each output format shows a profile. What the profile says comes from `oprofile-report`.
//!
//! - [`formats`] has the formats of `opreport --format`. Each is a [`Format`](formats::Format)
//!   that encodes a [`Document`](oprofile_report::document::Document). A new format goes there.
//! - [`oprofile`] has the outputs that must match OProfile's own: its tables, its XML, annotated
//!   code and gprof's file.
//! - [`books`] and [`counter_usage`] show what became of the samples, and how the counters ran.
//! - [`breakdown`] has the tables of `opreport --by`.
//! - [`counts`] and [`event_list`] are the outputs of ocount and ophelp.
//!
//! ```
//! use oprofile_render::formats::{csv, TableOptions};
//! use oprofile_report::document::{Document, EventInfo, FunctionInfo, ImageInfo};
//!
//! // A report would get this from `Document::new`.
//! let document = Document {
//!     events: vec![EventInfo { name: "TIMER".into(), interval: 1000, samples: 8, ..Default::default() }],
//!     images: vec![ImageInfo { path: "/bin/sort".into(), ..Default::default() }],
//!     functions: vec![FunctionInfo {
//!         name: "merge".into(),
//!         samples: vec![2],
//!         with_callees: vec![6],
//!         ..Default::default()
//!     }],
//!     ..Default::default()
//! };
//! let output = (csv::FORMAT.encode)(&document, TableOptions::default())?;
//! assert_eq!(output, b"TIMER,1000,/bin/sort,merge,,,2,25.0000,6\n");
//! # anyhow::Ok(())
//! ```

pub mod books;
pub mod breakdown;
mod columns;
pub mod counter_usage;
pub mod counts;
pub mod event_list;
pub mod formats;
pub mod oprofile;
