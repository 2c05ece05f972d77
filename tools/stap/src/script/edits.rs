// SPDX-License-Identifier: MIT OR Apache-2.0

//! Changes to a script that leave each of its lines where it is.

use std::ops::Range;

/// Replacements of byte ranges, in order. No edit has a line break, and no two overlap.
#[derive(Debug, Default)]
pub struct Edits(Vec<(Range<usize>, Vec<u8>)>);

impl Edits {
    pub(super) fn replace(&mut self, span: Range<usize>, text: impl Into<Vec<u8>>) {
        let index = self
            .0
            .partition_point(|(other, _)| (other.start, other.end) <= (span.start, span.end));
        self.0.insert(index, (span, text.into()));
    }

    pub(super) fn insert(&mut self, offset: usize, text: impl Into<Vec<u8>>) {
        self.replace(offset..offset, text);
    }

    /// The edited script.
    pub fn apply(&self, script: &[u8]) -> Vec<u8> {
        let (mut edited, mut done) = (Vec::new(), 0);
        for (span, text) in &self.0 {
            edited.extend(&script[done..span.start]);
            edited.extend(text);
            done = span.end;
        }
        edited.extend(&script[done..]);
        edited
    }

    /// Where a byte of the edited script has come from.
    pub fn origin(&self, edited_offset: usize) -> usize {
        let (mut done, mut left) = (0, edited_offset);
        for (span, text) in &self.0 {
            match left.checked_sub(span.start - done) {
                None => break,
                Some(beyond) if beyond < text.len() => return span.start,
                Some(beyond) => (done, left) = (span.end, beyond - text.len()),
            }
        }
        done + left
    }
}
