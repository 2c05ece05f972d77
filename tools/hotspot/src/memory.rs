// SPDX-License-Identifier: MIT OR Apache-2.0

//! Numbers and strings in the memory of another process on this machine.

use std::{ffi::CStr, fs::File, os::unix::fs::FileExt};

const LONGEST_STRING: usize = 256;
const PAGE: u64 = 4096;

/// The memory of a JVM.
pub trait Memory {
    /// Fills `bytes` from `address` on, or returns `None`.
    fn read(&self, address: u64, bytes: &mut [u8]) -> Option<()>;
}

/// The process's `mem` file in `/proc`. Once the process has ended or run another program, it is empty.
impl Memory for File {
    fn read(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        self.read_exact_at(bytes, address).ok()
    }
}

/// An unsigned number in a structure.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub offset: usize,
    /// Its bytes: 1, 2, 4 or 8.
    pub width: usize,
}

impl Field {
    pub const fn word(offset: usize) -> Self {
        Self { offset, width: 8 }
    }

    /// The field's value in a copy of the structure.
    pub fn of(self, structure: &[u8]) -> Option<u64> {
        let bytes = structure.get(self.offset..)?;
        Some(match self.width {
            1 => (*bytes.first()?).into(),
            2 => u16::from_ne_bytes(*bytes.first_chunk()?).into(),
            4 => u32::from_ne_bytes(*bytes.first_chunk()?).into(),
            _ => u64::from_ne_bytes(*bytes.first_chunk()?),
        })
    }
}

/// The ways to read a [`Memory`].
pub(crate) trait Reading: Memory {
    /// The caller has to limit `length`.
    fn bytes(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    fn field(&self, structure: u64, Field { offset, width }: Field) -> Option<u64> {
        let mut bytes = [0; 8];
        let address = structure.checked_add(offset as u64)?;
        self.read(address, bytes.get_mut(..width)?)?;
        Field { offset: 0, width }.of(&bytes)
    }

    fn word(&self, address: u64) -> Option<u64> {
        self.field(address, Field::word(0))
    }

    /// A C string. The page after its end need not be mapped.
    fn string(&self, address: u64) -> Option<Vec<u8>> {
        let in_page = (PAGE - address % PAGE) as usize;
        let bytes = (self.bytes(address, LONGEST_STRING))
            .or_else(|| self.bytes(address, in_page.min(LONGEST_STRING)))?;
        Some(CStr::from_bytes_until_nul(&bytes).ok()?.to_bytes().into())
    }
}

impl<M: Memory> Reading for M {}
