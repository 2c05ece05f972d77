// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which function the loader puts into each slot of the global offset table.

use crate::{aliases, extents::ElfSymbol, strings::Strings};
use object::{
    elf::{
        R_390_GLOB_DAT, R_390_IRELATIVE, R_390_JMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE,
        R_AARCH64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE, R_X86_64_JUMP_SLOT, SHF_ALLOC,
        SHT_RELA,
    },
    read::elf::{ElfFile64, Rela, SectionHeader, Sym},
    Architecture, Endianness, Object, ObjectSection, ReadRef, SymbolIndex,
};
use std::collections::{HashMap, HashSet};

const MOST_TABLES: usize = 4;
const LONGEST_TABLE: u64 = 128 << 20;

/// The name of the target of each of the `wanted` slots, if the file or its `symbols` give one.
pub(super) fn targets<'a: 'b, 'b, R: ReadRef<'a>>(
    elf: &ElfFile64<'a, Endianness, R>,
    wanted: &HashSet<u64>,
    symbols: impl Iterator<Item = &'b ElfSymbol<'a>>,
) -> HashMap<u64, &'a [u8]> {
    let (by_symbol, by_resolver) = match elf.architecture() {
        Architecture::S390x => ([R_390_JMP_SLOT, R_390_GLOB_DAT], R_390_IRELATIVE),
        Architecture::Aarch64 => (
            [R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT],
            R_AARCH64_IRELATIVE,
        ),
        _ => ([R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT], R_X86_64_IRELATIVE),
    };
    let mut resolvers = Vec::from_iter(symbols.filter(|symbol| symbol.is_resolver));
    // The best name comes last, and replaces the others.
    resolvers.sort_by_key(|symbol| std::cmp::Reverse(aliases::rank(symbol)));
    let resolvers: HashMap<_, _> = resolvers.iter().map(|it| (it.address, it.name)).collect();

    let (endian, imports) = (elf.endian(), elf.elf_dynamic_symbol_table());
    let strings = elf.section_by_index(imports.string_section());
    let mut strings = Strings::new(strings.and_then(|strings| strings.data()).unwrap_or(&[]));

    let tables = elf.elf_section_table().iter().filter(|table| {
        let is_loaded = table.sh_flags(endian) & u64::from(SHF_ALLOC) != 0;
        is_loaded && table.sh_type(endian) == SHT_RELA && table.sh_size(endian) <= LONGEST_TABLE
    });
    let tables = tables
        .take(MOST_TABLES)
        .filter_map(|table| table.rela(endian, elf.data()).ok()?);
    let mut targets = HashMap::new();
    for relocation in tables.flat_map(|(relocations, _)| relocations) {
        let (slot, kind) = (
            relocation.r_offset(endian),
            relocation.r_type(endian, false),
        );
        let name = if kind == by_resolver && wanted.contains(&slot) {
            resolvers
                .get(&relocation.r_addend(endian).cast_unsigned())
                .copied()
        } else if by_symbol.contains(&kind)
            && wanted.contains(&slot)
            && !targets.contains_key(&slot)
        {
            let symbol = imports.symbol(SymbolIndex(relocation.r_sym(endian, false) as usize));
            symbol
                .ok()
                .and_then(|symbol| strings.get(symbol.st_name(endian)))
        } else {
            None
        };
        targets.extend(
            name.filter(|name| !name.is_empty())
                .map(|name| (slot, name)),
        );
    }
    targets
}
