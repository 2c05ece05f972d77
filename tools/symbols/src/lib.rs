// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finds the function and the source line that a sample lies in.
//!
//! A sample is an image and a *key*: an offset into that image. A [`SymbolTable`] maps keys to
//! functions, each a [`Symbol`]. A table comes from one of two sources:
//!
//! - A [`Binary`] is an ELF file. It also gives source lines, from the file itself or from a debug
//!   file that a [`DebugSearch`] finds on disk or through [`Debuginfod`]. Names come from symbols,
//!   MiniDebugInfo, [`go`]'s table, the [`plt`] and DWARF. A function that only the unwinding tables
//!   know has an extent, and no name.
//! - A [`SymbolMap`] is a text list of functions. The daemon makes one for code without an ELF
//!   file: from [`Kallsyms`] for the kernel, and with a [`MapCursor`] or a [`DumpCursor`] for the
//!   code of a JIT compiler.
//!
//! [`identify`] gives a file's build id, which tells whether it is the build that was sampled.
//!
//! ```
//! use oprofile_demangle::Demangling;
//! use oprofile_symbols::{Binary, DebugSearch, KeyBase, SymbolMap};
//!
//! // Keys count from the start of the region that the JIT compiler's code lies in.
//! let table = SymbolMap::parse(b"1000 20 parse\n1020 8 _Z4emitv\n").table(0x1000..0x2000);
//! assert_eq!(table.find(0x24).unwrap().name(Demangling::Normal), b"emit()");
//! assert!(table.find(0x28).is_none());
//!
//! let program = Binary::open(&std::env::current_exe()?, KeyBase::File, &DebugSearch::default())?;
//! assert!(program.table().symbols().iter().any(|symbol| symbol.raw_name == b"main"));
//! # Ok::<(), oprofile_symbols::Error>(())
//! ```

mod aliases;
mod binary;
mod build_id;
mod code_sections;
mod compressed;
mod debug_file;
mod debuginfod;
mod dynamic;
mod elf_symbols;
mod extents;
pub mod frame_entries;
pub mod go;
pub mod handles;
mod jit;
mod kallsyms;
mod kernel;
mod limited_reader;
mod lines;
mod memory;
pub mod plt;
mod reused_code;
mod strings;
mod symbol_map;
mod table;

pub use binary::{Binary, ElfTarget};
pub use build_id::{identify, identify_notes, identify_path, meaningful_id, noted_build_id};
pub use debug_file::{debug_files_under, DebugFile, DebugSearch, FileIndex, DEBUG_COPY};
pub use debuginfod::{Artifact, Debuginfod};
pub use jit::{DumpCursor, MapCursor};
pub use kallsyms::Kallsyms;
pub use kernel::{running_kernel_id, running_kernel_start, KernelText, LoadedModule};
pub use limited_reader::LimitedReader;
pub use lines::{InlineFrame, SourceLocation};
pub use object::Architecture;
pub use reused_code::ReusedCode;
pub use symbol_map::{MapEntry, SymbolMap};
pub use table::{demangle, KeyBase, Symbol, SymbolTable};

use object::ReadCache;
use std::{fs::File, io, path::Path};

/// Why an image gives no names.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The path leads to a directory, a device, an empty file or the like.
    #[error("not a regular file, or empty")]
    NotRegular,
    /// The file is not ELF, or is damaged.
    #[error("not a valid ELF file: {0}")]
    Elf(#[from] object::Error),
    /// The file is compressed, and damaged.
    #[error("it cannot be unpacked: {0}")]
    Packed(io::Error),
    /// The file is ELF, but no kernel or module.
    #[error("it has no .text section")]
    NoText,
    /// The file's debug information is damaged.
    #[error("its debug information is not valid: {0}")]
    Dwarf(#[from] gimli::Error),
}

type Elf<'a> = object::File<'a, &'a ReadCache<File>>;

fn open(path: &Path) -> Result<ReadCache<File>, Error> {
    open_regular(path).map(ReadCache::new)
}

/// Opens a file for reading, but refuses a device, a FIFO and an empty file.
pub fn open_regular(path: &Path) -> Result<File, Error> {
    // Opening a FIFO would hang, and so would reading some files in `/proc`, which have no length.
    // The path may change meanwhile, so only the file that was looked at is opened.
    let handle = handles::handle_of(path)?;
    let metadata = handle.metadata()?;
    if !metadata.is_file() || metadata.len() == 0 {
        return Err(Error::NotRegular);
    }
    Ok(handles::reopen_regular(&handle)?)
}
