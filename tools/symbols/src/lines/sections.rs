// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reading the sections of DWARF.

use crate::{Elf, Error};
use gimli::{EndianRcSlice, RunTimeEndian, SectionId};
use object::{
    Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationKind, RelocationTarget,
    SectionKind,
};
use std::{io, path::Path, rc::Rc};

/// Where a module's other code sections are moved to, because they all begin at 0, as `.text` does.
const OTHER_CODE: u64 = 1 << 30;
const LONGEST_UNPACKED: u64 = 4 << 30;

pub(super) type Section = EndianRcSlice<RunTimeEndian>;

/// Reads one DWARF section. The file is opened anew each time, so that its cache does not hold a
/// second copy of every section.
pub(super) fn read_section(path: &Path, id: SectionId, is_split: bool) -> Result<Section, Error> {
    let data = crate::open(path)?;
    let elf = Elf::parse(&data)?;
    // A package's index is checked against all of its sections.
    let is_about_variables = !is_split
        && matches!(
            id,
            SectionId::DebugLoc | SectionId::DebugLocLists | SectionId::DebugTypes
        );
    let mut bytes = Vec::new();
    let name = if is_split {
        id.dwo_name()
    } else {
        Some(id.name())
    };
    let section = name
        .filter(|_| !is_about_variables)
        .and_then(|name| elf.section_by_name(name));
    if let Some(section) = section {
        let data = section.compressed_data()?;
        if data.uncompressed_size > LONGEST_UNPACKED.max(data.data.len() as u64) {
            return Err(Error::Packed(io::Error::other(
                "a section unpacks to more than 4 GiB",
            )));
        }
        bytes = data.decompress()?.into_owned();
        if elf.kind() == ObjectKind::Relocatable {
            for (offset, relocation) in section.relocations() {
                // A relocation that cannot be applied costs a source line at worst.
                relocate(&elf, &mut bytes, offset, &relocation);
            }
        }
    }
    let endian = if elf.is_little_endian() {
        RunTimeEndian::Little
    } else {
        RunTimeEndian::Big
    };
    Ok(EndianRcSlice::new(Rc::from(bytes), endian))
}

fn relocate(elf: &Elf<'_>, bytes: &mut [u8], offset: u64, relocation: &Relocation) -> Option<()> {
    let (RelocationKind::Absolute, RelocationTarget::Symbol(index), 32 | 64) =
        (relocation.kind(), relocation.target(), relocation.size())
    else {
        return None;
    };
    let symbol = elf.symbol_by_index(index).ok()?;
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    let is_other_code = section.kind() == SectionKind::Text && section.name() != Ok(".text");
    let mut value = symbol
        .address()
        .wrapping_add(if is_other_code { OTHER_CODE } else { 0 })
        .wrapping_add_signed(relocation.addend());

    let width = usize::from(relocation.size() / 8);
    let field = bytes
        .get_mut(usize::try_from(offset).ok()?..)?
        .get_mut(..width)?;
    if elf.is_little_endian() {
        field.reverse();
    }
    if relocation.has_implicit_addend() {
        let addend = field
            .iter()
            .fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        value = value.wrapping_add(addend);
    }
    field.copy_from_slice(&value.to_be_bytes()[8 - width..]);
    if elf.is_little_endian() {
        field.reverse();
    }
    Some(())
}
