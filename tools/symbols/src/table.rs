// SPDX-License-Identifier: MIT OR Apache-2.0

//! An ELF file's functions, by the keys of its sample file.

use crate::{
    aliases::{self, Linker},
    code_sections::{self, CodeSection},
    compressed, elf_symbols,
    extents::{self, ElfSymbol, SectionSymbols},
    frame_entries,
    go::GoTable,
    plt::{self, PltStubs},
    Elf, Error,
};
use object::{Object, ObjectSegment};
use oprofile_demangle::Demangling;
use std::ops::Range;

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
    /// The function's mangled name. It is empty if the file says only where the function lies.
    pub raw_name: Vec<u8>,
    /// The names of the other functions that have been folded into this code.
    pub folded: Vec<Vec<u8>>,
}

/// Demangles the name of a function, or of the function that a PLT stub leads to.
pub fn demangle(raw_name: &[u8], demangling: Demangling) -> Vec<u8> {
    match raw_name.strip_suffix(plt::SUFFIX) {
        Some(target) => [&demangling.apply(target), plt::SUFFIX].concat(),
        None => demangling.apply(raw_name),
    }
}

impl Symbol {
    /// Whether the function has a true name. One without is the same only within one build.
    pub fn is_named(&self) -> bool {
        !self.raw_name.is_empty()
    }

    /// Whether this is a PLT stub, which keeps its name when the file is stripped.
    pub fn is_stub(&self) -> bool {
        self.raw_name.ends_with(plt::SUFFIX)
    }

    /// The name to show, which is `IMAGE+0xADDRESS` if the function has no true name.
    pub fn name_in(&self, image: &[u8], demangling: Demangling) -> Vec<u8> {
        match self.is_named() {
            true => self.name(demangling),
            false => [image, format!("+{:#x}", self.address).as_bytes()].concat(),
        }
    }

    /// The name in the file of each function that has this code.
    pub fn raw_names(&self) -> impl Iterator<Item = &[u8]> {
        let names = [&self.raw_name].into_iter().chain(&self.folded);
        names.map(Vec::as_slice)
    }

    /// The true name. Code that several functions share is `(folded: A | B)`.
    pub fn name(&self, demangling: Demangling) -> Vec<u8> {
        if self.folded.is_empty() {
            return demangle(&self.raw_name, demangling);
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
        go: Option<&GoTable>,
        keys: KeyBase,
    ) -> Result<Self, Error> {
        let sections = code_sections::read(image, keys)?;
        let files = || debug.into_iter().chain([image]);
        let has_table = files().any(|file| file.symbol_table().is_some());
        let mini = (!has_table)
            .then(|| compressed::mini_debug_info(image))
            .flatten();
        let mini = mini
            .as_deref()
            .and_then(|bytes| object::File::parse(bytes).ok());

        let mut entries = vec![Vec::new(); sections.len()];
        let mut has_locals = false;
        for file in files() {
            has_locals |= elf_symbols::collect(file, &sections, &mut entries);
        }
        if let Some(mini) = &mini {
            // It keeps only some symbols, so its local ones do not show that the table is complete.
            elf_symbols::collect(mini, &sections, &mut entries);
        }
        let stubs = PltStubs::read(image);
        let stub_names = stubs.names(image, entries.iter().flatten());
        let stub_names = stub_names
            .iter()
            .map(|(code, name)| (code.clone(), &name[..]));
        prefer(&Vec::from_iter(stub_names), &sections, &mut entries);
        // Go's own names are used even beside symbols, so that stripping changes no name.
        let go_functions = go.map_or_else(Vec::new, GoTable::functions);
        prefer(&go_functions, &sections, &mut entries);

        let linker = files().map(Linker::of).fold(Linker::Unknown, Linker::max);
        // A static program that no compiler had a part in may have had no local symbols to lose.
        has_locals |= has_table
            && image.dynamic_symbol_table().is_none()
            && image.section_by_name(".comment").is_none();
        let mut frames = Vec::from_iter(files().flat_map(frame_entries::function_ranges));
        frames.extend(stubs.ranges());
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
            let mut extents = code.extents();
            extents::add_unnamed(&mut extents, &frames[first..after], section.addresses().end);
            symbols.extend(extents.into_iter().map(|extent| {
                let Range { start, end } = extent.addresses;
                let mut names = aliases::function_names(extent.entries, linker).into_iter();
                Symbol {
                    keys: key(start)..key(end),
                    address: start,
                    padded_size: extent.padded_end - start,
                    raw_name: names.next().unwrap_or_default(),
                    folded: names.collect(),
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

    /// Asks `name_of` for the name of each unnamed function, in order. PLT stubs are left out.
    pub(crate) fn name_the_rest(&mut self, mut name_of: impl FnMut(&Symbol) -> Option<Vec<u8>>) {
        for index in 0..self.symbols.len() {
            let symbol = &self.symbols[index];
            let is_stub =
                || (self.section(symbol.keys.start)).is_some_and(|it| plt::is_section(&it.name));
            if !symbol.is_named() && !is_stub() {
                self.symbols[index].raw_name = name_of(symbol).unwrap_or_default();
            }
        }
    }

    /// Adds those functions of `listed` that lie in code, and overlap no other.
    pub(crate) fn fill_gaps(&mut self, listed: &Self) {
        let in_gap = |symbol: &Symbol| {
            let next = self
                .symbols
                .partition_point(|it| it.keys.end <= symbol.keys.start);
            let is_free =
                (self.symbols.get(next)).is_none_or(|it| it.keys.start >= symbol.keys.end);
            let address = self.address(symbol.keys.start).filter(|_| is_free)?;
            Some(Symbol {
                address,
                ..symbol.clone()
            })
        };
        let new = Vec::from_iter(listed.symbols.iter().filter_map(in_gap));
        self.symbols.extend(new);
        self.symbols.sort_by_key(|symbol| symbol.keys.start);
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

/// Puts `functions`, which are sorted, in the place of the symbols at their addresses.
fn prefer<'a>(
    functions: &[(Range<u64>, &'a [u8])],
    sections: &[CodeSection],
    entries: &mut [Vec<ElfSymbol<'a>>],
) {
    let position = |address| functions.partition_point(|(code, _)| code.start < address);
    let mut taken = 0;
    for (section, entries) in sections.iter().zip(entries) {
        let own = &functions[position(section.address)..];
        let own = &own[..own.partition_point(|(code, _)| code.start < section.addresses().end)];
        // The sections of a damaged file can overlap, and each would get a copy.
        taken += own.len();
        if taken > functions.len() {
            return;
        }
        entries.retain(|entry| {
            own.binary_search_by_key(&entry.address, |(code, _)| code.start)
                .is_err()
        });
        entries.extend(own.iter().map(|(code, name)| ElfSymbol {
            name,
            address: code.start,
            size: code.end - code.start,
            is_function: true,
            ..ElfSymbol::default()
        }));
    }
}

/// Whether `name` is an assembler's local label, or a mark like `$x` that Arm and RISC-V put on
/// code.
pub(crate) fn is_assembler_mark(name: &[u8]) -> bool {
    let prefixes: [&[u8]; 3] = [b"$", b".L", b"L0\x01"];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}
