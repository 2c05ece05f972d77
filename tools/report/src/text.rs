// SPDX-License-Identifier: MIT OR Apache-2.0

//! Making names safe to show, since profiled programs have chosen them.

use std::{
    ffi::OsStr,
    fmt::Write,
    os::unix::ffi::OsStrExt,
    time::{Duration, UNIX_EPOCH},
};

/// Escapes whatever could break a line, drive a terminal or reorder text.
pub fn printable(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                    text.extend(character.escape_unicode())
                }
                _ if character.is_control() => text.extend(character.escape_default()),
                _ => text.push(character),
            }
        }
        for byte in chunk.invalid() {
            // Writing to a string cannot fail.
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// [`printable`], for a path or an argument.
pub fn printable_os(name: impl AsRef<OsStr>) -> String {
    printable(name.as_ref().as_bytes())
}

/// What follows the last slash.
pub fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Formats nanoseconds since 1970 as a UTC time, to the second.
pub fn timestamp(ns: u64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_nanos(ns)).to_string()
}
