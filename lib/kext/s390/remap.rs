// SPDX-License-Identifier: GPL-2.0

//! What the current thread may do to its code mappings, going by the system call that it is in.

use crate::{
    mm::Intent,
    shim::{
        self,
        *, //
    }, //
};

/// For a thread that has just taken its address space's write lock.
#[inline]
pub fn intent() -> Intent {
    let mut call = kext_mapping_call::default();
    // SAFETY: `call` is valid for writes.
    if !unsafe { shim::kext_get_mapping_call(&mut call) } {
        return Intent::Anything;
    }
    let [start, length, protection, flags, ..] = call.arguments;
    let change = |length: u64, adds_code| Intent::Change {
        replaces: start..start.saturating_add(length),
        adds_code,
    };
    let is_code = protection & KEXT_PROT_EXEC != 0;
    match call.number {
        _ if call.is_loading => Intent::Load,
        KEXT_NR_FORK | KEXT_NR_VFORK | KEXT_NR_CLONE | KEXT_NR_CLONE3 => Intent::Fork,
        KEXT_NR_MMAP if flags & KEXT_MAP_FIXED == 0 => change(0, is_code),
        KEXT_NR_MMAP if flags & KEXT_MAP_HUGETLB == 0 => change(length, is_code),
        KEXT_NR_MPROTECT => change(length, is_code),
        KEXT_NR_MUNMAP => change(length, false),
        KEXT_NR_MREMAP if flags & KEXT_MREMAP_FIXED == 0 => change(length.max(1), false),
        // Zero only asks where the heap ends.
        KEXT_NR_BRK if start != 0 => change(call.heap_end.saturating_sub(start), false),
        KEXT_NR_BRK | KEXT_NR_MADVISE => change(0, false),
        _ => Intent::Anything,
    }
}
