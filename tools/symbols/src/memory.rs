// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reading an ELF file by addresses, which needs no section headers.

use object::{
    elf::{R_390_RELATIVE, R_AARCH64_RELATIVE, R_X86_64_RELATIVE},
    Architecture, Endian, Object, ObjectSegment, ReadRef, RelocationFlags,
};
use std::ops::Range;

/// The most bytes that are read at once. Go's table takes about a quarter of a program.
const LONGEST_READ: u64 = 192 << 20;
pub(crate) const MOST_SEGMENTS: usize = 64;
const MOST_RELOCATIONS: usize = 1 << 22;

/// A program's bytes by their addresses.
pub(crate) struct Memory<'a, 'file, R: ReadRef<'a>> {
    pub elf: &'file object::File<'a, R>,
    /// The address and the value of each pointer that the loader fills in.
    pointers: Vec<(u64, u64)>,
}

impl<'a, 'file, R: ReadRef<'a>> Memory<'a, 'file, R> {
    pub fn of(elf: &'file object::File<'a, R>) -> Self {
        let pointers = Vec::new();
        Self { elf, pointers }
    }

    /// The bytes as they would be if the program were loaded at address 0.
    pub fn relocated(elf: &'file object::File<'a, R>) -> Option<Self> {
        let r_type = match elf.architecture() {
            Architecture::S390x => R_390_RELATIVE,
            Architecture::Aarch64 => R_AARCH64_RELATIVE,
            Architecture::X86_64 => R_X86_64_RELATIVE,
            _ => return None,
        };
        let pointers = (elf.dynamic_relocations()?.take(MOST_RELOCATIONS))
            .filter(|(_, relocation)| relocation.flags() == RelocationFlags::Elf { r_type })
            .map(|(address, relocation)| (address, relocation.addend().cast_unsigned()))
            .collect();
        Some(Self { elf, pointers })
    }

    /// The file offset of `address`, and how many bytes its segment has from there on.
    pub fn locate(&self, address: u64) -> Option<(u64, u64)> {
        let length = self.data()?.len().ok()?;
        self.elf.segments().take(MOST_SEGMENTS).find_map(|segment| {
            let (offset, size) = segment.file_range();
            offset.checked_add(size).filter(|&end| end <= length)?;
            let skipped = address.checked_sub(segment.address())?;
            (skipped < size).then(|| (offset + skipped, size - skipped))
        })
    }

    fn data(&self) -> Option<R> {
        match self.elf {
            object::File::Elf32(elf) => Some(elf.data()),
            object::File::Elf64(elf) => Some(elf.data()),
            _ => None,
        }
    }

    /// The file's bytes from `address` to the end of its segment, but no more than `most`.
    pub fn rest(&self, address: u64, most: u64) -> Option<&'a [u8]> {
        let (offset, room) = self.locate(address)?;
        self.data()?.read_bytes_at(offset, room.min(most)).ok()
    }

    pub fn read(&self, addresses: Range<u64>) -> Option<Vec<u8>> {
        let (offset, room) = self.locate(addresses.start)?;
        let length = addresses.end.checked_sub(addresses.start)?;
        if length > room.min(LONGEST_READ) {
            return None;
        }
        let mut bytes = self.data()?.read_bytes_at(offset, length).ok()?.to_vec();
        for &(address, value) in &self.pointers {
            let offset = usize::try_from(address.wrapping_sub(addresses.start)).ok();
            if let Some(field) = offset.and_then(|at| bytes.get_mut(at..)?.first_chunk_mut()) {
                *field = self.elf.endianness().write_u64_bytes(value);
            }
        }
        Some(bytes)
    }
}
