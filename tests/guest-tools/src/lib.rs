// SPDX-License-Identifier: MIT OR Apache-2.0

//! The event buffer's ioctls, for the helpers that stand in for the daemon.

use oprofile_backend_oprofilefs::uapi::*;
use rustix::ioctl::{ioctl, opcode, Getter, Opcode, Setter};
use std::{
    fs::File,
    io,
    os::fd::{FromRawFd, OwnedFd},
};

const MAGIC: u8 = OPROFILE_IOC_MAGIC as u8;
const EXTEND: Opcode = opcode::write::<u64>(MAGIC, OPROFILE_IOC_NR_EXTEND as u8);
const TAKE_FILE: Opcode = opcode::read::<oprofile_file>(MAGIC, OPROFILE_IOC_NR_TAKE_FILE as u8);
const TAKE_BOOKS: Opcode = opcode::read::<oprofile_books>(MAGIC, OPROFILE_IOC_NR_TAKE_BOOKS as u8);

/// Asks for the extended stream.
pub fn extend(buffer: &File) -> io::Result<()> {
    let version = OPROFILE_EXTENSION_VERSION.into();
    // SAFETY: This ioctl reads a `u64`.
    Ok(unsafe { ioctl(buffer, Setter::<EXTEND, u64>::new(version)) }?)
}

/// Takes the next file's two descriptors.
pub fn take_file(buffer: &File) -> io::Result<[OwnedFd; 2]> {
    // SAFETY: This ioctl fills in that structure.
    let file = unsafe { ioctl(buffer, Getter::<TAKE_FILE, oprofile_file>::new()) }?;
    // SAFETY: Both descriptors are new, and nothing else owns them.
    Ok([file.name, file.contents].map(|raw| unsafe { OwnedFd::from_raw_fd(raw as _) }))
}

/// Takes the next page of the books.
pub fn take_books(buffer: &File) -> io::Result<oprofile_books> {
    // SAFETY: This ioctl fills in that structure.
    Ok(unsafe { ioctl(buffer, Getter::<TAKE_BOOKS, oprofile_books>::new()) }?)
}
