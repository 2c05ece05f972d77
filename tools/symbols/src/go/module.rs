// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the runtime's `moduledata`, which says where the parts of the table lie.
//!
//! The table alone is not enough: it may have no section, and since Go 1.26 it does not say where
//! the code begins.

use super::{Fields, Format};
use crate::memory::{Memory, MOST_SEGMENTS};
use object::{elf::PF_W, Object, ObjectSection, ObjectSegment, ReadRef, SegmentFlags};
use std::ops::Range;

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
