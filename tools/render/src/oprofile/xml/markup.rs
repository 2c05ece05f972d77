// SPDX-License-Identifier: MIT OR Apache-2.0

//! Tags, spaced as OProfile spaces them, since scripts read its XML line by line.

use std::fmt::{self, Display};

/// A start tag that is being built.
pub struct Tag(String);

impl Tag {
    pub fn new(name: &str) -> Self {
        Self(format!("<{name} "))
    }

    /// Adds an attribute. `value` is escaped for XML, but must already be printable.
    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.0 += &format!(" {name}=\"{}\"", xml_escaped(&value.to_string()));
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

    /// Closes the tag with `/`, for an element without content.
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

/// Escapes `text` for an attribute in double quotes, or for the text of an element.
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
