// SPDX-License-Identifier: MIT OR Apache-2.0

//! The functions of the kernel and its modules, which are saved with the session.

use crate::log::log;
use oprofile_store::{BuildId, SessionDir};
use oprofile_symbols::{Kallsyms, SymbolMap};
use std::{fs::File, io::BufReader};

/// Empty if it cannot be read.
pub fn read_kallsyms(with_kernel: bool) -> Kallsyms {
    let file = File::open(Kallsyms::PATH).map(BufReader::new);
    let read = file.and_then(|file| Kallsyms::read(file, with_kernel));
    read.inspect_err(|error| log(format_args!("cannot read {}: {error}", Kallsyms::PATH)))
        .unwrap_or_default()
}

/// The length of the code of a build whose functions have been saved.
pub fn saved_length(session: &SessionDir, id: &BuildId) -> Option<u64> {
    Some(length_of(
        &session
            .tree()
            .read(&session.symbols_file(id), 1 << 30)
            .ok()?,
    ))
    .filter(|&length| length > 0)
}

pub fn length_of(listing: &[u8]) -> u64 {
    let last = listing
        .trim_ascii_end()
        .rsplit(|&byte| byte == b'\n')
        .next();
    SymbolMap::parse(last.unwrap_or_default()).end()
}

/// A listing holds offsets, and so tells nobody where the kernel lies.
pub fn save(session: &SessionDir, id: &BuildId, listing: &[u8]) {
    if let Err(error) = session.write(&session.symbols_file(id), listing) {
        log(format_args!("kernel code will lack its names: {error}"));
    }
}
