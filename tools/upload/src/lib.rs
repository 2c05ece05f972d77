// SPDX-License-Identifier: MIT OR Apache-2.0

//! Sends closed profiles to a Grafana Pyroscope server.
//!
//! The work is split between two processes, so that the one that reads images never uses the
//! network, and the one that does can read no image. In the daemon, an [`Uploader`] takes each
//! closed period, has it converted to pprof, and puts it into a spool directory. The program
//! `opsend` runs as an ordinary user, and calls [`send_spool`] with a [`Client`] for the [`Server`].
//!
//! ```
//! use oprofile_upload::{Labels, Server};
//!
//! let server: Server = "http://pyroscope.example:4040/ingest".parse()?;
//! assert_eq!(server.to_string(), "http://pyroscope.example:4040");
//! let labels: Labels = "env=live".parse()?;
//! assert_eq!(labels.series("db1"), "hwsampler{env=live,host=db1}");
//! # anyhow::Ok(())
//! ```

mod client;
mod destination;
mod sender;
mod spool;
mod spooler;
mod uploader;

pub use client::Client;
pub use destination::{parse_headers, read_headers, Labels, Server, UploadSettings};
pub use sender::send_spool;
pub use uploader::Uploader;
