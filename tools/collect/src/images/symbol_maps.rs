// SPDX-License-Identifier: MIT OR Apache-2.0

//! The functions of the kernel and its modules, which are saved with the session.

use oprofile_store::{BuildId, SessionDir};
use oprofile_symbols::{Kallsyms, SymbolMap};
use std::{fs::File, io::BufReader};

/// Reads `/proc/kallsyms`. The result is empty if that fails.
pub fn read_kallsyms(with_kernel: bool) -> Kallsyms {
    let file = File::open(Kallsyms::PATH).map(BufReader::new);
    let read = file.and_then(|file| Kallsyms::read(file, with_kernel));
    read.inspect_err(|error| log::info!("cannot read {}: {error}", Kallsyms::PATH))
        .unwrap_or_default()
}

/// The length of the code that a symbol map covers.
fn length_of(symbol_map: &[u8]) -> u64 {
    let last = symbol_map
        .trim_ascii_end()
        .rsplit(|&byte| byte == b'\n')
        .next();
    SymbolMap::parse(last.unwrap_or_default()).end()
}

/// Saves a symbol map, and returns the length of its code. The map holds offsets, and so tells
/// nobody where the kernel lies.
pub fn save(session: &SessionDir, id: &BuildId, symbol_map: &[u8]) -> u64 {
    let length = length_of(symbol_map);
    if let Err(error) = session.save_symbols(id, symbol_map, length) {
        log::info!("kernel code will lack its names: {error}");
    }
    length
}
