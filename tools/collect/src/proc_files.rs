// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reading the files of a profiled process in `/proc`.

use procfs::{process::Process, FromRead};
use std::io::Read;

/// The unit of times in `/proc`.
pub const TICK_NS: u64 = 10_000_000;

/// The text of one file. The process chooses the names in it, so they need not be UTF-8.
pub fn text(process: &Process, file: &str) -> Option<String> {
    let mut bytes = Vec::new();
    process
        .open_relative(file)
        .ok()?
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

/// Parses one file, whatever bytes the names in it have.
pub fn parse<T: FromRead>(process: &Process, file: &str) -> Option<T> {
    T::from_read(text(process, file)?.as_bytes()).ok()
}
