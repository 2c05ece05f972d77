// SPDX-License-Identifier: MIT OR Apache-2.0

//! Modules as distributions install them.

use crate::Error;
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::Path,
};
use tempfile::NamedTempFile;

const MAX_LENGTH: usize = 1 << 30;

/// Fails where a small file would fill the disk.
struct Bounded<'a>(&'a mut File, usize);

impl Write for Bounded<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = self.1.checked_sub(bytes.len());
        self.1 = room.ok_or_else(|| io::Error::other("it unpacks to more than 1 GiB"))?;
        self.0.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The contents of a gzip, xz or zstd file; `None` for any other.
pub(crate) fn unpack(path: &Path) -> Result<Option<NamedTempFile>, Error> {
    let mut packed = BufReader::new(crate::open_regular(path)?);
    let unpack: fn(BufReader<File>, &mut Bounded<'_>) -> io::Result<()> = match packed.fill_buf()? {
        [0x1f, 0x8b, ..] => {
            |packed, out| io::copy(&mut flate2::bufread::GzDecoder::new(packed), out).map(drop)
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            |packed, out| io::copy(&mut lzma_rust2::XzReader::new(packed, true), out).map(drop)
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => |packed, out| {
            let decoder = ruzstd::decoding::StreamingDecoder::new(packed);
            io::copy(&mut decoder.map_err(io::Error::other)?, out).map(drop)
        },
        _ => return Ok(None),
    };
    let mut plain = NamedTempFile::new()?;
    unpack(packed, &mut Bounded(plain.as_file_mut(), MAX_LENGTH)).map_err(Error::Packed)?;
    Ok(Some(plain))
}
