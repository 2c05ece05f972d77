// SPDX-License-Identifier: GPL-2.0

//! A copy of the code mappings of an address space.

use core::ops::Range;
use kernel::{
    alloc::Flags,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        Arc, //
    }, //
};
use kext::{
    mm::{
        Backing,
        LockedMm,
        Mapping, //
    },
    path::MappedFile, //
};

/// Records share their spaces, so only the spaces themselves can keep this count.
static TOTAL_BYTES: Atomic<usize> = Atomic::new(0);

/// A JIT compiler maps the head of such a file as code, only to make it known.
pub(crate) fn jit_dump_in(mapping: &Mapping) -> Option<&MappedFile> {
    match &mapping.backing {
        Backing::File(file, 0) if file.is_named(c"jit-", c".dump") => Some(file),
        _ => None,
    }
}

pub(crate) struct Space {
    executable: Option<MappedFile>,
    /// By rising address.
    code: KVec<Mapping>,
    jit_dump: Option<MappedFile>,
    /// Its part of [`TOTAL_BYTES`].
    bytes: usize,
}

impl Space {
    pub(crate) const WHOLE: Range<u64> = 0..u64::MAX;

    pub(crate) fn capture(mm: &LockedMm<'_>, flags: Flags) -> Result<Arc<Self>> {
        let mut space = Self {
            executable: mm.executable(),
            code: KVec::new(),
            jit_dump: None,
            bytes: 0,
        };
        for mapping in mm.code(Self::WHOLE) {
            match jit_dump_in(&mapping) {
                Some(dump) => space.jit_dump = Some(dump.clone()),
                None => space.code.push(mapping, flags)?,
            }
        }
        // Under overlayfs, only the mapped file has the stamp of what really runs.
        let mapped = space
            .code
            .iter()
            .find_map(|mapping| match &mapping.backing {
                Backing::File(file, _) if file.has_path_of(space.executable.as_ref()?) => {
                    Some(file)
                }
                _ => None,
            });
        space.executable = mapped.cloned().or(space.executable.take());
        space.bytes = size_of::<Self>() + space.code.capacity() * size_of::<Mapping>();
        TOTAL_BYTES.add(space.bytes, Relaxed);
        Ok(Arc::new(space, flags)?)
    }

    /// The memory that all spaces take.
    pub(crate) fn total_bytes() -> usize {
        TOTAL_BYTES.load(Relaxed)
    }

    pub(crate) fn jit_dump(&self) -> Option<&MappedFile> {
        self.jit_dump.as_ref()
    }

    pub(crate) fn same_as(&self, other: &Self) -> bool {
        core::ptr::eq(self, other)
            || self.executable == other.executable && self.code[..] == other.code[..]
    }

    fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        let index = self
            .code
            .partition_point(|mapping| mapping.range.end <= address);
        self.code
            .get(index)
            .filter(|mapping| mapping.range.start <= address)
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        TOTAL_BYTES.fetch_sub(self.bytes, Relaxed);
    }
}

/// An address space at one moment.
pub(crate) struct View {
    /// The mappings that have been replaced since, the earliest first.
    pub(crate) replaced: KVec<Mapping>,
    /// All of it, after that.
    pub(crate) later: Arc<Space>,
}

impl View {
    pub(crate) fn executable(&self) -> Option<&MappedFile> {
        self.later.executable.as_ref()
    }

    /// The addresses around `address` that are sure to lie in its `mapping` too.
    pub(crate) fn extent_of(&self, mapping: &Mapping, address: u64) -> Range<u64> {
        // A mapping that came later may have grown over one that it has replaced.
        match self.replaced.is_empty() {
            true => mapping.range.clone(),
            false => address..address,
        }
    }

    /// This may also find what came only later, but not where a sample can lie.
    pub(crate) fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        let replaced = self
            .replaced
            .iter()
            .find(|mapping| mapping.range.contains(&address));
        replaced.or_else(|| self.later.mapping_at(address))
    }
}
