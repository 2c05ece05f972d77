// SPDX-License-Identifier: GPL-2.0

//! What the reader gets: the stream of samples, the files that they lie in, and their statistics.
//!
//! An [`EventBuffer`] exists while the reader has the file `buffer` open. A drain appends to it
//! through a [`Writer`], in the format of the [`stream`]. The stream names each file by one of the
//! `cookies`, and the reader takes the file itself in the `handover`.
//!
//! On a large machine, each `lane` of the buffer has its own few CPUs and its own lock. A read joins
//! the lanes into one stream, in the order that their `cuts` give.

mod cookies;
mod cuts;
mod event_buffer;
mod handover;
mod jit_files;
mod lane;
mod legacy_dcookie;
mod legacy_stream;
mod module_records;
pub(crate) mod stream;
mod unread_stats;
mod writer;

pub(crate) use event_buffer::{
    EventBuffer,
    ReaderConfig, //
};
pub(crate) use legacy_dcookie::DcookieRegistration;
pub(crate) use writer::Writer;
