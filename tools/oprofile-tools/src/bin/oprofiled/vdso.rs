// SPDX-License-Identifier: MIT OR Apache-2.0

//! A copy of the vDSO, which has no file.

use rustix::fs::MemfdFlags;
use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::FileExt,
};

/// Ours is that of every 64-bit process.
pub fn copy() -> io::Result<File> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let line = maps.lines().find(|line| line.ends_with(" [vdso]"));
    let bounds = line.unwrap_or_default().split(['-', ' ']).take(2);
    let bounds: Vec<_> = bounds
        .flat_map(|hex| u64::from_str_radix(hex, 16))
        .collect();
    let [start, end] = bounds[..] else {
        return Err(io::ErrorKind::NotFound.into());
    };
    let mut bytes = vec![0; (end - start) as usize];
    File::open("/proc/self/mem")?.read_exact_at(&mut bytes, start)?;
    let mut copy = File::from(rustix::fs::memfd_create("vdso", MemfdFlags::CLOEXEC)?);
    copy.write_all(&bytes).map(|()| copy)
}
