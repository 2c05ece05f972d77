// SPDX-License-Identifier: MIT OR Apache-2.0

//! An image's ELF file: its functions at once, and its debug information when first asked for.

use crate::{
    compressed,
    debug_file::{DebugLink, SharedLink},
    go::{GoLines, GoTable},
    lines::{LineTable, SplitUnits},
    Architecture, DebugSearch, Elf, Error, InlineFrame, KeyBase, SourceLocation, Symbol,
    SymbolTable,
};
use object::{Object, ObjectKind, ReadRef};
use std::{
    cell::OnceCell,
    ffi::OsString,
    path::{Path, PathBuf},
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
    search: DebugSearch,
    has_debug_info: bool,
    /// Whether debuginfod is still to be asked for lines, because no local file has any.
    awaits_download: bool,
    is_go: bool,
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
        let lacks_dwarf = debug_file.is_none() && !elf.has_debug_symbols();
        // A download is long, so it waits until lines are wanted, unless names need it too.
        let awaits_download = lacks_dwarf && elf.symbol_table().is_some();
        if lacks_dwarf && !awaits_download {
            debug_file = link.download(&search.debuginfod);
        }
        let go = GoTable::read(&elf);
        let debug_data = debug_file.as_deref().map(crate::open).transpose()?;
        let debug = debug_data.as_ref().map(Elf::parse).transpose()?;
        let mut table = SymbolTable::read(&elf, debug.as_ref(), go.as_ref(), keys)?;
        let mut binary = Self {
            path: plain,
            _unpacked: unpacked,
            search: search.clone(),
            has_debug_info: debug.is_some() || elf.has_debug_symbols(),
            awaits_download,
            is_go: go.is_some(),
            target: ElfTarget {
                architecture: elf.architecture(),
                is_64_bit: elf.is_64(),
                is_little_endian: elf.is_little_endian(),
            },
            is_relocatable: elf.kind() == ObjectKind::Relocatable && keys != KeyBase::Address,
            table: SymbolTable::default(),
            link,
            debug_file,
            lines: OnceCell::new(),
            go_lines: OnceCell::new(),
        };
        if binary.has_debug_info {
            binary.name_by_dwarf(&mut table);
        }
        binary.table = table;
        Ok(binary)
    }

    /// Names the functions that have lost their symbols, but not their debug information.
    fn name_by_dwarf(&self, table: &mut SymbolTable) {
        let is_linked = !self.is_relocatable;
        table.name_the_rest(|symbol| {
            // The frame of glibc's signal return begins a byte early. That is no reason to read DWARF.
            let lines = (symbol.keys.end - symbol.keys.start > 1).then(|| self.lines())??;
            let name = lines.function(symbol.address)?;
            (!is_linked || !lines.is_discarded(symbol.address)).then_some(name)
        });
    }

    /// Whether the image has DWARF, or a debug file was found for it.
    pub fn has_debug_info(&self) -> bool {
        self.has_debug_info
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

    /// Adds the functions of `listed` for code that the file says nothing about.
    pub fn fill_gaps(&mut self, listed: &SymbolTable) {
        self.table.fill_gaps(listed);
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

    /// The further files that the debug information lies in: dwz's shared file, and a `.dwp`. Each
    /// has the path, from the image's directory, at which it is found without a search.
    pub fn further_debug_files(&self) -> Vec<(PathBuf, PathBuf)> {
        let dwarf = self.debug_file().unwrap_or(&self.path);
        let shared = SharedLink::at(dwarf).and_then(|link| {
            Some((
                link.find(dwarf, &self.path, &self.search)?,
                link.path_beside_image(),
            ))
        });
        let package = SplitUnits::new(&self.path, dwarf, &self.search).package_file();
        shared.into_iter().chain(package).collect()
    }

    /// The source line of the code at `address`.
    pub fn location(&self, address: u64) -> Option<SourceLocation> {
        let found = self.go_lines().and_then(|lines| lines.find(address));
        found.or_else(|| self.lines()?.find(address))
    }

    /// The functions that are inlined at `address` from the innermost on, and then the one that
    /// holds them.
    pub fn frames(&self, address: u64) -> Vec<InlineFrame> {
        let found = self.go_lines().and_then(|lines| lines.frames(address));
        (found.or_else(|| Some(self.lines()?.frames(address)))).unwrap_or_default()
    }

    fn go_lines(&self) -> Option<&GoLines> {
        let load = || GoLines::read(&Elf::parse(&crate::open(&self.path).ok()?).ok()?);
        self.is_go
            .then(|| self.go_lines.get_or_init(load))?
            .as_ref()
    }

    fn lines(&self) -> Option<&LineTable> {
        let load = || {
            let download = || self.link.download(&self.search.debuginfod);
            let downloaded = self.awaits_download.then(download).flatten();
            let path = downloaded
                .as_deref()
                .or(self.debug_file())
                .unwrap_or(&self.path);
            let shared =
                SharedLink::at(path).and_then(|link| link.find(path, &self.path, &self.search));
            let split = SplitUnits::new(&self.path, path, &self.search);
            LineTable::load(path, shared.as_deref(), split)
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
