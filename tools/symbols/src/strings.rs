// SPDX-License-Identifier: MIT OR Apache-2.0

//! An ELF file's table of names.

use std::ffi::CStr;

/// Names can share their bytes, so a small file could ask for any amount of reading.
const MOST_BYTES: usize = 1 << 30;

/// Gives names until too many bytes have been read.
pub(crate) struct Strings<'a> {
    bytes: &'a [u8],
    left: usize,
}

impl<'a> Strings<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let left = MOST_BYTES;
        Self { bytes, left }
    }

    pub fn get(&mut self, offset: u32) -> Option<&'a [u8]> {
        let rest = self.bytes.get(offset as usize..)?;
        let rest = &rest[..rest.len().min(self.left)];
        let name = CStr::from_bytes_until_nul(rest).ok().map(CStr::to_bytes);
        self.left -= name.unwrap_or(rest).len();
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_that_is_read_counts_and_no_name_is_cut() {
        let mut strings = Strings {
            bytes: b"\0name\0end",
            left: 13,
        };
        let found = [1, 6, 1, 1].map(|offset| strings.get(offset));
        assert_eq!(found, [Some(&b"name"[..]), None, Some(b"name"), None]);
    }
}
