// SPDX-License-Identifier: MIT OR Apache-2.0

//! The records inside a file's compressed records, one at a time.
//!
//! One compressed record can unpack to gigabytes, so it is never unpacked whole.

use super::layout::{Fields, Frames, COMPRESSED_WITH_LENGTH};
use linux_perf_event_reader::Endianness;
use zstd_safe::{DCtx, InBuffer, OutBuffer};

pub struct Damaged;

/// All the compressed records of a file are one stream, and a record may straddle two of them.
pub struct Unpacker {
    decoder: DCtx<'static>,
    order: Endianness,
    packed: Vec<u8>,
    used: usize,
    /// The start of the next record.
    partial: Vec<u8>,
}

impl Unpacker {
    pub fn new(order: Endianness) -> Self {
        Self {
            decoder: DCtx::create(),
            order,
            packed: Vec::new(),
            used: 0,
            partial: Vec::new(),
        }
    }

    /// Takes a compressed record of that `kind`, once [`Unpacker::next`] has run out.
    pub fn add(&mut self, kind: u32, frame: &[u8]) -> Result<(), Damaged> {
        let mut fields = Fields::new(&frame[Frames::HEADER_BYTES..], self.order);
        let packed = match kind {
            COMPRESSED_WITH_LENGTH => fields.number(8).and_then(|length| fields.bytes(length)),
            _ => Some(fields.rest),
        };
        (self.packed, self.used) = (packed.ok_or(Damaged)?.into(), 0);
        Ok(())
    }

    /// Puts the next record into `frame`, with its header, and returns its type.
    pub fn next(&mut self, frame: &mut Vec<u8>) -> Result<Option<u32>, Damaged> {
        if !self.fill(Frames::HEADER_BYTES)? {
            return Ok(None);
        }
        let (kind, length) = Frames::header(&self.partial, self.order).ok_or(Damaged)?;
        if !self.fill(length)? {
            return Ok(None);
        }
        std::mem::swap(frame, &mut self.partial);
        self.partial.clear();
        Ok(Some(kind))
    }

    /// Unpacks until `partial` has `length` bytes, and returns whether there was enough for that.
    fn fill(&mut self, length: usize) -> Result<bool, Damaged> {
        while self.partial.len() < length && !self.packed.is_empty() {
            let filled = self.partial.len();
            self.partial.resize(length, 0);
            let mut input = InBuffer::around(&self.packed[self.used..]);
            let mut output = OutBuffer::around(&mut self.partial[filled..]);
            let result = self.decoder.decompress_stream(&mut output, &mut input);
            let (read, written) = (input.pos(), output.pos());
            self.partial.truncate(filled + written);
            self.used += read;
            result.map_err(|_| Damaged)?;
            if filled + written < length && self.used == self.packed.len() {
                self.packed.clear();
            }
        }
        Ok(self.partial.len() >= length)
    }
}
