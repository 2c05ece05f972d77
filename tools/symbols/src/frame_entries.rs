// SPDX-License-Identifier: MIT OR Apache-2.0

//! Walking the entries of `.eh_frame` and `.debug_frame`.

use crate::{memory::Memory, Elf};
use gimli::{
    BaseAddresses, DebugFrame, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry, Reader,
    RunTimeEndian, UnwindOffset, UnwindSection,
};
use object::{
    elf::PT_GNU_EH_FRAME, read::elf::ProgramHeader, Object, ObjectKind, ObjectSection, ReadRef,
};
use std::{collections::HashMap, ops::Range};

/// The largest unwinding table that is read, in bytes. Any user can make the daemon read a file,
/// so both memory and work are bounded.
pub const LONGEST_TABLE: u64 = 64 << 20;
const LONGEST_COMMON_ENTRY: usize = 256;
const LONGEST_ENTRY: usize = 64 << 10;

/// The contents of an unwinding table, with their byte order.
pub type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;

/// Converts an ELF file's byte order into gimli's type.
pub fn byte_order(is_little_endian: bool) -> RunTimeEndian {
    match is_little_endian {
        true => RunTimeEndian::Little,
        false => RunTimeEndian::Big,
    }
}

/// Where each entry lies. gimli's own iterator would stop at the first entry that it refuses.
fn entry_ranges(table: Bytes<'_>) -> impl Iterator<Item = Range<usize>> + '_ {
    let mut rest = table;
    std::iter::from_fn(move || {
        let start = table.len() - rest.len();
        let (length, _) = rest.read_initial_length().ok()?;
        rest.skip(length).ok()?;
        Some(start..table.len() - rest.len())
    })
}

/// Hands `found` each function's entry that can be read. `table` is the contents of `section`.
pub fn for_each<'a, Section: UnwindSection<Bytes<'a>>>(
    section: &Section,
    table: Bytes<'a>,
    bases: &BaseAddresses,
    mut found: impl FnMut(FrameDescriptionEntry<Bytes<'a>>),
) {
    let offsets = |longest| {
        let ranges = entry_ranges(table).filter(move |range| range.len() <= longest);
        ranges.map(|range| range.start)
    };
    let common: HashMap<_, _> = offsets(LONGEST_COMMON_ENTRY)
        .filter_map(|offset| Some((offset, section.cie_from_offset(bases, offset.into()).ok()?)))
        .collect();
    for offset in offsets(LONGEST_ENTRY) {
        let entry = section.fde_from_offset(bases, offset.into(), |_, _, offset| {
            let entry = common.get(&UnwindOffset::into(offset));
            entry.cloned().ok_or(gimli::Error::NotCieId)
        });
        entry.into_iter().for_each(&mut found);
    }
}

/// Takes arm64's letters B (the second signing key) and G (a tagged stack) out of the augmentations
/// of an `.eh_frame`. gimli refuses them, and neither changes where a caller is found.
pub fn remove_arm64_letters(table: &mut [u8], endian: RunTimeEndian) {
    /// A length, an id of 0 and a version come before the augmentation.
    const AUGMENTATION: usize = 9;
    let is_common = |range: &Range<usize>| {
        range.len() <= LONGEST_COMMON_ENTRY
            && matches!(table[range.clone()], [_, _, _, _, 0, 0, 0, 0, _, b'z', ..])
    };
    let common = Vec::from_iter(entry_ranges(Bytes::new(table, endian)).filter(is_common));
    for range in common {
        let rest = &mut table[range][AUGMENTATION..];
        while let Some(index) = (rest.iter().take_while(|&&letter| letter != 0))
            .position(|letter| b"BG".contains(letter))
        {
            // The entry keeps its length: a 0 at its end is an instruction that does nothing.
            rest[index] = 0;
            rest[index..].rotate_left(1);
        }
    }
}

/// The contents and the address of the `.eh_frame` of a 64-bit file without section headers.
pub fn eh_frame_of_segments<'a, R: ReadRef<'a>>(
    elf: &object::File<'a, R>,
) -> Option<(&'a [u8], u64)> {
    let (object::File::Elf64(file), None) = (elf, elf.sections().next()) else {
        return None;
    };
    let mut segments = file.elf_program_headers().iter();
    let index = segments.find(|segment| segment.p_type(file.endian()) == PT_GNU_EH_FRAME)?;
    let (index, memory) = (index.p_vaddr(file.endian()), Memory::of(elf));
    let endian = byte_order(elf.is_little_endian());
    let header = EhFrameHdr::new(memory.rest(index, 32)?, endian);
    let header = header.parse(&BaseAddresses::default().set_eh_frame_hdr(index), 8);
    let address = header.ok()?.eh_frame_ptr().direct().ok()?;
    // No header gives the table's length. An empty entry ends it.
    let rest = memory.rest(address, LONGEST_TABLE)?;
    let entries = entry_ranges(Bytes::new(rest, endian)).take_while(|entry| entry.len() > 4);
    Some((&rest[..entries.last()?.end], address))
}

/// The addresses of each function that `elf` describes the frames of.
pub(crate) fn function_ranges(elf: &Elf<'_>) -> Vec<Range<u64>> {
    let mut ranges = Vec::new();
    // The addresses in a module's tables are filled in only when it is loaded.
    if elf.kind() == ObjectKind::Relocatable {
        return ranges;
    }
    let contents = |name| {
        let section = elf.section_by_name(name)?;
        let data = section.compressed_data().ok()?;
        let data = (data.uncompressed_size <= LONGEST_TABLE).then_some(data)?;
        Some((data.decompress().ok()?, section.address()))
    };
    let endian = byte_order(elf.is_little_endian());
    let address_size = if elf.is_64() { 8 } else { 4 };
    let mut add = |entry: FrameDescriptionEntry<Bytes<'_>>| {
        ranges.push(entry.initial_address()..entry.initial_address().saturating_add(entry.len()));
    };
    let of_segments = || eh_frame_of_segments(elf).map(|(bytes, address)| (bytes.into(), address));
    if let Some((mut bytes, address)) = contents(".eh_frame").or_else(of_segments) {
        if elf.architecture() == object::Architecture::Aarch64 {
            remove_arm64_letters(bytes.to_mut(), endian);
        }
        let table = Bytes::new(&bytes, endian);
        let mut section = EhFrame::from(table);
        section.set_address_size(address_size);
        let bases = BaseAddresses::default().set_eh_frame(address);
        for_each(&section, table, &bases, &mut add);
    }
    if let Some((bytes, _)) = contents(".debug_frame") {
        let table = Bytes::new(&bytes, endian);
        let mut section = DebugFrame::from(table);
        section.set_address_size(address_size);
        for_each(&section, table, &BaseAddresses::default(), &mut add);
    }
    ranges.retain(|range| !range.is_empty());
    ranges
}
