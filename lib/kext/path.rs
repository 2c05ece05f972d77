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

/// The state of a file at one moment. Times are in nanoseconds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    inode: u64,
    /// Its length in bytes.
    pub size: u64,
    /// When its contents were last changed, or are said to have been.
    pub mtime: u64,
    /// When anything about it was.
    pub ctime: u64,
    /// How many names it has.
    pub links: u32,
    name_hash: u32,
}

/// Tells paths apart, and the states of their files.
///
/// Once nothing holds the path, only the same file can get the same id, because of its stamp.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(usize, usize, pub Stamp);

/// A reference to an open file that gives access to its path alone.
///
/// Unlike a [`Path`], it can be dropped in atomic context.
///
/// # Invariants
///
/// We own a reference to the file.
pub struct MappedFile(NonNull<bindings::file>, Stamp);

// SAFETY: `fput` works from any thread.
unsafe impl Send for MappedFile {}
// SAFETY: Only the path is read, which never changes.
unsafe impl Sync for MappedFile {}

impl MappedFile {
    /// # Safety
    ///
    /// `file` must be null, or a reference that the caller gives up.
    pub(crate) unsafe fn from_owned(file: *mut bindings::file) -> Option<Self> {
        let file = NonNull::new(file)?;
        let mut now = shim::kext_stamp::default();
        // SAFETY: By the safety requirements, the file is open.
        unsafe { shim::kext_file_stamp(file.as_ptr(), &mut now) };
        let stamp = Stamp {
            inode: now.inode,
            size: now.size,
            mtime: now.mtime,
            ctime: now.ctime,
            links: now.links,
            name_hash: now.name_hash,
        };
        // INVARIANT: By the safety requirements.
        Some(Self(file, stamp))
    }

    /// The file that the current task would find at `name`, if that takes no I/O.
    ///
    /// It may sleep for memory, and finds nothing in a context that cannot. If `name` is itself
    /// the mount point of a network file, the current task may also wait for that server.
    pub fn find_cached(name: &CStr) -> Option<Self> {
        // SAFETY: `name` is a C string. The shim returns null or a reference that we own.
        unsafe { Self::from_owned(shim::kext_open_cached(name.as_char_ptr())) }
    }

    /// # Safety
    ///
    /// `file` must be null, or an open file.
    pub(crate) unsafe fn from_borrowed(file: *mut bindings::file) -> Option<Self> {
        let file = NonNull::new(file)?;
        // SAFETY: By the safety requirements, we can take a reference.
        unsafe { Self::from_owned(bindings::get_file(file.as_ptr())) }
    }

    fn raw_path(&self) -> &bindings::path {
        // SAFETY: The file is open, and its path is valid and constant until it is closed.
        unsafe { &*shim::kext_file_user_path(self.0.as_ptr()) }
    }

    /// Identifies the path by which the file was opened, and its state when we came upon it.
    pub fn id(&self) -> FileId {
        let path = self.raw_path();
        FileId(path.mnt.addr(), path.dentry.addr(), self.1)
    }

    /// Whether both were opened by the same path.
    pub fn has_path_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.raw_path(), other.raw_path());
        (ours.mnt, ours.dentry) == (theirs.mnt, theirs.dentry)
    }

    /// Whether the last part of that path begins and ends like this.
    pub fn is_named(&self, prefix: &CStr, suffix: &CStr) -> bool {
        let (prefix, suffix) = (prefix.as_char_ptr(), suffix.as_char_ptr());
        // SAFETY: The file is open, and the others are C strings.
        unsafe { shim::kext_file_is_named(self.0.as_ptr(), prefix, suffix) }
    }

    /// Holds the file without keeping it open.
    pub fn paths(&self) -> Paths {
        // SAFETY: The file is open, and keeps both paths alive.
        unsafe {
            Paths {
                name: Path::get(self.raw_path()),
                contents: Path::get(&*shim::kext_file_real_path(self.0.as_ptr())),
            }
        }
    }
}

/// The two ways to a file, which are one unless a file system such as overlayfs lies between.
pub struct Paths {
    /// That by which it was opened.
    pub name: Path,
    /// That which its data and its stamp are of.
    pub contents: Path,
}

impl Clone for MappedFile {
    fn clone(&self) -> Self {
        // SAFETY: By the type invariants, the file is open.
        unsafe { bindings::get_file(self.0.as_ptr()) };
        // INVARIANT: We have just taken a reference.
        Self(self.0, self.1)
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
    /// # Safety
    ///
    /// `path` must be valid.
    unsafe fn get(path: &bindings::path) -> Self {
        // SAFETY: By the safety requirements.
        unsafe { bindings::path_get(path) };
        // INVARIANT: We have just taken the references.
        Self(*path)
    }

    /// Hands both references to the caller.
    pub(crate) fn into_raw(self) -> bindings::path {
        ManuallyDrop::new(self).0
    }

    /// Whether it has been given another name or directory since `stamp`.
    pub fn is_renamed_since(&self, stamp: &Stamp) -> bool {
        // SAFETY: By the type invariants, the path is valid.
        unsafe { shim::kext_path_name_hash(&self.0) != stamp.name_hash }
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

impl Clone for Path {
    fn clone(&self) -> Self {
        // SAFETY: By the type invariants, the path is valid.
        unsafe { Self::get(&self.0) }
    }
}

impl Drop for Path {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, we own the references.
        unsafe { bindings::path_put(&self.0) }
    }
}
