// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where an ELF file keeps its code.

use crate::{memory::MOST_SEGMENTS, Elf, Error, KeyBase};
use object::{
    elf::{PF_X, SHF_EXECINSTR},
    Object, ObjectKind, ObjectSection, ObjectSegment, SectionFlags, SectionKind, SegmentFlags,
};
use std::ops::Range;

/// A section of code or, in a file without section headers, a segment.
#[derive(Clone, Debug)]
pub(crate) struct CodeSection {
    /// The section's name. A segment has none.
    pub name: Vec<u8>,
    pub keys: Range<u64>,
    pub address: u64,
    pub file_offset: u64,
}

impl CodeSection {
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.keys.end - self.keys.start)
    }

    /// Whether this is, or holds, a section of the image or of its debug file.
    pub fn holds<'a>(&self, name: &[u8], section: &impl ObjectSection<'a>) -> bool {
        if !self.name.is_empty() {
            return self.name == name && self.address == section.address();
        }
        let is_code = matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & u64::from(SHF_EXECINSTR) != 0);
        is_code && self.addresses().contains(&section.address())
    }
}

pub(crate) fn read(elf: &Elf<'_>, keys: KeyBase) -> Result<Vec<CodeSection>, Error> {
    let text = match keys {
        KeyBase::File | KeyBase::Address => None,
        KeyBase::Text => Some(elf.section_by_name(".text").ok_or(Error::NoText)?),
    };
    if elf.sections().next().is_none() && keys == KeyBase::File {
        return Ok(of_segments(elf));
    }
    let is_linked = elf.kind() != ObjectKind::Relocatable;
    let sections = elf
        .sections()
        .filter(|section| section.kind() == SectionKind::Text)
        .filter_map(|section| {
            let (file_offset, size) = section.file_range()?;
            let start = match &text {
                None if keys == KeyBase::Address => section.address(),
                None => file_offset,
                Some(text) if is_linked || text.index() == section.index() => {
                    section.address().checked_sub(text.address())?
                }
                // Only the loader knows where it put a module's other sections.
                Some(_) => return None,
            };
            Some(CodeSection {
                name: section.name_bytes().ok()?.into(),
                keys: start..start.saturating_add(size),
                address: section.address(),
                file_offset,
            })
        });
    Ok(sections.collect())
}

fn of_segments(elf: &Elf<'_>) -> Vec<CodeSection> {
    let code = elf.segments().take(MOST_SEGMENTS).filter(
        |segment| matches!(segment.flags(), SegmentFlags::Elf { p_flags } if p_flags & PF_X != 0),
    );
    let sections = code.map(|segment| {
        let (file_offset, size) = segment.file_range();
        CodeSection {
            name: Vec::new(),
            keys: file_offset..file_offset.saturating_add(size),
            address: segment.address(),
            file_offset,
        }
    });
    sections.collect()
}
