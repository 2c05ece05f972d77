// SPDX-License-Identifier: MIT OR Apache-2.0

//! The frames of a log: a header that says what is inside, and compressed contents.

use super::{encoding::LAST_TIME, Span};
use std::{fs::File, io, os::unix::fs::FileExt};

pub(super) const MAGIC: [u8; 4] = *b"OPLG";
/// The version that is written, and the latest that is read.
pub(super) const VERSION: u8 = 1;
pub(super) const HEADER_BYTES: usize = 48;
/// The most bytes that a frame may unpack to.
const LONGEST: u32 = 256 << 20;

// What a frame can hold. Readers pass over other kinds.
pub(super) const SAMPLES: u8 = 1;
pub(super) const BUILDS: u8 = 2;
pub(super) const BOOKS: u8 = 3;

/// The header of one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub(super) version: u8,
    pub(super) kind: u8,
    /// How far its samples have been coarsened.
    pub(super) level: u8,
    packed: u32,
    unpacked: u32,
    /// The time of its samples.
    pub time: Span,
    /// The number of its samples.
    pub samples: u64,
    checksum: u32,
    /// Where the header lies in the file.
    pub(super) offset: u64,
}

impl Frame {
    /// The bytes of a whole frame, whose header is `self` apart from what `contents` decide.
    pub(super) fn pack(self, contents: &[u8]) -> io::Result<Vec<u8>> {
        let unpacked = u32::try_from(contents.len()).ok();
        let unpacked = unpacked.filter(|length| *length <= LONGEST);
        let unpacked = unpacked.ok_or(io::ErrorKind::FileTooLarge)?;
        let packed = lz4_flex::block::compress(contents);
        let mut bytes = [
            &MAGIC[..],
            &[VERSION, self.kind, self.level, 0],
            &(packed.len() as u32).to_le_bytes(),
            &unpacked.to_le_bytes(),
            &self.time.begin.to_le_bytes(),
            &self.time.end.to_le_bytes(),
            &self.samples.to_le_bytes(),
            &crc32fast::hash(&packed).to_le_bytes(),
        ]
        .concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes.extend_from_slice(&packed);
        Ok(bytes)
    }

    pub(super) fn of_kind(kind: u8) -> Self {
        Self {
            kind,
            ..Self::default()
        }
    }

    /// Reads the header at the start of `bytes`, which lie at `offset`, if it is sound.
    pub(super) fn parse(bytes: &[u8], offset: u64) -> Option<Self> {
        let bytes = bytes.first_chunk::<HEADER_BYTES>()?;
        let narrow = |at: usize| Some(u32::from_le_bytes(*bytes[at..].first_chunk()?));
        let wide = |at: usize| Some(u64::from_le_bytes(*bytes[at..].first_chunk()?));
        (bytes.starts_with(&MAGIC) && narrow(44)? == crc32fast::hash(&bytes[..44])).then_some(())?;
        let end = wide(24)?.min(LAST_TIME);
        Some(Self {
            version: bytes[4],
            kind: bytes[5],
            level: bytes[6],
            packed: narrow(8)?,
            unpacked: narrow(12)?,
            time: Span {
                begin: wide(16)?.min(end),
                end,
            },
            samples: wide(32)?,
            checksum: narrow(40)?,
            offset,
        })
    }

    /// The bytes of the header and the contents.
    pub(super) fn size(&self) -> u64 {
        HEADER_BYTES as u64 + u64::from(self.packed)
    }

    /// The offset after the frame.
    pub(super) fn end(&self) -> u64 {
        self.offset + self.size()
    }

    /// Reads the whole frame, or returns `None` if it is damaged.
    pub(super) fn read(&self, file: &File) -> io::Result<Option<Vec<u8>>> {
        // No byte of LZ4 stands for more than 255.
        let is_possible = u64::from(self.unpacked) <= 255 * self.size();
        if !is_possible || self.unpacked > LONGEST || self.packed > 2 * LONGEST {
            return Ok(None);
        }
        let mut bytes = vec![0; self.size() as usize];
        match file.read_exact_at(&mut bytes, self.offset) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            read => read?,
        }
        Ok((crc32fast::hash(&bytes[HEADER_BYTES..]) == self.checksum).then_some(bytes))
    }

    /// Reads and unpacks the contents, or returns `None` if they are damaged.
    pub(super) fn contents(&self, file: &File) -> io::Result<Option<Vec<u8>>> {
        let unpack = |bytes: Vec<u8>| {
            lz4_flex::block::decompress(&bytes[HEADER_BYTES..], self.unpacked as usize).ok()
        };
        Ok(self.read(file)?.and_then(unpack))
    }
}
