// SPDX-License-Identifier: MIT OR Apache-2.0

//! Making a line of source or assembly safe for a terminal, without changing its encoding.

use oprofile_report::text::printable;

/// Like [`printable`], but keeps tabs, form feeds, a last carriage return and the letters of
/// encodings such as Latin-1.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_source_keeps_what_is_harmless() {
        assert_eq!(printable_line(b"\tcaf\xe9\x0c\r"), b"\tcaf\xe9\x0c\r");
        assert_eq!(printable_line(b"a\rb\x1b\x9b"), br"a\rb\u{1b}\x9b");
    }
}
