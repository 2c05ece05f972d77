// SPDX-License-Identifier: MIT OR Apache-2.0

//! Showing other processes what is being counted, without writing it to the profile first.
//!
//! A watcher connects to the session's socket. For each byte that it sends, it gets one line of
//! JSON, with the counts since the line before. Both ends are of one build of the tools.

mod protocol;
mod server;
mod waiting;

pub use protocol::{LiveCounts, LiveFile, LiveWatcher};
pub use server::{serve, Watchers};
pub use waiting::Update;
