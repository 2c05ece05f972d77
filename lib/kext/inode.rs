// SPDX-License-Identifier: GPL-2.0

//! The state and the cached contents of a file. No function here sleeps.

use crate::shim;
use core::ptr;
use kernel::{
    bindings,
    page::PAGE_SIZE,
    types::Opaque, //
};

/// The state of a file at one moment. Times are in nanoseconds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    /// The file's number in its file system.
    pub inode: u64,
    /// The file's length in bytes.
    pub size: u64,
    /// When the file's contents were last changed, or are said to have been.
    pub mtime: u64,
    /// When anything about the file was last changed.
    pub ctime: u64,
    /// The number of the file's file system.
    pub device: u32,
    /// The generation tells the file from those that have had its number before.
    pub generation: u32,
    /// The number of the file's names.
    pub links: u32,
    /// A hash of the file's mode, owner and group.
    pub access: u32,
}

impl Stamp {
    /// Whether both stamps are states of one file.
    pub fn is_of_same_file(&self, other: &Self) -> bool {
        (self.inode, self.device, self.generation) == (other.inode, other.device, other.generation)
    }
}

/// A file, apart from its names.
#[repr(transparent)]
pub struct Inode(Opaque<bindings::inode>);

impl Inode {
    /// # Safety
    ///
    /// `inode` must stay valid for `'a`.
    pub(crate) unsafe fn from_raw<'a>(inode: *mut bindings::inode) -> &'a Self {
        // SAFETY: By the safety requirements; `Inode` is a transparent wrapper.
        unsafe { &*inode.cast() }
    }

    /// The file's present state.
    pub fn stamp(&self) -> Stamp {
        let mut now = shim::kext_stamp::default();
        // SAFETY: The inode is valid, and `now` is valid for writes.
        unsafe { shim::kext_inode_stamp(self.0.get(), &mut now) };
        Stamp {
            inode: now.inode,
            size: now.size,
            mtime: now.mtime,
            ctime: now.ctime,
            device: now.device,
            generation: now.generation,
            links: now.links,
            access: now.access,
        }
    }

    /// `false` only if no process has it mapped as code.
    pub fn may_have_code_mapping(&self) -> bool {
        // SAFETY: The inode is valid.
        unsafe { shim::kext_inode_may_have_code_mapping(self.0.get()) }
    }

    /// Shows `function` the file's first page, if that is in the page cache.
    pub fn with_head<R>(&self, function: impl FnOnce(&Head) -> R) -> Option<R> {
        let mut folio = ptr::null_mut();
        // SAFETY: The inode is valid, and `folio` is valid for writes.
        let page = unsafe { shim::kext_inode_map_head(self.0.get(), &mut folio) };
        (!page.is_null()).then(|| {
            // INVARIANT: The page stays mapped until the next statement.
            let result = function(&Head(page.cast()));
            // SAFETY: Both come from the call above.
            unsafe { shim::kext_inode_unmap_head(page, folio) };
            result
        })
    }
}

/// The first page of a file. Another CPU may be writing to it.
///
/// # Invariants
///
/// The pointer is valid for reads of `PAGE_SIZE` bytes.
pub struct Head(*const u8);

impl Head {
    /// Copies `N` bytes from `offset` on, if they lie in the page.
    #[inline]
    pub fn read<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        // SAFETY: By the type invariants and the check. The read is volatile, as that of memory
        // which user space can change.
        (offset <= PAGE_SIZE - N)
            .then(|| unsafe { self.0.add(offset).cast::<[u8; N]>().read_volatile() })
    }
}
