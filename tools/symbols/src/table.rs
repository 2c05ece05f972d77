// SPDX-License-Identifier: MIT OR Apache-2.0

//! An ELF file's functions, by the keys of its sample file.

use crate::{Elf, Error};
use object::{
    elf::{STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE},
    read::elf::{ElfFile, FileHeader, Sym},
    Object, ObjectKind, ObjectSection, ReadRef, SectionIndex, SectionKind, StringTable,
};
use std::{collections::HashMap, ops::Range};

/// What the keys of a sample file are offsets into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    /// The file.
    File,
    /// The `.text` section of the kernel or a module.
    Text,
    /// The address space, in which an object file describes generated code.
    Address,
}

/// A function.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// The keys that it covers.
    pub keys: Range<u64>,
    /// The address of the first.
    pub address: u64,
    /// Its length with the padding up to the next function.
    pub padded_size: u64,
    /// Its name in the file.
    pub raw_name: Vec<u8>,
}

/// A section of code.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    name: Vec<u8>,
    pub keys: Range<u64>,
    pub address: u64,
    pub file_offset: u64,
}

/// The functions of one image.
#[derive(Debug, Default)]
pub struct SymbolTable {
    symbols: Vec<Symbol>,
    sections: Vec<Section>,
}

impl SymbolTable {
    /// `symbols` are in order, and do not overlap.
    pub(crate) fn of(symbols: impl Iterator<Item = Symbol>) -> Self {
        Self {
            symbols: symbols.collect(),
            sections: Vec::new(),
        }
    }

    pub(crate) fn read(
        image: &Elf<'_>,
        debug: Option<&Elf<'_>>,
        keys: Keys,
    ) -> Result<Self, Error> {
        let sections = code_sections(image, keys)?;
        let mut found = Vec::new();
        for file in debug.into_iter().chain([image]) {
            match file {
                Elf::Elf32(elf) => collect(elf, &sections, &mut found),
                Elf::Elf64(elf) => collect(elf, &sections, &mut found),
                _ => {}
            }
        }

        found.sort_by_key(|(rank, symbol)| (symbol.keys.start, *rank));
        let mut symbols: Vec<Symbol> = Vec::new();
        let mut sized_end = 0;
        for (rank, symbol) in found {
            let start = symbol.keys.start;
            let is_alias = symbols.last().is_some_and(|last| last.keys.start == start);
            if is_alias || rank.is_label && start < sized_end {
                continue;
            }
            if let Some(last) = symbols.last_mut() {
                last.padded_size = last.padded_size.min(start - last.keys.start);
                last.keys.end = last.keys.end.min(start);
            }
            if !rank.is_label {
                sized_end = symbol.keys.end;
            }
            symbols.push(symbol);
        }
        Ok(Self { symbols, sections })
    }

    /// The functions, in the order of their keys.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The index of the function at `key`. One without a size reaches to the next.
    pub fn position(&self, key: u64) -> Option<usize> {
        let after = self
            .symbols
            .partition_point(|symbol| symbol.keys.start <= key);
        after
            .checked_sub(1)
            .filter(|&index| self.symbols[index].keys.contains(&key))
    }

    /// The function at `key`.
    pub fn find(&self, key: u64) -> Option<&Symbol> {
        self.position(key).map(|index| &self.symbols[index])
    }

    /// The address that the file gives to `key`, if that lies in code.
    pub fn address(&self, key: u64) -> Option<u64> {
        let section = self.section(key)?;
        section.address.checked_add(key - section.keys.start)
    }

    pub(crate) fn section(&self, key: u64) -> Option<&Section> {
        let mut sections = self.sections.iter();
        sections.find(|section| section.keys.contains(&key))
    }
}

/// Of aliases, the least is the one that a programmer would know.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_label: bool,
    is_local: bool,
    is_reserved: bool,
    is_weak: bool,
}

/// Adds the functions of `elf`, which is the image or its debug file, to `found`.
fn collect<'a, Header: FileHeader, Data: ReadRef<'a>>(
    elf: &ElfFile<'a, Header, Data>,
    sections: &[Section],
    found: &mut Vec<(Rank, Symbol)>,
) {
    // A debug file may number its sections differently.
    let code: HashMap<SectionIndex, &Section> = elf
        .sections()
        .filter_map(|own| {
            let name = own.name_bytes().ok()?;
            let is_same = |code: &&Section| code.name == name && code.address == own.address();
            Some((own.index(), sections.iter().find(is_same)?))
        })
        .collect();

    let (endian, is_linked) = (elf.endian(), elf.kind() != ObjectKind::Relocatable);
    for table in [elf.elf_symbol_table(), elf.elf_dynamic_symbol_table()] {
        // One read for all names, where the table's own look-up would make one for each.
        let strings = elf.section_by_index(table.string_section());
        let strings = strings.and_then(|strings| strings.data()).unwrap_or(&[]);
        let strings = StringTable::new(strings, 0, strings.len() as u64);

        found.extend(table.enumerate().filter_map(|(index, symbol)| {
            let section = code.get(&table.symbol_section(endian, symbol, index).ok()??)?;
            let name = symbol.name(endian, strings).ok()?;
            // Arm and RISC-V mark stretches of code with names like `$x`.
            let is_marker = name.is_empty() || name.starts_with(b"$") || name.starts_with(b".L");
            let is_code = matches!(symbol.st_type(), STT_FUNC | STT_GNU_IFUNC | STT_NOTYPE);
            let base = if is_linked { 0 } else { section.address };
            let address = base.checked_add(symbol.st_value(endian).into())?;
            let offset = address.checked_sub(section.address)?;
            let start = section.keys.start.checked_add(offset)?;
            if is_marker || !is_code || !section.keys.contains(&start) {
                return None;
            }

            let (size, room): (u64, _) = (symbol.st_size(endian).into(), section.keys.end - start);
            let rank = Rank {
                is_label: size == 0,
                is_local: symbol.is_local(),
                is_reserved: name.starts_with(b"_"),
                is_weak: symbol.is_weak(),
            };
            let symbol = Symbol {
                keys: start..start + if rank.is_label { room } else { size.min(room) },
                address,
                padded_size: room,
                raw_name: name.into(),
            };
            Some((rank, symbol))
        }));
    }
}

fn code_sections(elf: &Elf<'_>, keys: Keys) -> Result<Vec<Section>, Error> {
    let text = match keys {
        Keys::File | Keys::Address => None,
        Keys::Text => Some(elf.section_by_name(".text").ok_or(Error::NoText)?),
    };
    let is_linked = elf.kind() != ObjectKind::Relocatable;
    let sections = elf
        .sections()
        .filter(|section| section.kind() == SectionKind::Text)
        .filter_map(|section| {
            let (file_offset, size) = section.file_range()?;
            let start = match &text {
                None if keys == Keys::Address => section.address(),
                None => file_offset,
                Some(text) if is_linked || text.index() == section.index() => {
                    section.address().checked_sub(text.address())?
                }
                // Only the loader knows where it put a module's other sections.
                Some(_) => return None,
            };
            Some(Section {
                name: section.name_bytes().ok()?.into(),
                keys: start..start.saturating_add(size),
                address: section.address(),
                file_offset,
            })
        });
    Ok(sections.collect())
}
