// SPDX-License-Identifier: MIT OR Apache-2.0

//! An ELF file's functions, by the keys of its sample file.

use crate::{
    aliases::{self, Linker},
    extents::{ElfSymbol, SectionSymbols},
    frame_entries,
    go::GoTable,
    Elf, Error,
};
use object::{
    elf::{STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE, VERSYM_HIDDEN},
    read::elf::{ElfFile, FileHeader, Sym},
    Object, ObjectKind, ObjectSection, ObjectSegment, ReadRef, SectionIndex, SectionKind,
    StringTable,
};
use oprofile_demangle::Demangling;
use std::{collections::HashMap, ops::Range};

/// The name of folded code lists no more functions than this.
const MOST_FOLDED: usize = 8;

/// What the keys of a sample file are offsets into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyBase {
    /// Keys are offsets into the file, as for a program or a library.
    File,
    /// Keys are offsets into the `.text` section, as for the kernel or a module.
    Text,
    /// Keys are addresses, as for an object file that describes generated code.
    Address,
}

/// A function.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// The keys that the function covers.
    pub keys: Range<u64>,
    /// The address of the function's first byte.
    pub address: u64,
    /// The function's length, with the padding up to the next function.
    pub padded_size: u64,
    /// The function's mangled name.
    pub raw_name: Vec<u8>,
    /// The names of the other functions that have been folded into this code.
    pub folded: Vec<Vec<u8>>,
}

impl Symbol {
    /// The name in the file of each function that has this code.
    pub fn raw_names(&self) -> impl Iterator<Item = &[u8]> {
        let names = [&self.raw_name].into_iter().chain(&self.folded);
        names.map(Vec::as_slice)
    }

    /// The name to show. Code that several functions share is `(folded: A | B)`.
    pub fn name(&self, demangling: Demangling) -> Vec<u8> {
        if self.folded.is_empty() {
            return demangling.apply(&self.raw_name);
        }
        let mut names = Vec::from_iter(self.raw_names().map(|name| demangling.apply(name)));
        names.sort();
        if names.len() > MOST_FOLDED {
            let rest = names.drain(MOST_FOLDED..).count();
            names.push(format!("{rest} more").into());
        }
        [b"(folded: ", &*names.join(&b" | "[..]), b")"].concat()
    }
}

/// A section of code.
#[derive(Clone, Debug)]
pub(crate) struct CodeSection {
    name: Vec<u8>,
    pub keys: Range<u64>,
    pub address: u64,
    pub file_offset: u64,
}

impl CodeSection {
    fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.keys.end - self.keys.start)
    }
}

/// The functions of one image.
#[derive(Debug, Default)]
pub struct SymbolTable {
    symbols: Vec<Symbol>,
    sections: Vec<CodeSection>,
    /// The keys of each loaded segment, and the address of the first.
    segments: Vec<(Range<u64>, u64)>,
}

impl SymbolTable {
    /// Makes a table of `symbols`, which must be in order and must not overlap.
    pub(crate) fn of(symbols: impl Iterator<Item = Symbol>) -> Self {
        Self {
            symbols: symbols.collect(),
            ..Self::default()
        }
    }

    pub(crate) fn read(
        image: &Elf<'_>,
        debug: Option<&Elf<'_>>,
        keys: KeyBase,
    ) -> Result<Self, Error> {
        let sections = code_sections(image, keys)?;
        let files = || debug.into_iter().chain([image]);
        let (mut entries, mut has_locals) = (vec![Vec::new(); sections.len()], false);
        for file in files() {
            has_locals |= match file {
                Elf::Elf32(elf) => collect(elf, &sections, &mut entries),
                Elf::Elf64(elf) => collect(elf, &sections, &mut entries),
                _ => false,
            };
        }
        let go = GoTable::read(image);
        let go_functions = go.as_ref().map_or_else(Vec::new, GoTable::functions);
        for (section, entries) in sections.iter().zip(&mut entries) {
            prefer_go_names(&go_functions, section, entries);
        }
        let linker = files().map(Linker::of).fold(Linker::Unknown, Linker::max);
        // A static program that no compiler had a part in may have had no local symbols to lose.
        has_locals |= files().any(|file| file.symbol_table().is_some())
            && image.dynamic_symbol_table().is_none()
            && image.section_by_name(".comment").is_none();
        let mut frames = Vec::from_iter(files().flat_map(frame_entries::function_ranges));
        frames.sort_unstable_by_key(|frame| (frame.start, frame.end));

        let mut symbols = Vec::new();
        for (section, entries) in sections.iter().zip(entries) {
            let addresses = section.addresses();
            let [first, after] = [addresses.start, addresses.end]
                .map(|address| frames.partition_point(|frame| frame.start < address));
            let mut code = SectionSymbols {
                addresses,
                entries,
                frames: &frames[first..after],
                has_locals,
            };
            let key = |address: u64| section.keys.start + (address - section.address);
            symbols.extend(code.extents().into_iter().map(|extent| {
                let Range { start, end } = extent.addresses;
                let mut names = aliases::function_names(extent.entries, linker);
                Symbol {
                    keys: key(start)..key(end),
                    address: start,
                    padded_size: extent.padded_end - start,
                    raw_name: names.remove(0),
                    folded: names,
                }
            }));
        }
        symbols.sort_by_key(|symbol| symbol.keys.start);
        // The sections of a damaged file can overlap.
        symbols.dedup_by(|next, last| next.keys.start < last.keys.end);

        let segments = image.segments().filter(|_| keys == KeyBase::File);
        let segments = segments.map(|segment| {
            let (offset, length) = segment.file_range();
            (offset..offset.saturating_add(length), segment.address())
        });
        Ok(Self {
            symbols,
            sections,
            segments: segments.collect(),
        })
    }

    /// The functions, in the order of their keys.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The index of the function at `key`.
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

    /// The address of `key` wherever the file is loaded, even if it has no section headers.
    pub fn loaded_address(&self, key: u64) -> Option<u64> {
        self.address(key).or_else(|| {
            let (keys, first) = self.segments.iter().find(|(keys, _)| keys.contains(&key))?;
            first.checked_add(key - keys.start)
        })
    }

    pub(crate) fn section(&self, key: u64) -> Option<&CodeSection> {
        let mut sections = self.sections.iter();
        sections.find(|section| section.keys.contains(&key))
    }
}

/// Adds the symbols of `elf`, which is the image or its debug file, to those of each section.
///
/// Returns whether any of them is local.
fn collect<'a, Header: FileHeader, Data: ReadRef<'a>>(
    elf: &ElfFile<'a, Header, Data>,
    sections: &[CodeSection],
    found: &mut [Vec<ElfSymbol<'a>>],
) -> bool {
    // A debug file may number its sections differently.
    let code: HashMap<SectionIndex, usize> = elf
        .sections()
        .filter_map(|own| {
            let name = own.name_bytes().ok()?;
            let is_same = |code: &CodeSection| code.name == name && code.address == own.address();
            Some((own.index(), sections.iter().position(is_same)?))
        })
        .collect();

    let (endian, is_linked) = (elf.endian(), elf.kind() != ObjectKind::Relocatable);
    let versions = elf.elf_section_table().gnu_versym(endian, elf.data());
    let versions = versions.ok().flatten().map_or(&[][..], |(list, _)| list);
    let mut has_locals = false;
    for (table, versions) in [
        (elf.elf_symbol_table(), &[][..]),
        (elf.elf_dynamic_symbol_table(), versions),
    ] {
        // Read all names at once, where the table's own look-up would make one read for each.
        let strings = elf.section_by_index(table.string_section());
        let strings = strings.and_then(|strings| strings.data()).unwrap_or(&[]);
        let strings = StringTable::new(strings, 0, strings.len() as u64);

        let entries = table.enumerate().filter_map(|(index, symbol)| {
            let number = *code.get(&table.symbol_section(endian, symbol, index).ok()??)?;
            let section = &sections[number];
            let name = symbol.name(endian, strings).ok()?;
            let is_function = matches!(symbol.st_type(), STT_FUNC | STT_GNU_IFUNC);
            let is_label = symbol.st_type() == STT_NOTYPE && !is_assembler_mark(name);
            let base = if is_linked { 0 } else { section.address };
            let address = base.checked_add(symbol.st_value(endian).into())?;
            let is_code = (is_function || is_label) && section.addresses().contains(&address);
            // The dynamic table has a flag for an old version, and the other table a single `@`.
            let version = versions.get(index.0).map_or(0, |it| it.0.get(endian));
            let entry = ElfSymbol {
                name,
                address,
                size: symbol.st_size(endian).into(),
                is_function,
                is_local: symbol.is_local(),
                is_weak: symbol.is_weak(),
                is_old_version: version & VERSYM_HIDDEN != 0
                    || name.iter().filter(|&&byte| byte == b'@').count() == 1,
            };
            (is_code && !name.is_empty()).then_some((number, entry))
        });
        for (number, entry) in entries {
            has_locals |= entry.is_local;
            found[number].push(entry);
        }
    }
    has_locals
}

/// Puts Go's own names in the place of its symbols, so that stripping a program changes no name.
fn prefer_go_names<'a>(
    functions: &[(Range<u64>, &'a [u8])],
    section: &CodeSection,
    entries: &mut Vec<ElfSymbol<'a>>,
) {
    let position = |address| functions.binary_search_by_key(&address, |(code, _)| code.start);
    entries.retain(|entry| position(entry.address).is_err());
    let Range { start, end } = section.addresses();
    let [first, after] = [start, end].map(|address| position(address).unwrap_or_else(|it| it));
    entries.extend(
        functions[first..after]
            .iter()
            .map(|(code, name)| ElfSymbol {
                name,
                address: code.start,
                size: code.end - code.start,
                is_function: true,
                ..ElfSymbol::default()
            }),
    );
}

/// Whether `name` is an assembler's local label, or a mark like `$x` that Arm and RISC-V put on
/// code.
pub(crate) fn is_assembler_mark(name: &[u8]) -> bool {
    let prefixes: [&[u8]; 3] = [b"$", b".L", b"L0\x01"];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn code_sections(elf: &Elf<'_>, keys: KeyBase) -> Result<Vec<CodeSection>, Error> {
    let text = match keys {
        KeyBase::File | KeyBase::Address => None,
        KeyBase::Text => Some(elf.section_by_name(".text").ok_or(Error::NoText)?),
    };
    let is_linked = elf.kind() != ObjectKind::Relocatable;
    let sections = elf
        .sections()
        .filter(|section| section.kind() == SectionKind::Text)
        .filter_map(|section| {
            let (file_offset, size) = section.file_range()?;
            let start = match &text {
                None if keys == KeyBase::Address => section.address(),
                None => file_offset,
                Some(text) if is_linked || text.index() == section.index() => {
                    section.address().checked_sub(text.address())?
                }
                // Only the loader knows where it put a module's other sections.
                Some(_) => return None,
            };
            Some(CodeSection {
                name: section.name_bytes().ok()?.into(),
                keys: start..start.saturating_add(size),
                address: section.address(),
                file_offset,
            })
        });
    Ok(sections.collect())
}
