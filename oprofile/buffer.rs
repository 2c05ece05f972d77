// SPDX-License-Identifier: GPL-2.0

//! What the reader gets: the stream of samples, the files that they lie in, and their statistics.
//!
//! An [`EventBuffer`] exists while the reader has the file `buffer` open. A drain appends to it
//! through a [`Writer`], in the format of the [`stream`]. The stream names each file by one of the
//! `cookies`, and the reader takes the file itself in the `handover`.

mod cookies;
mod event_buffer;
mod handover;
mod jit_files;
mod legacy_dcookie;
mod legacy_stream;
pub(crate) mod stream;
mod unread_stats;

pub(crate) use event_buffer::{
    EventBuffer,
    ReaderConfig,
    Writer, //
};
pub(crate) use legacy_dcookie::DcookieRegistration;
