// SPDX-License-Identifier: GPL-2.0

//! Where a file's mount lies, and being told of unmounts.

use crate::{
    path::Path,
    shim, //
};
use core::ptr::NonNull;
use kernel::{
    bindings,
    prelude::*, //
};

/// The current thread is about to unmount a file system, unless that is in use.
#[derive(Clone, Copy)]
pub struct Unmount {
    /// The number of the file system.
    pub device: u32,
    /// `false` if the thread has its rights only in a user namespace.
    pub is_by_admin: bool,
}

impl Unmount {
    /// For a thread that has just been granted `capability`. It may sleep if this finds one.
    ///
    /// # Safety
    ///
    /// `namespace` must be the valid user namespace of that check.
    #[inline]
    pub(crate) unsafe fn current(
        namespace: *const bindings::user_namespace,
        capability: c_int,
    ) -> Option<Self> {
        let (mut device, mut is_by_admin) = (0, false);
        // SAFETY: By the safety requirements; the last two are valid for writes.
        unsafe { shim::kext_get_unmount(namespace, capability, &mut device, &mut is_by_admin) }
            .then_some(Self {
                device,
                is_by_admin,
            })
    }
}

/// Waits until the files that kernel threads have dropped are really closed.
pub fn finish_closes() {
    // SAFETY: It only waits, and runs closes that are due.
    unsafe { shim::kext_finish_closes() }
}

impl Path {
    /// The number of the file system that its mount shows.
    pub fn device(&self) -> u32 {
        // SAFETY: The path is valid.
        unsafe { shim::kext_path_device(self.as_raw()) }
    }

    /// Whether both paths lie on one mount.
    pub fn shares_mount_with(&self, other: &Self) -> bool {
        self.as_raw().mnt == other.as_raw().mnt
    }

    /// Whether the path lies on the mount of the current task's root directory.
    pub fn is_on_current_root(&self) -> bool {
        // SAFETY: The path is valid.
        unsafe { shim::kext_path_is_on_current_root(self.as_raw()) }
    }

    /// Whether the path's mount has been taken out of the tree, so that its text begins there.
    pub fn is_detached(&self) -> bool {
        // SAFETY: The path is valid.
        unsafe { shim::kext_path_is_detached(self.as_raw()) }
    }

    /// The path as the current task would spell it, if that fits into `buffer`. Does not sleep.
    pub fn text<'a>(&self, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        self.text_of(false, buffer)
    }

    /// Like [`Path::text`], for the place where its mount is attached.
    pub fn mount_text<'a>(&self, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        self.text_of(true, buffer)
    }

    fn text_of<'a>(&self, mount_only: bool, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let (start, size) = (buffer.as_mut_ptr().cast(), buffer.len().try_into().ok()?);
        // SAFETY: The path is valid, and `buffer` is valid for writes of that size.
        let text = unsafe { shim::kext_path_text(self.as_raw(), mount_only, start, size) };
        // SAFETY: What is not null is a C string in `buffer`.
        NonNull::new(text.cast_mut()).map(|_| unsafe { CStr::from_char_ptr(text) }.to_bytes())
    }
}
