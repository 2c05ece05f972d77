// SPDX-License-Identifier: GPL-2.0

//! Listing the code in an address space.

use crate::{
    mapping::{
        Backing,
        Mapping, //
    },
    path::MappedFile,
    shim, //
};
use core::ops::Range;
use kernel::{
    mm::{
        virt::VmaRef,
        MmWithUser, //
    },
    page::PAGE_SHIFT, //
};

/// An address space whose mappings cannot change. No method sleeps.
///
/// # Invariants
///
/// The mmap lock is held for `'a`.
pub struct LockedMm<'a>(&'a MmWithUser);

impl<'a> LockedMm<'a> {
    /// # Safety
    ///
    /// The mmap lock must be held for `'a`, and no mapping may change in that time.
    pub(crate) unsafe fn assume_locked(mm: &'a MmWithUser) -> Self {
        // INVARIANT: By the safety requirements.
        Self(mm)
    }

    /// Calls `function` under the read lock, if that can be had at once.
    pub fn try_with<R>(mm: &MmWithUser, function: impl FnOnce(&LockedMm<'_>) -> R) -> Option<R> {
        let _guard = mm.mmap_read_trylock()?;
        // INVARIANT: The guard outlives the call.
        Some(function(&LockedMm(mm)))
    }

    /// The address space itself.
    pub fn mm(&self) -> &'a MmWithUser {
        self.0
    }

    /// The program that was executed.
    pub fn executable(&self) -> Option<MappedFile> {
        // SAFETY: The mm is valid. The shim returns null or a reference that we own.
        unsafe { MappedFile::from_owned(shim::kext_mm_get_exe_file(self.0.as_raw())) }
    }

    /// The number of all its mappings.
    pub fn mappings(&self) -> usize {
        // SAFETY: The mm is valid.
        unsafe { shim::kext_mm_map_count(self.0.as_raw()) as usize }
    }

    /// The executable mappings that reach into `range`, by rising address.
    pub fn code(&self, range: Range<u64>) -> impl Iterator<Item = Mapping<MappedFile>> + '_ {
        let next = move |last: &Mapping<_>| self.first_code(last.range.end..range.end);
        core::iter::successors(self.first_code(range), next)
    }

    /// Returns `None` if `range` holds code. Otherwise it returns `range`, perhaps widened by more
    /// addresses that hold none.
    #[inline]
    pub fn data_around(&self, range: &Range<u64>) -> Option<Range<u64>> {
        let mut around = range.clone();
        // SAFETY: By the type invariants, the lock is held.
        unsafe { shim::kext_range_is_data(self.0.as_raw(), &mut around.start, &mut around.end) }
            .then_some(around)
    }

    fn first_code(&self, range: Range<u64>) -> Option<Mapping<MappedFile>> {
        if range.is_empty() {
            return None;
        }
        // SAFETY: By the type invariants, the lock is held.
        let raw = unsafe {
            shim::kext_find_code_vma(self.0.as_raw(), range.start as usize, range.end as usize)
        };
        if raw.is_null() {
            return None;
        }
        // SAFETY: The lock keeps the VMA, its fields and its reference to the file.
        let (vma, file, page, is_vdso) = unsafe {
            (
                VmaRef::from_raw(raw),
                MappedFile::from_borrowed(shim::kext_vma_file(raw)),
                (*raw).vm_pgoff as u64,
                shim::kext_vma_is_vdso(raw),
            )
        };
        Some(Mapping {
            range: vma.start() as u64..vma.end() as u64,
            backing: match file {
                Some(file) => Backing::File(file, page << PAGE_SHIFT),
                None if is_vdso => Backing::Vdso,
                None => Backing::Anonymous,
            },
        })
    }
}
