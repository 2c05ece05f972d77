// SPDX-License-Identifier: MIT OR Apache-2.0

//! The registers and the stack of a program, as they were when it was sampled.

use crate::{uapi::*, Decoder, Error, Image, Region};
use std::{mem, ops::Range};

/// An executable mapping that a stack may lead into.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    /// Its addresses.
    pub range: Range<u64>,
    /// What lies there.
    pub image: Image,
    /// The first of them, as a sample would have it.
    pub first: u64,
}

/// All that unwinding has to go by.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stack {
    /// The next instruction.
    pub address: u64,
    /// By their numbers in DWARF.
    pub registers: [u64; OPROFILE_STACK_REGISTERS as usize],
    /// Where `bytes` were.
    pub start: u64,
    /// The innermost part of the stack.
    pub bytes: Vec<u8>,
    /// The mappings that any of that points into.
    pub code: Vec<Code>,
}

impl Stack {
    /// The image that `address` lies in, and the address as a sample would have it.
    pub fn locate(&self, address: u64) -> Option<(Image, u64)> {
        let code = self
            .code
            .iter()
            .find(|code| code.range.contains(&address))?;
        Some((
            code.image,
            code.first.wrapping_add(address - code.range.start),
        ))
    }
}

impl Decoder<'_> {
    pub(crate) fn stack_code(&mut self) -> Result<(), Error> {
        let (start, end) = (self.word()?, self.word()?);
        let (image, first) = match (self.word()?, self.word()?, self.word()?) {
            (0, kind, birth) => {
                let vdso = kind == u64::from(OPROFILE_REGION_VDSO);
                (
                    Image::Anonymous(Some(Region {
                        start,
                        end,
                        vdso,
                        birth,
                    })),
                    start,
                )
            }
            (cookie, offset, _) => (Image::File(cookie), offset),
        };
        self.code.push(Code {
            range: start..end,
            image,
            first,
        });
        Ok(())
    }

    pub(crate) fn stack(&mut self) -> Result<Stack, Error> {
        let copied = self
            .word()?
            .checked_sub(2 + u64::from(OPROFILE_STACK_REGISTERS));
        let mut stack = Stack {
            address: self.word()?,
            start: self.word()?,
            code: mem::take(&mut self.code),
            ..Stack::default()
        };
        for register in &mut stack.registers {
            *register = self.word()?;
        }
        let length = copied.and_then(|words| usize::try_from(words).ok()?.checked_mul(8));
        let parts = length.and_then(|length| self.bytes.split_at_checked(length));
        let (bytes, rest) = parts.ok_or(Error::Truncated)?;
        (stack.bytes, self.bytes) = (bytes.into(), rest);
        Ok(stack)
    }
}
