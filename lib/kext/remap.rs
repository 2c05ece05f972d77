// SPDX-License-Identifier: GPL-2.0

//! What the current thread may do to its code mappings, going by the system call that it is in.

use crate::{
    inode::Inode,
    mapping::Intent,
    shim::{
        self,
        *, //
    }, //
};

/// For a thread that has just taken its address space's write lock.
#[inline]
pub(crate) fn intent() -> Intent {
    let mut arguments = [0; 4];
    // SAFETY: It writes no more than four arguments.
    let number = unsafe { shim::kext_get_mapping_call(arguments.as_mut_ptr()) };
    let [start, length, protection, flags] = arguments;
    let change = |length: u64, adds_code| Intent::Change {
        replaces: start..start.saturating_add(length),
        adds_code,
    };
    let is_code = protection & KEXT_PROT_EXEC != 0;
    match number {
        KEXT_CALL_LOAD => Intent::Load,
        KEXT_CALL_FORK => Intent::Fork,
        KEXT_CALL_MMAP if flags & KEXT_MAP_FIXED == 0 => change(0, is_code),
        KEXT_CALL_MMAP if flags & KEXT_MAP_HUGETLB == 0 => change(length, is_code),
        KEXT_CALL_MPROTECT => change(length, is_code),
        KEXT_CALL_MUNMAP => change(length, false),
        KEXT_CALL_MREMAP if flags & KEXT_MREMAP_FIXED == 0 => change(length.max(1), false),
        KEXT_CALL_MADVISE => change(0, false),
        _ => Intent::Anything,
    }
}

/// Shows `function` the file that the current thread is asking `mmap` for, if it is in that call.
pub fn with_file_being_mapped(function: impl FnOnce(&Inode)) {
    // SAFETY: It only reads the current task.
    let file = unsafe { shim::kext_get_mmap_file() };
    if !file.is_null() {
        // SAFETY: We own a reference to the file, which keeps its inode valid.
        function(unsafe { Inode::from_raw(shim::kext_file_real_inode(file)) });
        // SAFETY: That reference is not used again.
        unsafe { kernel::bindings::fput(file) };
    }
}
