// SPDX-License-Identifier: MIT OR Apache-2.0

//! The symbols of an ELF file that lie in code.

use crate::{
    code_sections::CodeSection, dynamic::DynamicSymbols, extents::ElfSymbol, memory::Memory,
    strings::Strings, table::is_assembler_mark,
};
use object::{
    elf::{Versym, STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE, VERSYM_HIDDEN},
    read::elf::{ElfFile, FileHeader, Sym},
    Object, ObjectKind, ObjectSection, ReadRef, SectionIndex,
};
use std::collections::HashMap;

/// Adds the symbols of `file`, which is the image or describes it, to those of each section.
///
/// Returns whether any of them is local.
pub(crate) fn collect<'a, Data: ReadRef<'a>>(
    file: &object::File<'a, Data>,
    sections: &[CodeSection],
    found: &mut [Vec<ElfSymbol<'a>>],
) -> bool {
    let mut has_locals = false;
    let mut add = |number: usize, entry: ElfSymbol<'a>| {
        if sections[number].addresses().contains(&entry.address) {
            has_locals |= entry.is_local;
            found[number].push(entry);
        }
    };
    let memory = Memory::of(file);
    match file {
        object::File::Elf32(elf) => each_symbol(elf, &memory, sections, &mut add),
        object::File::Elf64(elf) => each_symbol(elf, &memory, sections, &mut add),
        _ => None,
    };
    has_locals
}

/// Hands `add` each symbol with the number of its section.
fn each_symbol<'a, Header: FileHeader, Data: ReadRef<'a>>(
    elf: &ElfFile<'a, Header, Data>,
    memory: &Memory<'a, '_, Data>,
    sections: &[CodeSection],
    add: &mut dyn FnMut(usize, ElfSymbol<'a>),
) -> Option<()> {
    let endian = elf.endian();
    if elf.elf_section_table().is_empty() {
        let DynamicSymbols {
            symbols,
            strings,
            versions,
        } = DynamicSymbols::read(elf, memory)?;
        let mut strings = Strings::new(strings);
        for (index, symbol) in symbols.iter().enumerate() {
            let entry = code_symbol::<Header>(symbol, endian, &mut strings, versions.get(index));
            // Without sections, a label cannot be told from one of data.
            let entry = entry.filter(|entry| entry.is_function && !symbol.is_undefined(endian));
            let Some(entry) = entry else { continue };
            if let Some(number) = sections
                .iter()
                .position(|code| code.addresses().contains(&entry.address))
            {
                add(number, entry);
            }
        }
        return Some(());
    }

    // A debug file may number its sections differently.
    let code: HashMap<SectionIndex, usize> = elf
        .sections()
        .filter_map(|own| {
            let name = own.name_bytes().ok()?;
            let number = sections.iter().position(|code| code.holds(name, &own))?;
            Some((own.index(), number))
        })
        .collect();
    let is_linked = elf.kind() != ObjectKind::Relocatable;
    let versions = elf.elf_section_table().gnu_versym(endian, elf.data());
    let versions = versions.ok().flatten().map_or(&[][..], |(list, _)| list);
    for (table, versions) in [
        (elf.elf_symbol_table(), &[][..]),
        (elf.elf_dynamic_symbol_table(), versions),
    ] {
        // Read all names at once, where the table's own look-up would make one read for each.
        let strings = elf.section_by_index(table.string_section());
        let mut strings = Strings::new(strings.and_then(|strings| strings.data()).unwrap_or(&[]));
        let entries = table.enumerate().filter_map(|(index, symbol)| {
            let number = *code.get(&table.symbol_section(endian, symbol, index).ok()??)?;
            let mut entry =
                code_symbol::<Header>(symbol, endian, &mut strings, versions.get(index.0))?;
            let base = if is_linked {
                0
            } else {
                sections[number].address
            };
            entry.address = base.checked_add(entry.address)?;
            Some((number, entry))
        });
        entries.for_each(|(number, entry)| add(number, entry));
    }
    Some(())
}

/// Converts `symbol`, if it is a function or a label and has a name.
fn code_symbol<'a, Header: FileHeader>(
    symbol: &Header::Sym,
    endian: Header::Endian,
    strings: &mut Strings<'a>,
    version: Option<&Versym<Header::Endian>>,
) -> Option<ElfSymbol<'a>> {
    let name = strings.get(symbol.st_name(endian))?;
    let is_function = matches!(symbol.st_type(), STT_FUNC | STT_GNU_IFUNC);
    let is_label = symbol.st_type() == STT_NOTYPE && !is_assembler_mark(name);
    // The dynamic table has a flag for an old version, and the other table a single `@`.
    let version = version.map_or(0, |it| it.0.get(endian));
    ((is_function || is_label) && !name.is_empty()).then(|| ElfSymbol {
        name,
        address: symbol.st_value(endian).into(),
        size: symbol.st_size(endian).into(),
        is_function,
        is_resolver: symbol.st_type() == STT_GNU_IFUNC,
        is_local: symbol.is_local(),
        is_weak: symbol.is_weak(),
        is_old_version: version & VERSYM_HIDDEN != 0
            || name.iter().filter(|&&byte| byte == b'@').count() == 1,
    })
}
