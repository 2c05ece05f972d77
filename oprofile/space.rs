// SPDX-License-Identifier: GPL-2.0

//! A copy of the code mappings of an address space.

use kernel::{
    alloc::Flags,
    prelude::*,
    sync::Arc, //
};
use kext::{
    mm::{
        LockedMm,
        Mapping, //
    },
    path::MappedFile, //
};

pub(crate) struct Space {
    executable: Option<MappedFile>,
    /// By rising address.
    code: KVec<Mapping>,
}

impl Space {
    pub(crate) fn capture(mm: &LockedMm<'_>, flags: Flags) -> Result<Arc<Self>> {
        let mut code = KVec::new();
        for mapping in mm.code() {
            code.push(mapping, flags)?;
        }
        let executable = mm.executable();
        Ok(Arc::new(Self { executable, code }, flags)?)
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
