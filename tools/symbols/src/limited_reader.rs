// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reading a file whose headers may claim any size.

use object::{ReadCache, ReadRef};
use std::{cell::Cell, fs::File, ops::Range};

/// A file reader that fails once it has read a given number of bytes.
pub struct LimitedReader {
    file: ReadCache<File>,
    left: Cell<u64>,
}

impl LimitedReader {
    /// Allows `bytes` to be read from `file`.
    pub fn new(file: File, bytes: u64) -> Self {
        Self {
            file: ReadCache::new(file),
            left: Cell::new(bytes),
        }
    }

    fn charge(&self, bytes: u64) -> Result<(), ()> {
        self.left.set(self.left.get().checked_sub(bytes).ok_or(())?);
        Ok(())
    }
}

impl<'a> ReadRef<'a> for &'a LimitedReader {
    fn len(self) -> Result<u64, ()> {
        (&self.file).len()
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        self.charge(size)?;
        (&self.file).read_bytes_at(offset, size)
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        // `ReadCache` reads at most 4096 bytes to find a delimiter.
        self.charge(4096)?;
        (&self.file).read_bytes_at_until(range, delimiter)
    }
}
