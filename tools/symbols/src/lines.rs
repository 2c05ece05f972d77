// SPDX-License-Identifier: MIT OR Apache-2.0

//! Source lines, from DWARF.

use crate::{Elf, Error};
use gimli::{EndianRcSlice, RunTimeEndian, SectionId};
use object::{
    Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationKind, RelocationTarget,
    SectionKind,
};
use std::{path::Path, rc::Rc};

/// Where a module's other code sections are moved to, because they all begin at 0, as `.text` does.
const OTHER_CODE: u64 = 1 << 30;

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLocation {
    /// The path that the compiler recorded.
    pub file: String,
    /// The line's number from 1, or 0 for code that comes from no one line.
    pub line: u32,
}

/// One of the functions that an instruction belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlineFrame {
    /// The function's mangled name, if the debug information has one.
    pub raw_name: Option<Vec<u8>>,
    /// The instruction's line, or that of the call of the next inner function.
    pub location: Option<SourceLocation>,
}

fn owned(location: addr2line::Location<'_>) -> Option<SourceLocation> {
    Some(SourceLocation {
        file: location.file?.into(),
        line: location.line.unwrap_or(0),
    })
}

pub(crate) struct LineTable(addr2line::Context<EndianRcSlice<RunTimeEndian>>);

impl LineTable {
    pub fn load(path: &Path) -> Result<Self, Error> {
        let dwarf = gimli::Dwarf::load(|id| read_section(path, id))?;
        Ok(Self(addr2line::Context::from_dwarf(dwarf)?))
    }

    /// The source line of `address`. For inlined code, it is the line of the innermost function.
    pub fn find(&self, address: u64) -> Option<SourceLocation> {
        // addr2line adds 1 to the address.
        let address = (address < u64::MAX).then_some(address)?;
        owned(self.0.find_location(address).ok()??)
    }

    /// The inlined functions from the innermost on, and then the one that holds them.
    pub fn frames(&self, address: u64) -> Vec<InlineFrame> {
        let found = (address < u64::MAX).then(|| self.0.find_frames(address).skip_all_loads());
        let Some(Ok(mut frames)) = found else {
            return Vec::new();
        };
        let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| InlineFrame {
            raw_name: frame.function.map(|function| function.name.bytes().into()),
            location: frame.location.and_then(owned),
        });
        frames.collect()
    }
}

/// Reads one DWARF section. The file is opened anew each time, so that its cache does not hold a
/// second copy of every section.
fn read_section(path: &Path, id: SectionId) -> Result<EndianRcSlice<RunTimeEndian>, Error> {
    let data = crate::open(path)?;
    let elf = Elf::parse(&data)?;
    let is_about_variables = matches!(
        id,
        SectionId::DebugLoc | SectionId::DebugLocLists | SectionId::DebugTypes
    );
    let mut bytes = Vec::new();
    if let Some(section) = elf
        .section_by_name(id.name())
        .filter(|_| !is_about_variables)
    {
        bytes = section.uncompressed_data()?.into_owned();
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
