// SPDX-License-Identifier: MIT OR Apache-2.0

//! Files that are held by `O_PATH` descriptors.

use rustix::fs::{openat, openat2, Mode, OFlags, ResolveFlags};
use std::{
    fs::File,
    io,
    os::{fd::AsRawFd, unix::fs::OpenOptionsExt},
    path::{Component, Path, PathBuf},
};

const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC).union(OFlags::NOFOLLOW);

/// A descriptor for what `path` leads to. Getting it opens nothing.
pub fn handle_of(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(libc::O_PATH)
        .open(path)
}

/// A descriptor for `path` under the directory `root`. No link is followed on the way.
pub fn handle_under(root: &File, path: &Path) -> io::Result<File> {
    let mut names = path.components().filter(|part| *part != Component::RootDir);
    names.try_fold(root.try_clone()?, |parent, name| match name {
        Component::Normal(name) => Ok(openat(parent, name, HANDLE, Mode::empty())?.into()),
        _ => Err(io::ErrorKind::InvalidFilename.into()),
    })
}

/// A descriptor for the perf map of the process that has the id `pid` and the root directory `root`.
pub fn handle_of_jit_map(root: &File, pid: i32) -> io::Result<File> {
    let path = format!("/tmp/perf-{pid}.map");
    // `/tmp` may be a link, which only Linux 5.6 and later can follow without leaving the root.
    let handle = openat2(root, &path, HANDLE, Mode::empty(), ResolveFlags::IN_ROOT);
    handle
        .map(File::from)
        .or_else(|_| handle_under(root, path.as_ref()))
}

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
