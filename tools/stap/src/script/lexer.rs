// SPDX-License-Identifier: MIT OR Apache-2.0

//! Enough of SystemTap's lexer to tell code from comments, strings and embedded C.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    /// A name, a keyword or a number.
    Word,
    /// A string literal, with its quotes.
    String,
    EmbeddedC,
    /// Any other single byte, such as an operator or a bracket.
    Sign(u8),
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a [u8],
    pub span: Range<usize>,
}

impl Token<'_> {
    pub fn is_sign(&self, signs: &[u8]) -> bool {
        matches!(self.kind, TokenKind::Sign(sign) if signs.contains(&sign))
    }
}

/// The length of `text` up to and including `end`. Without `end`, it is all of `text`, and stap
/// will complain.
fn through(text: &[u8], from: usize, end: &[u8]) -> usize {
    let found = text[from..]
        .windows(end.len())
        .position(|window| window == end);
    found.map_or(text.len(), |index| from + index + end.len())
}

fn string_length(text: &[u8]) -> usize {
    let mut index = 1;
    while index < text.len() && !matches!(text[index], b'"' | b'\n') {
        index += if text[index] == b'\\' { 2 } else { 1 };
    }
    (index + 1).min(text.len())
}

pub fn tokens(script: &[u8]) -> Vec<Token<'_>> {
    let is_wordy = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$@".contains(byte);
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(rest @ [first, ..]) = script.get(start..) {
        let (kind, length) = match rest {
            // `$#` and `@#` are the number of the script's arguments, and begin no comment.
            [b'$' | b'@', b'#', ..] => (Some(TokenKind::Word), 2),
            [b'#', ..] | [b'/', b'/', ..] => (None, through(rest, 0, b"\n")),
            [b'/', b'*', ..] => (None, through(rest, 2, b"*/")),
            [b'%', b'{', ..] => (Some(TokenKind::EmbeddedC), through(rest, 2, b"%}")),
            [b'"', ..] => (Some(TokenKind::String), string_length(rest)),
            _ if first.is_ascii_whitespace() => (None, 1),
            _ if is_wordy(first) => (
                Some(TokenKind::Word),
                rest.iter().take_while(|byte| is_wordy(byte)).count(),
            ),
            _ => (Some(TokenKind::Sign(*first)), 1),
        };
        let span = start..start + length;
        start = span.end;
        tokens.extend(kind.map(|kind| Token {
            kind,
            text: &rest[..length],
            span,
        }));
    }
    tokens
}

/// The line and the column of a byte, both from 1.
pub fn position(script: &[u8], offset: usize) -> (usize, usize) {
    let lines = script[..offset].split(|&byte| byte == b'\n');
    let column = lines.clone().next_back().unwrap_or_default().len() + 1;
    (lines.count(), column)
}
