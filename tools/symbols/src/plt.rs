// SPDX-License-Identifier: MIT OR Apache-2.0

//! The stubs through which an image calls other images, and functions that are picked at run time.
//!
//! Linkers order them as they like, so each stub is decoded to find the slot that it jumps through.
//! Code that is not recognized counts as no stub.

mod arm64;
mod s390x;
mod slots;
mod x86_64;

use crate::extents::ElfSymbol;
use object::{Architecture, Object, ObjectKind, ObjectSection, ReadRef};
use std::ops::Range;

/// What a stub's name has after that of its target.
pub(crate) const SUFFIX: &[u8] = b"@plt";

const SECTIONS: [&str; 4] = [".plt", ".plt.sec", ".plt.got", ".iplt"];
const LONGEST_SECTION: u64 = 8 << 20;
const MOST_STUBS: usize = 1 << 18;
/// Stubs can share a name, so a small file could ask for any number of copies.
const MOST_NAME_BYTES: usize = 64 << 20;

pub(crate) fn is_section(name: &[u8]) -> bool {
    SECTIONS.iter().any(|section| section.as_bytes() == name)
}

/// One stub, or the code that several share to call the loader.
#[derive(Clone, Copy, Default)]
struct Stub {
    address: u64,
    length: u8,
    /// The address of the pointer to the stub's target.
    slot: Option<u64>,
    /// The bytes that earlier stubs have pushed.
    pushed_before: u8,
    /// For each push of the stub's own: the offset at which it ends, and the bytes that it pushes.
    pushes: [(u8, u8); 2],
}

impl Stub {
    fn at(address: u64, length: u8) -> Self {
        Self {
            address,
            length,
            ..Self::default()
        }
    }

    fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.length.into())
    }
}

/// Decodes the stub at the start of some code, given its address and whether it begins a section.
type Decoder = fn(&[u8], u64, bool) -> Option<Stub>;

/// The PLT stubs of one image.
#[derive(Default)]
pub struct PltStubs(Vec<Stub>);

impl PltStubs {
    /// Finds the stubs of `elf`, if it is for s390x, arm64 or x86-64.
    pub fn read<'a, R: ReadRef<'a>>(elf: &object::File<'a, R>) -> Self {
        let (decode, alignment): (Decoder, _) = match elf.architecture() {
            _ if !elf.is_64() || elf.kind() == ObjectKind::Relocatable => return Self::default(),
            Architecture::S390x => (s390x::decode, 16),
            Architecture::Aarch64 => (arm64::decode, 4),
            Architecture::X86_64 => (x86_64::decode, 8),
            _ => return Self::default(),
        };
        let mut stubs = Vec::new();
        let sections = SECTIONS.iter().filter_map(|name| elf.section_by_name(name));
        for section in sections.filter(|section| section.size() <= LONGEST_SECTION) {
            let (code, mut offset) = (section.data().unwrap_or_default(), 0);
            while offset < code.len() && stubs.len() < MOST_STUBS {
                let address = section.address().checked_add(offset as u64);
                let stub = address.and_then(|it| decode(&code[offset..], it, offset == 0));
                offset += stub.map_or(alignment, |stub| stub.length.into());
                stubs.extend(
                    stub.filter(|stub| offset <= code.len() && !stub.addresses().is_empty()),
                );
            }
        }
        stubs.sort_by_key(|stub| stub.address);
        stubs.shrink_to_fit();
        Self(stubs)
    }

    /// The bytes of memory that the stubs take.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.0.capacity() * size_of::<Stub>()
    }

    /// How many bytes have been pushed since the call, if the file's `address` lies in a stub.
    ///
    /// The return address is still where the call has put it: in `r14` or `x30`, or on x86-64 that
    /// many bytes above the stack pointer. No register that a callee must keep has changed.
    pub fn pushed_at(&self, address: u64) -> Option<u64> {
        let stub = self.0[..self.0.partition_point(|stub| stub.address <= address)].last()?;
        let offset = address - stub.address;
        let done = stub
            .pushes
            .iter()
            .filter(|(end, _)| offset >= u64::from(*end));
        let pushed = stub.pushed_before + done.map(|(_, bytes)| bytes).sum::<u8>();
        (offset < stub.length.into()).then_some(pushed.into())
    }

    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<u64>> + '_ {
        self.0.iter().map(Stub::addresses)
    }

    /// The code and the name of each stub whose target is known, in order. `symbols` are those of
    /// the image.
    pub(crate) fn names<'a: 'b, 'b>(
        &self,
        elf: &crate::Elf<'a>,
        symbols: impl Iterator<Item = &'b ElfSymbol<'a>>,
    ) -> Vec<(Range<u64>, Vec<u8>)> {
        let (object::File::Elf64(elf), false) = (elf, self.0.is_empty()) else {
            return Vec::new();
        };
        let wanted = self.0.iter().filter_map(|stub| stub.slot).collect();
        let (targets, mut room) = (slots::targets(elf, &wanted, symbols), MOST_NAME_BYTES);
        let named = self
            .0
            .iter()
            .filter_map(|stub| Some((stub, *targets.get(&stub.slot?)?)));
        let named = named.map_while(|(stub, target)| {
            room = room.checked_sub(target.len())?;
            let unversioned = target.split(|&byte| byte == b'@').next()?;
            Some((stub.addresses(), [unversioned, SUFFIX].concat()))
        });
        named.collect()
    }
}
