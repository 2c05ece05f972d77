// SPDX-License-Identifier: MIT OR Apache-2.0

//! A copy of the vDSO, which has no file.

use crate::proc_files;
use procfs::process::{MMapPath, MemoryMaps, Process};
use rustix::fs::{memfd_create, MemfdFlags};
use std::{fs::File, io::Write, os::unix::fs::FileExt};

/// Copies our own vDSO, which is that of every 64-bit process.
pub fn copy() -> Option<File> {
    let process = Process::myself().ok()?;
    let maps: MemoryMaps = proc_files::parse(&process, "maps")?;
    let (start, end) = maps
        .iter()
        .find(|map| map.pathname == MMapPath::Vdso)?
        .address;
    let mut bytes = vec![0; (end - start) as usize];
    process.mem().ok()?.read_exact_at(&mut bytes, start).ok()?;
    let mut copy = File::from(memfd_create("vdso", MemfdFlags::CLOEXEC).ok()?);
    copy.write_all(&bytes).ok().map(|()| copy)
}
