// SPDX-License-Identifier: MIT OR Apache-2.0

//! Go's encoding of a value that changes along a function's code, such as the line.

use gimli::{EndianSlice, LittleEndian, Reader};
use std::ops::Range;

/// A look-up reads from the function's start, so this bounds its time.
const MOST_RUNS: usize = 1 << 16;

/// Yields where each run of instructions ends, and the value that they share.
pub(super) struct Runs<'a> {
    bytes: EndianSlice<'a, LittleEndian>,
    /// The code that no run has covered yet.
    rest: Range<u64>,
    quantum: u8,
    value: Option<i32>,
}

impl<'a> Runs<'a> {
    pub fn new(bytes: &'a [u8], code: Range<u64>, quantum: u8) -> Self {
        Self {
            bytes: EndianSlice::new(bytes, LittleEndian),
            rest: code,
            quantum,
            value: None,
        }
    }

    /// The value at `address`. A negative value stands for none.
    pub fn value_at(self, address: u64) -> Option<u32> {
        let (_, value) = self.take(MOST_RUNS).find(|&(end, _)| address < end)?;
        value.try_into().ok()
    }

    /// Where the last run ends.
    pub fn end(self) -> Option<u64> {
        self.last().map(|(end, _)| end)
    }
}

impl Iterator for Runs<'_> {
    type Item = (u64, i32);

    fn next(&mut self) -> Option<Self::Item> {
        let change = self.bytes.read_uleb128_u32().ok()?;
        if change == 0 && self.value.is_some() {
            return None;
        }
        // The lowest bit is the sign.
        let change = (change >> 1).cast_signed() ^ -(change & 1).cast_signed();
        let value = self.value.unwrap_or(-1).wrapping_add(change);
        let length = u64::from(self.bytes.read_uleb128_u32().ok()?) * u64::from(self.quantum);
        if length == 0 || length > self.rest.end - self.rest.start {
            return None;
        }
        self.rest.start += length;
        self.value = Some(value);
        Some((self.rest.start, value))
    }
}
