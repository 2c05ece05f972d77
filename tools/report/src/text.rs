// SPDX-License-Identifier: MIT OR Apache-2.0

//! Showing figures as OProfile does, and names that profiled programs have chosen.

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

/// [`printable`] for a line of a listing, which keeps its tabs, its form feeds, a last carriage
/// return and the letters of encodings such as Latin-1.
pub fn printable_line(line: &[u8]) -> Vec<u8> {
    let body = line.strip_suffix(b"\r").unwrap_or(line);
    let mut text = Vec::new();
    for chunk in body.utf8_chunks() {
        for piece in chunk.valid().split_inclusive(['\t', '\x0c']) {
            let words = piece.trim_end_matches(['\t', '\x0c']);
            text.extend(printable(words.as_bytes()).bytes());
            text.extend(piece[words.len()..].bytes());
        }
        for &byte in chunk.invalid() {
            match byte {
                0xa0.. => text.push(byte),
                _ => text.extend(printable(&[byte]).bytes()),
            }
        }
    }
    text.extend(&line[body.len()..]);
    text
}

/// What follows the last slash.
pub fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// A percentage in seven characters.
pub fn percent(value: f64) -> String {
    let mut text = if value == 0.0 {
        "0".into()
    } else if value.abs() > 0.001 {
        format!("{value:.4}")
    } else {
        let text = format!("{value:.1e}");
        let (mantissa, exponent) = text.split_once("e-").unwrap_or((&text, ""));
        format!("{mantissa}e-{exponent:0>2}")
    };
    if text.starts_with("100.") {
        text.pop();
    }
    format!("{text:>7}")
}

/// A change in per cent, with its sign.
pub fn signed_percent(value: f64) -> String {
    match value {
        0.001.. => format!("{value:+.4}"),
        _ if value > 0.0 => format!("+{}", percent(value)),
        _ => percent(value),
    }
}

/// A number with at most six significant digits, and no zeros at the end of its fraction.
pub fn rounded(value: f64) -> String {
    let rounded = format!("{value:.5e}").parse().unwrap_or(value);
    rounded.to_string()
}

/// For an attribute in double quotes, or for the text of an element.
pub fn xml_escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// The lines of a table, with each column set to the right. All rows are as long as the first.
pub fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:>width$}"));
        cells.collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(line).collect()
}

/// Nanoseconds since 1970, to the second.
pub fn timestamp(ns: u64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_nanos(ns)).to_string()
}
