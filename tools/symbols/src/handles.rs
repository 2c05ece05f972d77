// SPDX-License-Identifier: MIT OR Apache-2.0

//! Files that are held by `O_PATH` descriptors.

use std::{
    fs::File,
    io,
    os::{fd::AsRawFd, unix::fs::OpenOptionsExt},
    path::PathBuf,
};

/// A path that leads to what `handle` stands for, whatever happens to its name.
pub fn link_to(handle: &File) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// Opens what an `O_PATH` descriptor stands for. To open a device or a FIFO could do anything.
pub fn reopen_regular(handle: &File) -> io::Result<File> {
    if !handle.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut options = File::options();
    // Without `O_NONBLOCK`, a lease on the file would make the open wait.
    options.read(true).custom_flags(libc::O_NONBLOCK);
    options.open(link_to(handle))
}
