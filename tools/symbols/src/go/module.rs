// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the runtime's `moduledata`, which says where the parts of the table lie.
//!
//! The table alone is not enough: it may have no section, and since Go 1.26 it does not say where
//! the code begins.

use super::{Fields, Format};
use object::{
    elf::{PF_W, R_390_RELATIVE, R_AARCH64_RELATIVE, R_X86_64_RELATIVE},
    Architecture, Endian, Object, ObjectSection, ObjectSegment, ReadRef, RelocationFlags,
    SegmentFlags,
};
use std::ops::Range;

/// The most bytes that are read at once. Tables take about a quarter of a program.
const LONGEST_READ: u64 = 192 << 20;
const MOST_SEGMENTS: usize = 64;
const MOST_RELOCATIONS: usize = 1 << 22;

/// A program's bytes by their addresses.
pub(super) struct Memory<'a, 'file, R: ReadRef<'a>> {
    elf: &'file object::File<'a, R>,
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
            object::File::Elf64(elf) => Some(elf.data()),
            _ => None,
        }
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

/// The addresses that hold the `moduledata`, unless `elf` is plainly no Go program.
pub(super) fn places<'a, R: ReadRef<'a>>(elf: &object::File<'a, R>) -> Option<Vec<Range<u64>>> {
    let range = |address: u64, size| address..address.saturating_add(size);
    if elf.sections().next().is_some() {
        let mut names = [".go.module", ".noptrdata"].into_iter();
        let section = names.find_map(|name| elf.section_by_name(name))?;
        return Some(vec![range(section.address(), section.size())]);
    }
    let writable = elf.segments().take(MOST_SEGMENTS).filter(
        |segment| matches!(segment.flags(), SegmentFlags::Elf { p_flags } if p_flags & PF_W != 0),
    );
    let writable = writable.map(|segment| range(segment.address(), segment.file_range().1));
    // The first may be the segment that becomes read-only after relocation.
    Some(writable.take(2).collect())
}

/// What a `moduledata` says. The ranges of `usize` are parts of the table.
pub(super) struct GoModule {
    /// The addresses of the table.
    pub table: Range<u64>,
    pub names: Range<usize>,
    /// For each compilation unit, the offsets of its files in `files`.
    pub units: Range<usize>,
    pub files: Range<usize>,
    pub runs: Range<usize>,
    /// An index of the functions, and then their records.
    pub functions: Range<usize>,
    /// The addresses from the first function to the end of the last.
    pub code: Range<u64>,
    /// The address that the offsets of functions count from.
    pub text: u64,
    /// The two words that `gofunc` may be, depending on the format.
    data_bases: [u64; 2],
}

impl GoModule {
    pub fn find<'a, R: ReadRef<'a>>(
        memory: &Memory<'a, '_, R>,
        places: &[Range<u64>],
    ) -> Option<Self> {
        places.iter().find_map(|place| {
            let bytes = memory.read(place.start.checked_next_multiple_of(8)?..place.end)?;
            let fields = Fields(&bytes, memory.elf.endianness());
            let mut offsets = (0..bytes.len()).step_by(8);
            let module = offsets.find_map(|offset| Self::parse(fields.skip(offset)?))?;
            // Code that the file really has bounds the time that decoding takes.
            let (_, room) = memory.locate(module.code.start)?;
            (module.code.end.checked_sub(module.code.start)? <= room).then_some(module)
        })
    }

    /// Recognizes a pointer to the table's header that is followed by slices of its parts in order.
    fn parse(fields: Fields<'_>) -> Option<Self> {
        let word = |index: usize| fields.u64(8 * index);
        let header = word(0)?;
        let mut last = 0;
        let mut part = |index| {
            let start = usize::try_from(word(index)?.checked_sub(header)?).ok()?;
            let length = usize::try_from(word(index + 1)?).ok()?;
            let is_next = start > last && length > 0 && word(index + 1) == word(index + 2);
            last = start;
            is_next.then_some(start..start.checked_add(length)?)
        };
        let names = part(1).filter(|names| (64..=128).contains(&names.start))?;
        let (units, files, runs, functions) = (part(4)?, part(7)?, part(10)?, part(13)?);
        (word(16) == word(13)).then_some(Self {
            table: header..header.checked_add(functions.end as u64)?,
            names,
            // Some releases count this slice's length in entries, and others in bytes.
            units: units.start..files.start,
            files,
            runs,
            functions,
            code: word(20)?..word(21)?,
            text: word(22)?,
            data_bases: [word(38)?, word(40)?],
        })
    }

    /// The address that the offsets of the functions' data count from.
    pub fn data_base(&self, format: Format) -> u64 {
        match format {
            Format::Go116 => 0,
            Format::Go118 => self.data_bases[0],
            Format::Go120 => self.data_bases[1],
        }
    }
}
