// SPDX-License-Identifier: GPL-2.0

//! Finding the build id in the first page of an ELF file.
//!
//! This file needs no kernel, and is tested on the host.

/// The first page of a file, which may hold anything.
pub(crate) trait FileHead {
    /// `N` bytes from `offset` on, if they lie in the page.
    fn read<const N: usize>(&self, offset: usize) -> Option<[u8; N]>;
}

/// The magic number and the class of a 64-bit file, and its byte order if that is ours.
const IDENTIFICATION: [u8; 6] = [
    0x7f,
    b'E',
    b'L',
    b'F',
    2,
    1 + cfg!(target_endian = "big") as u8,
];
const PROGRAM_HEADERS_AT: usize = 32;
const PROGRAM_HEADER_COUNT_AT: usize = 56;
const PROGRAM_HEADER_SIZE: usize = 56;
const SEGMENT_OFFSET_AT: usize = 8;
const SEGMENT_SIZE_AT: usize = 32;
const PT_NOTE: u32 = 4;
const NT_GNU_BUILD_ID: u32 = 3;
const NOTE_HEADER_SIZE: usize = 12;

/// The last eight bytes of the build id, as a big-endian number. They tell builds apart.
pub(crate) fn ending(head: &impl FileHead) -> Option<u64> {
    if head.read(0)? != IDENTIFICATION {
        return None;
    }
    let first = offset_at(head, PROGRAM_HEADERS_AT)?;
    let count = u16::from_ne_bytes(head.read(PROGRAM_HEADER_COUNT_AT)?);
    for header in (0..usize::from(count)).map(|index| first + index * PROGRAM_HEADER_SIZE) {
        if u32::from_ne_bytes(head.read(header)?) == PT_NOTE {
            let start = offset_at(head, header + SEGMENT_OFFSET_AT)?;
            let end = start + offset_at(head, header + SEGMENT_SIZE_AT)?;
            if let Some(ending) = ending_in_notes(head, start, end) {
                return Some(ending);
            }
        }
    }
    None
}

/// A 64-bit field, if it is so small that sums of it cannot overflow.
fn offset_at(head: &impl FileHead, at: usize) -> Option<usize> {
    Some(u32::try_from(u64::from_ne_bytes(head.read(at)?)).ok()? as usize)
}

fn ending_in_notes(head: &impl FileHead, mut note: usize, end: usize) -> Option<u64> {
    while note + NOTE_HEADER_SIZE <= end {
        let word = |at| head.read(at).map(u32::from_ne_bytes);
        let (name_size, size) = (word(note)? as usize, word(note + 4)? as usize);
        let name = note + NOTE_HEADER_SIZE;
        let contents = name + name_size.next_multiple_of(4);
        if word(note + 8)? == NT_GNU_BUILD_ID && name_size == 4 && head.read(name)? == *b"GNU\0" {
            let ending = head.read(contents + size.checked_sub(8).filter(|_| size <= 64)?)?;
            return Some(u64::from_be_bytes(ending)).filter(|ending| *ending != 0);
        }
        note = contents + size.next_multiple_of(4);
    }
    None
}
