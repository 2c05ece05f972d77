// SPDX-License-Identifier: MIT OR Apache-2.0

//! Source lines, from DWARF.

mod sections;
mod split;

pub(crate) use split::SplitUnits;

use crate::Error;
use addr2line::{LookupContinuation, LookupResult};
use sections::{read_section, Section};
use std::path::Path;

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLocation {
    /// The path that the compiler recorded.
    pub file: String,
    /// The line's number from 1, or 0 for code that comes from no one line.
    pub line: u32,
}

/// One of the functions that an instruction belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlineFrame {
    /// The function's mangled name, if the debug information has one.
    pub raw_name: Option<Vec<u8>>,
    /// The instruction's line, or that of the call of the next inner function.
    pub location: Option<SourceLocation>,
}

fn owned(location: addr2line::Location<'_>) -> Option<SourceLocation> {
    Some(SourceLocation {
        file: location.file?.into(),
        line: location.line.unwrap_or(0),
    })
}

pub(crate) struct LineTable {
    context: addr2line::Context<Section>,
    split: SplitUnits,
}

impl LineTable {
    /// Reads the DWARF at `path`. `shared` is the file that dwz has moved a part of it to.
    pub fn load(path: &Path, shared: Option<&Path>, split: SplitUnits) -> Result<Self, Error> {
        let mut dwarf = gimli::Dwarf::load(|id| read_section(path, id, false))?;
        if let Some(shared) = shared {
            dwarf.load_sup(|id| read_section(shared, id, false))?;
        }
        let context = addr2line::Context::from_dwarf(dwarf)?;
        Ok(Self { context, split })
    }

    /// The name of the function that holds `address`.
    pub fn function(&self, address: u64) -> Option<Vec<u8>> {
        self.frames(address).pop()?.raw_name
    }

    /// Whether the function that seems to hold `address` has been discarded by the linker, which
    /// leaves it at address 0.
    pub fn is_discarded(&self, address: u64) -> bool {
        let start = || {
            let unit = self.finish(self.context.find_dwarf_and_unit(address))?;
            let mut frames = self.finish(self.context.find_frames(address)).ok()?;
            let function = std::iter::from_fn(|| frames.next().ok()?).last()?;
            let entry = unit.entry(function.dw_die_offset?).ok()?;
            Some(unit.die_ranges(&entry).ok()?.next().ok()??.begin)
        };
        address < u64::MAX && start() == Some(0)
    }

    /// Loads the split units that `lookup` needs.
    fn finish<Lookup: LookupContinuation<Buf = Section>>(
        &self,
        mut lookup: LookupResult<Lookup>,
    ) -> Lookup::Output {
        loop {
            lookup = match lookup {
                LookupResult::Load { load, continuation } => {
                    continuation.resume(self.split.load(&load))
                }
                LookupResult::Output(output) => return output,
            };
        }
    }

    /// The source line of `address`. For inlined code, it is the line of the innermost function.
    pub fn find(&self, address: u64) -> Option<SourceLocation> {
        // addr2line adds 1 to the address.
        let address = (address < u64::MAX).then_some(address)?;
        owned(self.context.find_location(address).ok()??)
    }

    /// The inlined functions from the innermost on, and then the one that holds them.
    pub fn frames(&self, address: u64) -> Vec<InlineFrame> {
        if address == u64::MAX {
            return Vec::new();
        }
        let Ok(mut frames) = self.finish(self.context.find_frames(address)) else {
            return Vec::new();
        };
        let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| InlineFrame {
            raw_name: frame.function.map(|function| function.name.bytes().into()),
            location: frame.location.and_then(owned),
        });
        frames.collect()
    }
}
