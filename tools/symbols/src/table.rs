// SPDX-License-Identifier: MIT OR Apache-2.0

//! An ELF file's functions, by the keys of its sample file.

use crate::Error;
use object::{Object, ObjectSection, ObjectSymbol, SectionIndex, SectionKind, SymbolKind};
use std::{cmp::Reverse, collections::HashMap, ops::Range, path::Path};

/// What the keys of a sample file are offsets into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    /// The file.
    File,
    /// The `.text` section of the kernel or a module.
    Text,
}

/// A function.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// The keys that it covers.
    pub keys: Range<u64>,
    name: Vec<u8>,
}

impl Symbol {
    /// Its name, with C++ and Rust names demangled. It need not be UTF-8.
    pub fn name(&self) -> Vec<u8> {
        let demangle = || {
            let name = std::str::from_utf8(&self.name).ok()?;
            if let Ok(rust) = rustc_demangle::try_demangle(name) {
                return Some(format!("{rust:#}"));
            }
            // Without this test, a function called `f` would pass for the type `float`.
            name.starts_with("_Z").then(|| {
                cpp_demangle::Symbol::new(name)
                    .ok()?
                    .demangle(&Default::default())
                    .ok()
            })?
        };
        demangle().map_or_else(|| self.name.clone(), String::into_bytes)
    }
}

/// The functions of one image.
#[derive(Debug, Default)]
pub struct SymbolTable(Vec<Symbol>);

impl SymbolTable {
    /// Reads the symbol table or, from a stripped file, the dynamic one.
    pub fn load(path: &Path, keys: Keys) -> Result<Self, Error> {
        let data = crate::open(path)?;
        let elf = object::File::parse(&data)?;
        let sections = code_sections(&elf, keys)?;

        let mut found = Vec::new();
        for symbol in elf.symbols().chain(elf.dynamic_symbols()) {
            let Some((address, section)) = symbol
                .section_index()
                .and_then(|index| sections.get(&index))
            else {
                continue;
            };
            let name = symbol.name_bytes().unwrap_or_default();
            // Arm and RISC-V mark stretches of code with names like `$x`.
            let is_marker = name.is_empty() || name.starts_with(b"$") || name.starts_with(b".L");
            let is_code = matches!(
                symbol.kind(),
                SymbolKind::Text | SymbolKind::Label | SymbolKind::Unknown
            );
            let start = symbol
                .address()
                .checked_sub(*address)
                .and_then(|offset| section.start.checked_add(offset));
            let Some(start) =
                start.filter(|start| is_code && !is_marker && section.contains(start))
            else {
                continue;
            };
            let sized = symbol.size() != 0;
            let end = if sized {
                start.saturating_add(symbol.size())
            } else {
                section.end
            };
            let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
            found.push((
                (start, Reverse(sized), underscores, symbol.is_local(), name),
                end,
            ));
        }

        // Of aliases, the first is the one that a programmer would know.
        found.sort_unstable();
        let mut symbols: Vec<Symbol> = Vec::new();
        let mut sized_end = 0;
        for ((start, Reverse(sized), _, _, name), end) in found {
            let is_alias = symbols.last().is_some_and(|last| last.keys.start == start);
            let is_inner_label = !sized && start < sized_end;
            if !is_alias && !is_inner_label {
                sized_end = if sized { end } else { sized_end };
                symbols.push(Symbol {
                    keys: start..end,
                    name: name.into(),
                });
            }
        }
        Ok(Self(symbols))
    }

    /// The function at `key`. One without a size reaches to the next.
    pub fn find(&self, key: u64) -> Option<&Symbol> {
        let after = self.0.partition_point(|symbol| symbol.keys.start <= key);
        self.0[..after]
            .last()
            .filter(|symbol| symbol.keys.contains(&key))
    }
}

/// For each section of code, its address and the keys that it covers.
fn code_sections<'a>(
    elf: &impl Object<'a>,
    keys: Keys,
) -> Result<HashMap<SectionIndex, (u64, Range<u64>)>, Error> {
    let mut sections = HashMap::new();
    for section in elf
        .sections()
        .filter(|section| section.kind() == SectionKind::Text)
    {
        let start = match keys {
            Keys::File => section.file_range().map(|(offset, _)| offset),
            Keys::Text => (section.name() == Ok(".text")).then_some(0),
        };
        if let Some(start) = start {
            let covered = start..start.saturating_add(section.size());
            sections.insert(section.index(), (section.address(), covered));
        }
    }
    if sections.is_empty() && keys == Keys::Text {
        return Err(Error::NoText);
    }
    Ok(sections)
}
