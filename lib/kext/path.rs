// SPDX-License-Identifier: GPL-2.0

//! Holding on to files that programs have mapped.

use crate::shim;
use core::{
    mem::ManuallyDrop,
    ptr::NonNull, //
};
use kernel::{
    bindings,
    error::from_err_ptr,
    fs::{
        file::{
            flags::O_CLOEXEC,
            FileDescriptorReservation, //
        },
        File, //
    },
    prelude::*,
    sync::aref::ARef, //
};

/// Tells paths apart, for as long as something holds them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PathId(usize, usize);

/// A reference to an open file that gives access to its path alone.
///
/// Unlike a [`Path`], it can be dropped in atomic context.
///
/// # Invariants
///
/// We own a reference to the file.
pub struct MappedFile(NonNull<bindings::file>);

// SAFETY: `fput` works from any thread.
unsafe impl Send for MappedFile {}
// SAFETY: Only the path is read, which never changes.
unsafe impl Sync for MappedFile {}

impl MappedFile {
    /// # Safety
    ///
    /// `file` must be null, or a reference that the caller gives up.
    pub(crate) unsafe fn from_owned(file: *mut bindings::file) -> Option<Self> {
        // INVARIANT: By the safety requirements.
        NonNull::new(file).map(Self)
    }

    /// # Safety
    ///
    /// `file` must be null, or an open file.
    pub(crate) unsafe fn from_borrowed(file: *mut bindings::file) -> Option<Self> {
        let file = NonNull::new(file)?;
        // SAFETY: By the safety requirements.
        unsafe { bindings::get_file(file.as_ptr()) };
        // INVARIANT: We have just taken a reference.
        Some(Self(file))
    }

    fn raw_path(&self) -> &bindings::path {
        // SAFETY: The file is open, and its path is valid and constant until it is closed.
        unsafe { &*shim::kext_file_user_path(self.0.as_ptr()) }
    }

    /// Identifies the path by which the file was opened.
    pub fn id(&self) -> PathId {
        let path = self.raw_path();
        PathId(path.mnt.addr(), path.dentry.addr())
    }

    /// Holds that path without keeping the file open.
    pub fn path(&self) -> Path {
        let path = *self.raw_path();
        // SAFETY: The file keeps the path alive.
        unsafe { bindings::path_get(&path) };
        // INVARIANT: We have just taken the references.
        Path(path)
    }
}

impl PartialEq for MappedFile {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Drop for MappedFile {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, we own a reference.
        unsafe { bindings::fput(self.0.as_ptr()) }
    }
}

/// A file and the mount that it was reached through. Dropping it may sleep.
///
/// # Invariants
///
/// We own a reference to both the mount and the dentry.
pub struct Path(bindings::path);

// SAFETY: `path_put` works from any thread.
unsafe impl Send for Path {}

impl Path {
    /// Hands both references to the caller.
    pub(crate) fn into_raw(self) -> bindings::path {
        ManuallyDrop::new(self).0
    }

    /// Gives the current task a close-on-exec `O_PATH` descriptor, and returns its number.
    pub fn open_descriptor(&self) -> Result<u32> {
        let reservation = FileDescriptorReservation::get_unused_fd_flags(O_CLOEXEC)?;
        // SAFETY: By the type invariants, the path is valid.
        let file = from_err_ptr(unsafe { shim::kext_path_open(&self.0) })?;
        let file = NonNull::new(file).ok_or(EIO)?.cast::<File>();
        let descriptor = reservation.reserved_fd();
        // SAFETY: We own the only reference to a new file, so nobody is in `fdget_pos` on it.
        reservation.fd_install(unsafe { ARef::from_raw(file) });
        Ok(descriptor)
    }
}

impl Clone for Path {
    fn clone(&self) -> Self {
        // SAFETY: By the type invariants, the path is valid.
        unsafe { bindings::path_get(&self.0) };
        // INVARIANT: We have just taken the references.
        Self(self.0)
    }
}

impl Drop for Path {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, we own the references.
        unsafe { bindings::path_put(&self.0) }
    }
}
