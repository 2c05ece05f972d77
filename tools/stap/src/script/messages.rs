// SPDX-License-Identifier: MIT OR Apache-2.0

//! Making stap's messages speak of the user's script, and not of our copy.

use super::{edits::Edits, lexer::position};

const SOURCE: &str = "        source: ";

/// Rewrites stap's messages about the edited copy, a line at a time.
pub struct MessageTranslator<'a> {
    /// What stap would have called the user's script.
    name: &'a str,
    /// The script as the user has written it.
    script: &'a [u8],
    /// What stap calls the edited copy.
    copy_name: &'a str,
    /// The copy as stap has read it.
    copy: Vec<u8>,
    edits: &'a Edits,
    /// The line and the column that the current message is about.
    last: Option<(usize, usize)>,
    /// Whether the previous line was an excerpt of the script.
    has_shown_source: bool,
}

/// A line of a script with a mark under one column, as stap shows it.
pub fn excerpt(script: &[u8], (line, column): (usize, usize)) -> String {
    let text = script
        .split(|&byte| byte == b'\n')
        .nth(line - 1)
        .unwrap_or_default();
    let blank = |&byte: &u8| if byte == b'\t' { '\t' } else { ' ' };
    let indent: String = text.iter().take(column - 1).map(blank).collect();
    let text = String::from_utf8_lossy(text.trim_ascii_end());
    format!("{SOURCE}{text}\n{:1$}{indent}^\n", "", SOURCE.len())
}

impl<'a> MessageTranslator<'a> {
    /// For a `script` called `name`, which stap has read with `edits` under `copy_name`.
    pub fn new(name: &'a str, script: &'a [u8], copy_name: &'a str, edits: &'a Edits) -> Self {
        Self {
            name,
            script,
            copy_name,
            copy: edits.apply(script),
            edits,
            last: None,
            has_shown_source: false,
        }
    }

    /// Translates one line, including its line break. The result may have no line, or two.
    pub fn translate(&mut self, message: &str) -> String {
        if std::mem::take(&mut self.has_shown_source) && message.trim() == "^" {
            return String::new();
        }
        if let Some(position) = self.last.take().filter(|_| message.starts_with(SOURCE)) {
            self.has_shown_source = true;
            return excerpt(self.script, position);
        }
        let mut pieces = message.split(self.copy_name);
        let mut translated = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            translated += self.name;
            match self.original_position(piece) {
                Some(((line, column), rest)) => {
                    self.last = Some((line, column));
                    translated += &format!(":{line}:{column}{rest}");
                }
                None => translated += piece,
            }
        }
        translated
    }

    /// Reads `:LINE:COLUMN`, and also returns what follows it.
    fn original_position<'t>(&self, text: &'t str) -> Option<((usize, usize), &'t str)> {
        let number = |text: &'t str| {
            let text = text.strip_prefix(':')?;
            let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
            Some((digits.parse::<usize>().ok()?.checked_sub(1)?, rest))
        };
        let (lines_before, rest) = number(text)?;
        let (columns_before, rest) = number(rest)?;
        let lines = self
            .copy
            .split_inclusive(|&byte| byte == b'\n')
            .take(lines_before);
        let offset = lines
            .map(<[u8]>::len)
            .sum::<usize>()
            .checked_add(columns_before)?;
        let offset = self
            .edits
            .origin(offset.min(self.copy.len()))
            .min(self.script.len());
        Some((position(self.script, offset), rest))
    }
}
