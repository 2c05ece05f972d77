// SPDX-License-Identifier: GPL-2.0

//! Holding on to files that programs have mapped.

use crate::{
    inode::{
        Inode,
        Stamp, //
    },
    shim, //
};
use core::{
    mem::ManuallyDrop,
    ops::Deref,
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

/// Tells paths apart, and the states of their files.
///
/// Once nothing holds the path, only the same file can get the same id, because of its stamp.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId {
    mount: usize,
    dentry: usize,
    /// The state of the file.
    pub stamp: Stamp,
    /// The [`Path::name_hash`] of the path.
    pub name_hash: u32,
}

/// A reference to an open file that gives access to its path alone.
///
/// Unlike an [`OwnedPath`], it can be dropped in atomic context.
///
/// # Invariants
///
/// We own a reference to `file`.
pub struct MappedFile {
    file: NonNull<bindings::file>,
    stamp: Stamp,
    name_hash: u32,
}

// SAFETY: `fput` works from any thread.
unsafe impl Send for MappedFile {}
// SAFETY: Only the path and the inode are read, which never change.
unsafe impl Sync for MappedFile {}

impl MappedFile {
    /// # Safety
    ///
    /// `file` must be null, or a reference that the caller gives up.
    pub(crate) unsafe fn from_owned(file: *mut bindings::file) -> Option<Self> {
        // INVARIANT: By the safety requirements.
        let mut this = Self {
            file: NonNull::new(file)?,
            stamp: Stamp::default(),
            name_hash: 0,
        };
        (this.stamp, this.name_hash) = (this.inode().stamp(), this.path().name_hash());
        Some(this)
    }

    /// The file that the current task would find at `/directory/name`, if that is cached.
    ///
    /// It follows no link. It may sleep for memory, and finds nothing in a context that cannot.
    pub fn find_cached(directory: &CStr, name: &CStr) -> Option<Self> {
        let (directory, name) = (directory.as_char_ptr(), name.as_char_ptr());
        // SAFETY: Both are C strings. The shim returns null or a reference that we own.
        unsafe { Self::from_owned(shim::kext_open_cached(directory, name)) }
    }

    /// # Safety
    ///
    /// `file` must be null, or an open file.
    pub(crate) unsafe fn from_borrowed(file: *mut bindings::file) -> Option<Self> {
        let file = NonNull::new(file)?;
        // SAFETY: By the safety requirements, we can take a reference.
        unsafe { Self::from_owned(bindings::get_file(file.as_ptr())) }
    }

    /// The path by which it was opened.
    pub fn path(&self) -> &Path {
        // SAFETY: The file is open, and its path is valid and constant until it is closed.
        unsafe { Path::from_raw(shim::kext_file_user_path(self.file.as_ptr())) }
    }

    /// The inode that has the file's data and stamp.
    pub fn inode(&self) -> &Inode {
        // SAFETY: The file is open, and its inode is valid and constant until it is closed.
        unsafe { Inode::from_raw((*self.file.as_ptr()).f_inode) }
    }

    /// The file's state when this reference was first taken.
    pub fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    /// Identifies the path by which the file was opened, and its state when we came upon it.
    pub fn id(&self) -> FileId {
        let path = self.path().as_raw();
        FileId {
            mount: path.mnt.addr(),
            dentry: path.dentry.addr(),
            stamp: self.stamp,
            name_hash: self.name_hash,
        }
    }

    /// Whether both files were opened by the same path.
    pub fn has_path_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.path().as_raw(), other.path().as_raw());
        (ours.mnt, ours.dentry) == (theirs.mnt, theirs.dentry)
    }

    /// Whether the last part of that path begins and ends like this.
    pub fn is_named(&self, prefix: &CStr, suffix: &CStr) -> bool {
        let (prefix, suffix) = (prefix.as_char_ptr(), suffix.as_char_ptr());
        // SAFETY: The file is open, and the others are C strings.
        unsafe { shim::kext_file_is_named(self.file.as_ptr(), prefix, suffix) }
    }

    /// Holds the file without keeping it open.
    pub fn paths(&self) -> Paths {
        // SAFETY: The file is open, and its path is valid and constant until it is closed.
        let contents = unsafe { Path::from_raw(shim::kext_file_real_path(self.file.as_ptr())) };
        Paths {
            name: self.path().hold(),
            contents: contents.hold(),
        }
    }
}

/// The two ways to a file, which are one unless a file system such as overlayfs lies between.
#[derive(Clone)]
pub struct Paths {
    /// The path by which the file was opened.
    pub name: OwnedPath,
    /// The path of the inode that has the file's data and stamp.
    pub contents: OwnedPath,
}

impl Clone for MappedFile {
    fn clone(&self) -> Self {
        // SAFETY: By the type invariants, the file is open.
        unsafe { bindings::get_file(self.file.as_ptr()) };
        // INVARIANT: We have just taken a reference.
        Self { ..*self }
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
        unsafe { bindings::fput(self.file.as_ptr()) }
    }
}

/// A file and the mount that it was reached through.
///
/// # Invariants
///
/// Both are valid, and the dentry is positive.
#[repr(transparent)]
pub struct Path(bindings::path);

impl Path {
    /// # Safety
    ///
    /// `path` must be that of a file which stays open for `'a`.
    unsafe fn from_raw<'a>(path: *const bindings::path) -> &'a Self {
        // SAFETY: By the safety requirements; `Path` is a transparent wrapper.
        unsafe { &*path.cast() }
    }

    pub(crate) fn as_raw(&self) -> &bindings::path {
        &self.0
    }

    fn hold(&self) -> OwnedPath {
        // SAFETY: By the type invariants, the path is valid.
        unsafe { bindings::path_get(&self.0) };
        // INVARIANT: We have just taken the references.
        OwnedPath(Self(self.0))
    }

    /// A hash that changes when the file is given another name or directory.
    pub fn name_hash(&self) -> u32 {
        // SAFETY: By the type invariants, the path is valid.
        unsafe { shim::kext_path_name_hash(&self.0) }
    }

    /// The present state of the file.
    pub fn stamp(&self) -> Stamp {
        // SAFETY: By the type invariants, the dentry is held and positive, and so keeps its inode.
        unsafe { Inode::from_raw(shim::kext_path_inode(&self.0)) }.stamp()
    }

    /// Gives the current task a close-on-exec `O_PATH` descriptor, if `tell` takes its number.
    pub fn open_descriptor(&self, tell: impl FnOnce(u32) -> Result) -> Result {
        let reservation = FileDescriptorReservation::get_unused_fd_flags(O_CLOEXEC)?;
        // SAFETY: By the type invariants, the path is valid.
        let file = from_err_ptr(unsafe { shim::kext_path_open(&self.0) })?;
        let file = NonNull::new(file).ok_or(EIO)?.cast::<File>();
        // SAFETY: We own the only reference to a new file, so nobody is in `fdget_pos` on it.
        let file = unsafe { ARef::from_raw(file) };
        tell(reservation.reserved_fd())?;
        reservation.fd_install(file);
        Ok(())
    }
}

/// A [`Path`] that is held. Dropping it may sleep.
///
/// # Invariants
///
/// We own a reference to both the mount and the dentry.
pub struct OwnedPath(Path);

// SAFETY: `path_put` works from any thread.
unsafe impl Send for OwnedPath {}

impl OwnedPath {
    /// Hands both references to the caller.
    pub(crate) fn into_raw(self) -> bindings::path {
        ManuallyDrop::new(self).0 .0
    }
}

impl Deref for OwnedPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Clone for OwnedPath {
    fn clone(&self) -> Self {
        self.hold()
    }
}

impl Drop for OwnedPath {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, we own the references.
        unsafe { bindings::path_put(self.as_raw()) }
    }
}
