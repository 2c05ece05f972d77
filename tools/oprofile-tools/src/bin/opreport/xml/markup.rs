// SPDX-License-Identifier: MIT OR Apache-2.0

//! Tags, spaced as OProfile spaces them, since scripts read its XML line by line.

use std::fmt::{self, Display};

/// A start tag in the making.
pub struct Tag(String);

impl Tag {
    pub fn new(name: &str) -> Self {
        Self(format!("<{name} "))
    }

    /// `value` must be printable already.
    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.0 += &format!(" {name}=\"");
        for character in value.to_string().chars() {
            match character {
                '&' => self.0 += "&amp;",
                '<' => self.0 += "&lt;",
                '>' => self.0 += "&gt;",
                '"' => self.0 += "&quot;",
                // Printable, but no characters of XML.
                '\u{fffe}' | '\u{ffff}' => self.0.extend(character.escape_unicode()),
                _ => self.0.push(character),
            }
        }
        self.0.push('"');
        self
    }

    pub fn with_some(self, name: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    /// Adds white space.
    pub fn gap(mut self, space: &str) -> Self {
        self.0 += space;
        self
    }

    /// Makes it the tag of an element without content.
    pub fn empty(mut self) -> Self {
        self.0.push('/');
        self
    }
}

impl Display for Tag {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}>", self.0)
    }
}
