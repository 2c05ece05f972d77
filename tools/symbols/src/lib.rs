// SPDX-License-Identifier: MIT OR Apache-2.0

//! Names the code that samples lie in.

mod aliases;
mod binary;
mod build_id;
mod compressed;
mod debug_file;
mod debuginfod;
mod extents;
pub mod frame_entries;
pub mod handles;
mod jit;
mod kallsyms;
mod kernel;
mod lines;
mod symbol_map;
mod table;

pub use binary::{Binary, ElfTarget};
pub use build_id::{identify, identify_notes, identify_path};
pub use debug_file::{DebugSearch, FileIndex};
pub use debuginfod::{Artifact, Debuginfod};
pub use jit::{DumpCursor, MapCursor};
pub use kallsyms::Kallsyms;
pub use kernel::{running_kernel_id, running_kernel_start, KernelText, LoadedModule};
pub use lines::{InlineFrame, SourceLocation};
pub use object::Architecture;
pub use symbol_map::{MapEntry, SymbolMap};
pub use table::{KeyBase, Symbol, SymbolTable};

use object::ReadCache;
use std::{fs::File, io, os::unix::fs::OpenOptionsExt, path::Path};

/// Why an image gives no names.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is a directory, a device or the like.
    #[error("not a regular file, or empty")]
    NotRegular,
    /// It is not ELF, or is damaged.
    #[error("not a valid ELF file: {0}")]
    Elf(#[from] object::Error),
    /// It is compressed, and damaged.
    #[error("it cannot be unpacked: {0}")]
    Packed(io::Error),
    /// It is ELF, but no kernel or module.
    #[error("it has no .text section")]
    NoText,
    /// Its debug information is damaged.
    #[error("its debug information is not valid: {0}")]
    Dwarf(#[from] gimli::Error),
}

type Elf<'a> = object::File<'a, &'a ReadCache<File>>;

fn open(path: &Path) -> Result<ReadCache<File>, Error> {
    open_regular(path).map(ReadCache::new)
}

/// Refuses a device, a FIFO and an empty file.
pub fn open_regular(path: &Path) -> Result<File, Error> {
    // Opening a FIFO would hang, and so would reading some files in `/proc`, which have no length.
    // Its owner can change what the path leads to, so only the file that was looked at is opened.
    let mut options = File::options();
    let handle = options.read(true).custom_flags(libc::O_PATH).open(path)?;
    let metadata = handle.metadata()?;
    if !metadata.is_file() || metadata.len() == 0 {
        return Err(Error::NotRegular);
    }
    Ok(handles::reopen_regular(&handle)?)
}
