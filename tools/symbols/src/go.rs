// SPDX-License-Identifier: MIT OR Apache-2.0

//! The table of functions that Go's runtime keeps for its own stack traces, `.gopclntab`.
//!
//! Stripping leaves it in place. The formats of Go 1.16 to 1.26 are read, for 64-bit machines.

mod lines;
mod module;
mod runs;

pub(crate) use lines::GoLines;

use crate::memory::Memory;
use module::GoModule;
use object::{Endian, Endianness, Object, ReadRef};
use runs::Runs;
use std::{ffi::CStr, ops::Range};

const LONGEST_NAME: usize = 64 << 10;

const TOP_FRAME: u8 = 1;
const WRITES_STACK_POINTER: u8 = 2;

/// The layout of a table, by the first release of Go that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Go116,
    Go118,
    Go120,
}

impl Format {
    fn of(magic: u32) -> Option<Self> {
        match magic {
            0xffff_fffa => Some(Self::Go116),
            0xffff_fff0 => Some(Self::Go118),
            0xffff_fff1 => Some(Self::Go120),
            _ => None,
        }
    }

    /// The length of a field that locates code or data: a pointer at first, and later an offset.
    fn field_length(self) -> usize {
        match self {
            Self::Go116 => 8,
            Self::Go118 | Self::Go120 => 4,
        }
    }
}

/// Bytes of a program, with their byte order.
#[derive(Clone, Copy)]
struct Fields<'a>(&'a [u8], Endianness);

impl<'a> Fields<'a> {
    fn skip(self, length: usize) -> Option<Self> {
        Some(Self(self.0.get(length..)?, self.1))
    }

    fn u32(self, offset: usize) -> Option<u32> {
        Some(self.1.read_u32_bytes(*self.0.get(offset..)?.first_chunk()?))
    }

    fn u64(self, offset: usize) -> Option<u64> {
        Some(self.1.read_u64_bytes(*self.0.get(offset..)?.first_chunk()?))
    }

    /// A field of the length that `format` gives to pointers and offsets.
    fn field(self, offset: usize, format: Format) -> Option<u64> {
        match format {
            Format::Go116 => self.u64(offset),
            Format::Go118 | Format::Go120 => self.u32(offset).map(u64::from),
        }
    }

    /// The string at `offset` in a list of strings. The tail of a string is refused.
    fn string(self, offset: u32) -> Option<&'a [u8]> {
        let (before, rest) = self.0.split_at_checked(offset as usize)?;
        let string = CStr::from_bytes_until_nul(&rest[..rest.len().min(LONGEST_NAME)]).ok()?;
        (matches!(before, [] | [.., 0]) && !string.is_empty()).then_some(string.to_bytes())
    }
}

/// The functions of a Go program.
pub struct GoTable {
    bytes: Vec<u8>,
    endian: Endianness,
    format: Format,
    /// The unit of code lengths, in bytes.
    quantum: u8,
    module: GoModule,
    /// The number of functions.
    count: usize,
}

/// The stack frame of a Go function at one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GoFrame<'a> {
    /// The function's name.
    pub name: &'a [u8],
    /// The address of the function's first instruction.
    pub entry: u64,
    /// How many bytes the stack pointer has moved since the function was entered.
    pub size: u64,
    /// Whether the function has no caller.
    pub is_outermost: bool,
    /// Whether the function sets the stack pointer in a way that `size` does not describe.
    pub switches_stack: bool,
}

impl GoTable {
    /// Reads the table of `elf`. Returns `None` if it is no Go program, or the table is damaged.
    pub fn read<'a, R: ReadRef<'a>>(elf: &object::File<'a, R>) -> Option<Self> {
        Self::with_memory(elf).map(|(table, _)| table)
    }

    fn with_memory<'a, 'file, R: ReadRef<'a>>(
        elf: &'file object::File<'a, R>,
    ) -> Option<(Self, Memory<'a, 'file, R>)> {
        let places = module::places(elf)?;
        let find = |memory: Memory<'a, 'file, R>| {
            let module = GoModule::find(&memory, &places)?;
            Some((Self::of(module, &memory, elf.endianness())?, memory))
        };
        // lld leaves 0 where the loader will put a pointer.
        find(Memory::of(elf)).or_else(|| find(Memory::relocated(elf)?))
    }

    fn of<'a, R: ReadRef<'a>>(
        module: GoModule,
        memory: &Memory<'a, '_, R>,
        endian: Endianness,
    ) -> Option<Self> {
        let bytes = memory.read(module.table.clone())?;
        let [_, _, _, _, 0, 0, quantum @ (1 | 2 | 4), 8, ..] = bytes[..] else {
            return None;
        };
        let header = Fields(&bytes, endian);
        let table = Self {
            format: Format::of(header.u32(0)?)?,
            count: header.u64(8)?.try_into().ok()?,
            bytes,
            endian,
            quantum,
            module,
        };
        let mut last = table.module.code.start;
        for index in 0..=table.count {
            last = table.entry(index).filter(|&entry| entry >= last)?;
        }
        // The runtime makes the same check. It fails if the linker has split the code into parts.
        let is_whole = table.entry(0)? == table.module.code.start && last == table.module.code.end;
        is_whole.then_some(table)
    }

    /// The bytes of memory that the table takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.bytes.capacity()
    }

    /// The frame at `address`, which is an address of the file, if Go code lies there.
    pub fn frame(&self, address: u64) -> Option<GoFrame<'_>> {
        let function = self.function_at(address)?;
        let (name, flags) = (function.name()?, function.flags()?);
        Some(GoFrame {
            name,
            entry: function.addresses.start,
            size: function.frame_sizes()?.value_at(address)?.into(),
            is_outermost: flags & TOP_FRAME != 0,
            switches_stack: flags & WRITES_STACK_POINTER != 0,
        })
    }

    /// The code and the name of each function, in order.
    pub(crate) fn functions(&self) -> Vec<(Range<u64>, &[u8])> {
        // Only in a damaged table do functions share a name, which would be copied for each.
        let mut room = self.bytes.len();
        let named = (0..self.count).map_while(|index| {
            let function = self.function(index)?;
            let name = function.name()?;
            room = room.checked_sub(name.len())?;
            Some((function, name))
        });
        let sized = named.filter_map(|(function, name)| {
            // The frame sizes end with the last instruction, before the padding.
            Some((
                function.addresses.start..function.frame_sizes()?.end()?,
                name,
            ))
        });
        sized.collect()
    }

    fn part(&self, range: &Range<usize>) -> Fields<'_> {
        Fields(self.bytes.get(range.clone()).unwrap_or(&[]), self.endian)
    }

    /// One of the two fields that the index has for each function.
    fn index_field(&self, index: usize, field: usize) -> Option<u64> {
        let offset = (2 * index + field) * self.format.field_length();
        self.part(&self.module.functions).field(offset, self.format)
    }

    /// Where a function begins. One more entry gives the end of the last function.
    fn entry(&self, index: usize) -> Option<u64> {
        let field = self.index_field(index, 0)?;
        match self.format {
            Format::Go116 => Some(field),
            Format::Go118 | Format::Go120 => self.module.text.checked_add(field),
        }
    }

    fn function(&self, index: usize) -> Option<GoFunction<'_>> {
        let offset = self.index_field(index, 1)?.try_into().ok()?;
        let record = self.part(&self.module.functions).skip(offset)?;
        (record.field(0, self.format) == self.index_field(index, 0)).then_some(GoFunction {
            table: self,
            addresses: self.entry(index)?..self.entry(index + 1)?,
            fields: record.skip(self.format.field_length())?,
        })
    }

    fn function_at(&self, address: u64) -> Option<GoFunction<'_>> {
        let (mut low, mut high) = (0, self.count);
        while high - low > 1 {
            let middle = low.midpoint(high);
            match self.entry(middle)? <= address {
                true => low = middle,
                false => high = middle,
            }
        }
        self.function(low)
            .filter(|function| function.addresses.contains(&address))
    }
}

/// A function's record, which the runtime calls `_func`.
struct GoFunction<'a> {
    table: &'a GoTable,
    /// The function's code, with the padding after it.
    addresses: Range<u64>,
    /// The record from its second field on.
    fields: Fields<'a>,
}

impl<'a> GoFunction<'a> {
    const NAME: usize = 0;
    const FRAME_SIZES: usize = 12;
    const FILES: usize = 16;
    const LINES: usize = 20;
    const RUNS_COUNT: usize = 24;
    const UNIT: usize = 28;

    /// The offset of four bytes: the function's kind, its flags, padding, and its count of data.
    fn kind_offset(&self) -> usize {
        match self.table.format {
            Format::Go116 | Format::Go118 => 32,
            Format::Go120 => 36,
        }
    }

    fn name(&self) -> Option<&'a [u8]> {
        let names = self.table.part(&self.table.module.names);
        names.string(self.fields.u32(Self::NAME)?)
    }

    fn flags(&self) -> Option<u8> {
        let flags = *self.fields.0.get(self.kind_offset() + 1)?;
        if self.table.format != Format::Go116 || flags != 0 {
            return Some(flags);
        }
        // Flags came with Go 1.17, which kept the format.
        Some(match self.name()?.strip_prefix(b"runtime.") {
            Some(b"goexit" | b"mstart" | b"rt0_go") => TOP_FRAME,
            Some(
                b"asmcgocall" | b"cgocallback" | b"clone" | b"gogo" | b"mcall" | b"morestack"
                | b"nanotime1" | b"systemstack" | b"walltime1",
            ) => WRITES_STACK_POINTER,
            _ => 0,
        })
    }

    /// The runs that the field at `offset` points to.
    fn runs(&self, offset: usize) -> Option<Runs<'a>> {
        let start = self.fields.u32(offset).filter(|&start| start != 0)?;
        let bytes = self.table.part(&self.table.module.runs);
        let bytes = bytes.skip(start as usize)?.0;
        Some(Runs::new(bytes, self.addresses.clone(), self.table.quantum))
    }

    fn frame_sizes(&self) -> Option<Runs<'a>> {
        self.runs(Self::FRAME_SIZES)
    }
}
