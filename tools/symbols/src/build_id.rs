// SPDX-License-Identifier: MIT OR Apache-2.0

//! Telling builds apart.

use crate::{Elf, Error};
use object::{Object, ReadCache};
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek},
    path::Path,
};

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A placeholder that a later step was to fill in tells nothing apart.
fn telling(id: &[u8]) -> Option<String> {
    ((8..=64).contains(&id.len()) && id.iter().any(|&byte| byte != 0)).then(|| hex(id))
}

/// The build id of an ELF file in hexadecimal or, if it has none, `CHECKSUM-LENGTH`.
pub fn identify(mut file: &File) -> Result<String, Error> {
    let data = ReadCache::new(file.try_clone()?);
    if let Some(id) = Elf::parse(&data)?
        .build_id()
        .ok()
        .flatten()
        .and_then(telling)
    {
        return Ok(id);
    }
    file.rewind()?;
    let (mut reader, mut checksum) = (BufReader::new(file), crc32fast::Hasher::new());
    while let bytes @ [_, ..] = reader.fill_buf()? {
        checksum.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    let length = reader.stream_position()?;
    Ok(format!("{:08x}-{length:x}", checksum.finalize()))
}

/// The same for the file at `path`, which may be compressed.
pub fn identify_path(path: &Path) -> Result<String, Error> {
    match crate::compressed::unpack(path)? {
        Some(plain) => identify(plain.as_file()),
        None => identify(&crate::open_regular(path)?),
    }
}

/// The build id among the running kernel's or a module's ELF notes, as sysfs shows them.
pub fn identify_notes(mut notes: &[u8]) -> Option<String> {
    const GNU_BUILD_ID: usize = 3;
    loop {
        let mut word = || {
            let mut bytes = [0; 4];
            io::Read::read_exact(&mut notes, &mut bytes).ok()?;
            Some(u32::from_ne_bytes(bytes) as usize)
        };
        let (name_length, length, kind) = (word()?, word()?, word()?);
        let (name, rest) = notes.split_at_checked(name_length.checked_next_multiple_of(4)?)?;
        if name == b"GNU\0" && kind == GNU_BUILD_ID {
            return telling(rest.get(..length)?);
        }
        notes = rest.get(length.checked_next_multiple_of(4)?..)?;
    }
}
