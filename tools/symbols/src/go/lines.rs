// SPDX-License-Identifier: MIT OR Apache-2.0

//! Source lines and inlined functions, from Go's table.

use super::{Fields, Format, GoFunction, GoTable};
use crate::{Elf, InlineFrame, SourceLocation};

/// Which of a function's further runs gives the inlined call that an instruction belongs to.
const INLINED_CALL_RUNS: usize = 2;
/// Which of a function's data is the list of its inlined calls.
const INLINED_CALLS_DATA: usize = 3;
/// No field gives the length of a list of calls, so this much is read of the last one.
const LONGEST_CALLS: u64 = 1 << 20;
const MOST_INLINED: usize = 256;

/// A table, with the lists of inlined calls that lie outside it.
pub(crate) struct GoLines {
    table: GoTable,
    calls: Vec<u8>,
    calls_address: u64,
}

impl GoLines {
    pub fn read(elf: &Elf<'_>) -> Option<Self> {
        let (table, memory) = GoTable::with_memory(elf)?;
        let lists = || (0..table.count).filter_map(|index| table.function(index)?.calls_address());
        let calls = lists().min().zip(lists().max()).and_then(|(first, last)| {
            let (_, room) = memory.locate(last)?;
            let end = last.checked_add(room.min(LONGEST_CALLS))?;
            Some((memory.read(first..end)?, first))
        });
        let (calls, calls_address) = calls.unwrap_or_default();
        Some(Self {
            table,
            calls,
            calls_address,
        })
    }

    /// The source line of `address`. For inlined code, it is the line of the innermost function.
    pub fn find(&self, address: u64) -> Option<SourceLocation> {
        self.table.function_at(address)?.location(address)
    }

    /// The inlined functions from the innermost on, and then the one that holds them.
    pub fn frames(&self, mut address: u64) -> Option<Vec<InlineFrame>> {
        let function = self.table.function_at(address)?;
        let mut frames = Vec::new();
        while frames.len() < MOST_INLINED {
            let location = function.location(address);
            let Some(index) = function.call_index(address) else {
                let raw_name = function.name().map(Vec::from);
                frames.push(InlineFrame { raw_name, location });
                return Some(frames);
            };
            let (name, site) = self.call(&function, index)?;
            let raw_name = Some(name.into());
            frames.push(InlineFrame { raw_name, location });
            address = site;
        }
        None
    }

    /// The function that an inlined call calls, and an address that has the line of the call.
    fn call(&self, function: &GoFunction<'_>, index: u32) -> Option<(&[u8], u64)> {
        let (length, name_offset) = match self.table.format {
            Format::Go116 | Format::Go118 => (20, 12),
            Format::Go120 => (16, 4),
        };
        let list = function.calls_address()?.checked_sub(self.calls_address)?;
        let offset = list.checked_add(u64::from(index) * length)?;
        let call = Fields(&self.calls, self.table.endian).skip(offset.try_into().ok()?)?;
        let names = self.table.part(&self.table.module.names);
        let name = names.string(call.u32(name_offset)?)?;
        let site = (function.addresses.start).checked_add(call.u32(name_offset + 4)?.into())?;
        function.addresses.contains(&site).then_some((name, site))
    }
}

impl GoFunction<'_> {
    fn location(&self, address: u64) -> Option<SourceLocation> {
        let GoTable { module, .. } = self.table;
        let in_unit = self.runs(Self::FILES)?.value_at(address)?;
        let index = self.fields.u32(Self::UNIT)?.checked_add(in_unit)?;
        let units = self.table.part(&module.units);
        let offset = units.u32((index as usize).checked_mul(4)?)?;
        let file = self.table.part(&module.files).string(offset)?;
        Some(SourceLocation {
            file: String::from_utf8_lossy(file).into(),
            line: self.runs(Self::LINES)?.value_at(address)?,
        })
    }

    /// The index of the innermost inlined call that `address` belongs to.
    fn call_index(&self, address: u64) -> Option<u32> {
        let count = self.fields.u32(Self::RUNS_COUNT)? as usize;
        let offset = self.kind_offset() + 4 + 4 * INLINED_CALL_RUNS;
        let runs = self.runs(offset).filter(|_| INLINED_CALL_RUNS < count)?;
        runs.value_at(address)
    }

    /// The address of the list of inlined calls.
    fn calls_address(&self) -> Option<u64> {
        let format = self.table.format;
        let runs_count = u8::try_from(self.fields.u32(Self::RUNS_COUNT)?).ok()?;
        let data_count = usize::from(*self.fields.0.get(self.kind_offset() + 3)?);
        let data = (self.kind_offset() + 4 + 4 * usize::from(runs_count))
            .next_multiple_of(format.field_length());
        let offset = data + INLINED_CALLS_DATA * format.field_length();
        let field = self.fields.field(offset, format)?;
        let absent = match format {
            Format::Go116 => 0,
            Format::Go118 | Format::Go120 => u32::MAX.into(),
        };
        let address = self.table.module.data_base(format).checked_add(field)?;
        (INLINED_CALLS_DATA < data_count && field != absent).then_some(address)
    }
}
