// SPDX-License-Identifier: MIT OR Apache-2.0

//! An image's ELF file: its functions at once, and its debug information when first asked for.

use crate::{
    debug_file::DebugLink, lines::Lines, Architecture, DebugSearch, Elf, Error, Keys, Location,
    Symbol, SymbolTable,
};
use object::{Object, ObjectKind, ReadRef};
use std::{
    cell::OnceCell,
    ffi::OsString,
    path::{Path, PathBuf},
};

/// The machine that an image is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its instruction set.
    pub architecture: Architecture,
    /// Whether an address has 64 bits, rather than 32.
    pub is_64_bit: bool,
    /// Its byte order.
    pub is_little_endian: bool,
}

/// A program, a library, vmlinux or a module.
pub struct Binary {
    path: PathBuf,
    target: Target,
    is_relocatable: bool,
    table: SymbolTable,
    link: DebugLink,
    debug_file: Option<PathBuf>,
    lines: OnceCell<Option<Lines>>,
}

impl Binary {
    /// Reads the functions of the file at `path` or, if that is stripped, of its debug file.
    pub fn open(path: &Path, keys: Keys, search: &DebugSearch) -> Result<Self, Error> {
        let data = crate::open(path)?;
        let elf = Elf::parse(&data)?;
        let link = DebugLink::read(&elf);
        // A file without DWARF may have lost its local symbols too, even if it has a table.
        let debug_file = (!elf.has_debug_symbols())
            .then(|| link.find(path, search))
            .flatten();
        let debug_data = debug_file.as_deref().map(crate::open).transpose()?;
        let debug = debug_data.as_ref().map(Elf::parse).transpose()?;
        Ok(Self {
            path: path.into(),
            target: Target {
                architecture: elf.architecture(),
                is_64_bit: elf.is_64(),
                is_little_endian: elf.is_little_endian(),
            },
            is_relocatable: elf.kind() == ObjectKind::Relocatable && keys != Keys::Address,
            table: SymbolTable::read(&elf, debug.as_ref(), keys)?,
            link,
            debug_file,
            lines: OnceCell::new(),
        })
    }

    /// Where it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The machine that it is for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Whether it is a module, whose sections have no addresses yet.
    pub fn is_relocatable(&self) -> bool {
        self.is_relocatable
    }

    /// Its functions.
    pub fn table(&self) -> &SymbolTable {
        &self.table
    }

    /// Its separate debug file, if it needs one and one of this build is found.
    pub fn debug_file(&self) -> Option<&Path> {
        self.debug_file.as_deref()
    }

    /// The name under which the debug file is found in a directory `.debug` next to the image.
    pub fn debug_file_name(&self) -> Option<OsString> {
        self.link.file_name()
    }

    /// The source line of the code at `address`.
    pub fn location(&self, address: u64) -> Option<Location> {
        let load = || {
            let path = self.debug_file().unwrap_or(&self.path);
            Lines::load(path)
                .inspect_err(|error| log::warn!("{path:?} gives no source lines: {error}"))
                .ok()
        };
        self.lines.get_or_init(load).as_ref()?.find(address)
    }

    /// The code of one of its functions, with the padding after it.
    pub fn code(&self, symbol: &Symbol) -> Option<Vec<u8>> {
        let section = self.table.section(symbol.keys.start)?;
        let offset = section
            .file_offset
            .checked_add(symbol.keys.start - section.keys.start)?;
        let data = crate::open(&self.path).ok()?;
        let code = data.read_bytes_at(offset, symbol.padded_size).ok()?;
        Some(code.into())
    }
}
