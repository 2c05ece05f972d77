// SPDX-License-Identifier: MIT OR Apache-2.0

//! Unpacking compressed modules, as distributions install them, and compressed symbols.

use crate::{Elf, Error};
use object::{Object, ObjectSection};
use ruzstd::decoding::StreamingDecoder;
use std::{
    io::{self, BufRead, BufReader, Read},
    path::Path,
};
use tempfile::NamedTempFile;

/// The most bytes that are unpacked, so that a small file cannot fill the disk.
const MAX_LENGTH: u64 = 1 << 30;

/// The most bytes that a `.gnu_debugdata` may unpack to. They are held in memory.
const LONGEST_MINI: u64 = 128 << 20;

/// The ELF file in `.gnu_debugdata`, in which Fedora and RHEL keep the symbols that are not
/// exported.
pub(crate) fn mini_debug_info(elf: &Elf<'_>) -> Option<Vec<u8>> {
    let section = elf.section_by_name(".gnu_debugdata")?;
    let packed = (section.size() <= LONGEST_MINI).then(|| section.data().ok())??;
    let mut reader = lzma_rust2::XzReader::new(packed, false).take(LONGEST_MINI);
    let mut plain = Vec::new();
    reader.read_to_end(&mut plain).ok()?;
    (reader.limit() > 0).then_some(plain)
}

/// Unpacks a gzip, xz or zstd file into a temporary file. Returns `None` for any other kind of
/// file.
pub(crate) fn unpack(path: &Path) -> Result<Option<NamedTempFile>, Error> {
    let mut packed = BufReader::new(crate::open_regular(path)?);
    let reader: Box<dyn Read> = match packed.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::GzDecoder::new(packed)),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(lzma_rust2::XzReader::new(packed, true)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            let decoder = StreamingDecoder::new(packed).map_err(io::Error::other);
            Box::new(decoder.map_err(Error::Packed)?)
        }
        _ => return Ok(None),
    };
    let mut plain = NamedTempFile::new()?;
    let length = io::copy(&mut reader.take(MAX_LENGTH + 1), &mut plain).map_err(Error::Packed)?;
    if length > MAX_LENGTH {
        return Err(Error::Packed(io::Error::other(
            "it unpacks to more than 1 GiB",
        )));
    }
    Ok(Some(plain))
}
