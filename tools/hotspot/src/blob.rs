// SPDX-License-Identifier: MIT OR Apache-2.0

//! The header of one piece of generated code: a compiled method, or some stubs.

use crate::{
    memory::Field,
    scopes::{ScopeLayout, ScopePlaces},
    tables::Tables,
    Error,
};
use std::ops::Range;

/// Far more than the 64 KiB of a method's bytecodes could need.
const LARGEST_FRAME_WORDS: u64 = 1 << 20;

/// Where a blob's instructions lie. Up to JDK 22 there are pointers, and later offsets.
enum CodeFields {
    Pointers(Field, Field),
    Offsets(Field, Field),
}

pub(crate) struct BlobLayout {
    /// The bytes of a compiled method's header, which is the longest.
    pub length: usize,
    kind_name: Field,
    code: CodeFields,
    frame_words: Field,
    prologue_length: Field,
    method: Field,
    compilation: Field,
    /// It is missing if this release keeps inlined methods in a way that is not known.
    pub scopes: Option<ScopeLayout>,
}

/// What a blob's header says. Two headers are equal only if they are of the same code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Blob {
    /// The address of the header.
    pub address: u64,
    pub code: Range<u64>,
    /// The address of a string, which is the name of a stub, and `nmethod` for a method.
    pub kind_name: u64,
    pub frame_size: u64,
    /// The offset of the first instruction at which the frame is complete, if the JVM knows it.
    pub prologue_length: Option<u64>,
    pub compiled: Option<Compilation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Compilation {
    /// Tells the compilation from all others of this JVM.
    pub id: u64,
    pub method: u64,
    pub scopes: Option<ScopePlaces>,
}

impl BlobLayout {
    pub fn new(tables: &Tables) -> Result<Self, Error> {
        let of_blob = |name| tables.field(&format!("CodeBlob::{name}"));
        let code = match of_blob("_code_begin") {
            Ok(start) => CodeFields::Pointers(start, of_blob("_code_end")?),
            Err(_) => CodeFields::Offsets(of_blob("_code_offset")?, of_blob("_data_offset")?),
        };
        Ok(Self {
            length: tables.size("nmethod")?,
            kind_name: of_blob("_name")?,
            code,
            frame_words: of_blob("_frame_size")?,
            prologue_length: of_blob("_frame_complete_offset")?,
            method: (tables.field("CompiledMethod::_method"))
                .or_else(|_| tables.field("nmethod::_method"))?,
            compilation: tables.field("nmethod::_compile_id")?,
            scopes: ScopeLayout::new(tables).ok(),
        })
    }

    pub fn kind_name(&self, header: &[u8]) -> Option<u64> {
        self.kind_name.of(header)
    }

    /// Reads `header`, which was copied from the start of `room`.
    pub fn parse(&self, room: Range<u64>, header: &[u8], is_method: bool) -> Option<Blob> {
        let address = room.start;
        let code = match self.code {
            CodeFields::Pointers(start, end) => start.of(header)?..end.of(header)?,
            CodeFields::Offsets(start, end) => {
                address.checked_add(start.of(header)?)?..address.checked_add(end.of(header)?)?
            }
        };
        (address < code.start && code.start < code.end && code.end <= room.end).then_some(())?;
        let kind_name = self.kind_name.of(header)?;
        let compiled = match is_method {
            true => Some(Compilation {
                id: self.compilation.of(header)?,
                method: self.method.of(header)?,
                scopes: (self.scopes.as_ref()).and_then(|scopes| scopes.places(address, header)),
            }),
            false => None,
        };
        // Both of these are -1 where they do not apply.
        let frame_words = self.frame_words.of(header)?;
        let prologue_length = self.prologue_length.of(header)?;
        let is_length = |length: &u64| *length < (code.end - code.start).min(i16::MAX as u64);
        Some(Blob {
            address,
            kind_name,
            frame_size: if frame_words < LARGEST_FRAME_WORDS {
                8 * frame_words
            } else {
                0
            },
            prologue_length: Some(prologue_length).filter(is_length),
            code,
            compiled,
        })
    }
}
