// SPDX-License-Identifier: MIT OR Apache-2.0

//! An image's ELF file: its functions at once, and its debug information when first asked for.

use crate::{
    compressed, debug_file::DebugLink, go::GoLines, lines::LineTable, Architecture, DebugSearch,
    Debuginfod, Elf, Error, InlineFrame, KeyBase, SourceLocation, Symbol, SymbolTable,
};
use object::{Object, ObjectKind, ReadRef};
use std::{
    cell::OnceCell,
    ffi::OsString,
    path::{Path, PathBuf},
    rc::Rc,
};
use tempfile::NamedTempFile;

/// The machine that an image is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElfTarget {
    /// The instruction set.
    pub architecture: Architecture,
    /// Whether an address has 64 bits, rather than 32.
    pub is_64_bit: bool,
    /// Whether the least significant byte comes first.
    pub is_little_endian: bool,
}

/// A program, a library, vmlinux or a module.
pub struct Binary {
    path: PathBuf,
    /// The temporary file that `path` names, if the image is compressed.
    _unpacked: Option<NamedTempFile>,
    target: ElfTarget,
    is_relocatable: bool,
    table: SymbolTable,
    link: DebugLink,
    debug_file: Option<PathBuf>,
    /// The client to ask for lines, if neither the image nor a local debug file has any.
    debuginfod: Option<Rc<Debuginfod>>,
    lines: OnceCell<Option<LineTable>>,
    go_lines: OnceCell<Option<GoLines>>,
}

impl Binary {
    /// Reads the functions of the file at `path` or, if that is stripped, of its debug file.
    pub fn open(path: &Path, keys: KeyBase, search: &DebugSearch) -> Result<Self, Error> {
        let unpacked = compressed::unpack(path)?;
        let plain = unpacked
            .as_ref()
            .map_or(path, NamedTempFile::path)
            .to_owned();
        let data = crate::open(&plain)?;
        let elf = Elf::parse(&data)?;
        let link = DebugLink::read(&elf);
        // A file without DWARF may have lost its local symbols too, even if it has a table.
        let mut debug_file = (!elf.has_debug_symbols())
            .then(|| link.find(path, search))
            .flatten();
        let mut debuginfod = (debug_file.is_none() && !elf.has_debug_symbols())
            .then(|| Rc::clone(&search.debuginfod));
        // A download is long, so it waits until lines are wanted, unless names need it too.
        if let Some(debuginfod) = debuginfod.take_if(|_| elf.symbol_table().is_none()) {
            debug_file = link.download(&debuginfod);
        }
        let debug_data = debug_file.as_deref().map(crate::open).transpose()?;
        let debug = debug_data.as_ref().map(Elf::parse).transpose()?;
        Ok(Self {
            path: plain,
            _unpacked: unpacked,
            debuginfod,
            target: ElfTarget {
                architecture: elf.architecture(),
                is_64_bit: elf.is_64(),
                is_little_endian: elf.is_little_endian(),
            },
            is_relocatable: elf.kind() == ObjectKind::Relocatable && keys != KeyBase::Address,
            table: SymbolTable::read(&elf, debug.as_ref(), keys)?,
            link,
            debug_file,
            lines: OnceCell::new(),
            go_lines: OnceCell::new(),
        })
    }

    /// The path of the uncompressed contents, which is valid for as long as this value lives.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The machine that the image is for.
    pub fn target(&self) -> ElfTarget {
        self.target
    }

    /// Whether the image is a module, whose sections have no addresses yet.
    pub fn is_relocatable(&self) -> bool {
        self.is_relocatable
    }

    /// The image's functions.
    pub fn table(&self) -> &SymbolTable {
        &self.table
    }

    /// The separate debug file, if the image needs one and one of its build was found.
    pub fn debug_file(&self) -> Option<&Path> {
        self.debug_file.as_deref()
    }

    /// The name under which the debug file is found in a directory `.debug` next to the image.
    pub fn debug_file_name(&self) -> Option<OsString> {
        self.link.file_name()
    }

    /// The source line of the code at `address`.
    pub fn location(&self, address: u64) -> Option<SourceLocation> {
        let found = self.lines().and_then(|lines| lines.find(address));
        found.or_else(|| self.go_lines()?.find(address))
    }

    /// The functions that are inlined at `address` from the innermost on, and then the one that
    /// holds them.
    pub fn frames(&self, address: u64) -> Vec<InlineFrame> {
        let found = self.lines().map(|lines| lines.frames(address));
        (found.filter(|frames| !frames.is_empty()))
            .or_else(|| self.go_lines()?.frames(address))
            .unwrap_or_default()
    }

    fn go_lines(&self) -> Option<&GoLines> {
        let load = || GoLines::read(&Elf::parse(&crate::open(&self.path).ok()?).ok()?);
        self.go_lines.get_or_init(load).as_ref()
    }

    fn lines(&self) -> Option<&LineTable> {
        let load = || {
            let downloaded = self
                .debuginfod
                .as_ref()
                .and_then(|servers| self.link.download(servers));
            let path = downloaded
                .as_deref()
                .or(self.debug_file())
                .unwrap_or(&self.path);
            LineTable::load(path)
                .inspect_err(|error| log::warn!("{path:?} gives no source lines: {error}"))
                .ok()
        };
        self.lines.get_or_init(load).as_ref()
    }

    /// The machine code of `symbol`, with the padding after it.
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
