// SPDX-License-Identifier: GPL-2.0

//! A copy of the code mappings of an address space.

use kernel::{
    alloc::Flags,
    prelude::*,
    sync::Arc, //
};
use kext::{
    mm::{
        Backing,
        LockedMm,
        Mapping, //
    },
    path::MappedFile, //
};

pub(crate) struct Space {
    executable: Option<MappedFile>,
    /// By rising address.
    code: KVec<Mapping>,
    /// A JIT compiler maps the head of this file as code, only to make it known.
    jit_dump: Option<MappedFile>,
}

impl Space {
    pub(crate) fn capture(mm: &LockedMm<'_>, flags: Flags) -> Result<Arc<Self>> {
        let mut space = Self {
            executable: mm.executable(),
            code: KVec::new(),
            jit_dump: None,
        };
        for mapping in mm.code() {
            match mapping.backing {
                Backing::File(file, 0) if file.is_named(c"jit-", c".dump") => {
                    space.jit_dump = Some(file)
                }
                _ => space.code.push(mapping, flags)?,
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
        space.executable = mapped.cloned().or(space.executable);
        Ok(Arc::new(space, flags)?)
    }

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + self.code.capacity() * size_of::<Mapping>()
    }

    pub(crate) fn jit_dump(&self) -> Option<&MappedFile> {
        self.jit_dump.as_ref()
    }

    pub(crate) fn same_as(&self, other: &Self) -> bool {
        self.executable == other.executable && self.code[..] == other.code[..]
    }

    pub(crate) fn executable(&self) -> Option<&MappedFile> {
        self.executable.as_ref()
    }

    pub(crate) fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        let index = self
            .code
            .partition_point(|mapping| mapping.range.end <= address);
        self.code
            .get(index)
            .filter(|mapping| mapping.range.start <= address)
    }
}
