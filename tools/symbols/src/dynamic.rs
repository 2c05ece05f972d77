// SPDX-License-Identifier: MIT OR Apache-2.0

//! The exported symbols of a file without section headers, found as the loader finds them.

use crate::memory::Memory;
use object::{
    elf::{
        Versym, DT_GNU_HASH, DT_HASH, DT_NULL, DT_STRSZ, DT_STRTAB, DT_SYMTAB, DT_VERSYM,
        PT_DYNAMIC,
    },
    pod::{slice_from_bytes, Pod},
    read::elf::{Dyn, ElfFile, FileHeader, GnuHashTable, ProgramHeader},
    Architecture, Endian, Object, ReadRef,
};

const LONGEST_TABLE: u64 = 64 << 20;

pub(crate) struct DynamicSymbols<'a, Header: FileHeader> {
    pub symbols: &'a [Header::Sym],
    pub strings: &'a [u8],
    pub versions: &'a [Versym<Header::Endian>],
}

impl<'a, Header: FileHeader> DynamicSymbols<'a, Header> {
    pub fn read<Data: ReadRef<'a>>(
        elf: &ElfFile<'a, Header, Data>,
        memory: &Memory<'a, '_, Data>,
    ) -> Option<Self> {
        let endian = elf.endian();
        let mut segments = elf.elf_program_headers().iter();
        let segment = segments.find(|segment| segment.p_type(endian) == PT_DYNAMIC)?;
        let count = segment.p_filesz(endian).into() as usize / size_of::<Header::Dyn>();
        let entries: &[Header::Dyn] = array(memory, segment.p_vaddr(endian).into(), count)?;
        let value = |tag| -> Option<u64> {
            let mut entries = entries
                .iter()
                .take_while(|it| it.tag32(endian) != Some(DT_NULL));
            Some(
                entries
                    .find(|it| it.tag32(endian) == Some(tag))?
                    .d_val(endian)
                    .into(),
            )
        };

        // Only the hash tables say how many symbols there are.
        let by_gnu_hash = || {
            let table = memory.rest(value(DT_GNU_HASH)?, LONGEST_TABLE)?;
            GnuHashTable::<Header>::parse(endian, table)
                .ok()?
                .symbol_table_length(endian)
        };
        let by_hash = || {
            // The count is the second word, and s390x has words of eight bytes here.
            let offset = if elf.architecture() == Architecture::S390x && elf.is_64() {
                12
            } else {
                4
            };
            let table = memory.rest(value(DT_HASH)?, 16)?;
            Some(endian.read_u32_bytes(*table.get(offset..)?.first_chunk()?))
        };
        let count = by_gnu_hash().or_else(by_hash)? as usize;
        let versions = value(DT_VERSYM).and_then(|address| array(memory, address, count));
        Some(Self {
            symbols: array(memory, value(DT_SYMTAB)?, count)?,
            strings: memory.rest(value(DT_STRTAB)?, value(DT_STRSZ)?.min(LONGEST_TABLE))?,
            versions: versions.unwrap_or_default(),
        })
    }
}

fn array<'a, T: Pod, Data: ReadRef<'a>>(
    memory: &Memory<'a, '_, Data>,
    address: u64,
    count: usize,
) -> Option<&'a [T]> {
    let length = count.checked_mul(size_of::<T>())? as u64;
    let bytes = memory.rest(address, length.min(LONGEST_TABLE))?;
    Some(slice_from_bytes(bytes, count).ok()?.0)
}
