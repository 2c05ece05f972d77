// SPDX-License-Identifier: MIT OR Apache-2.0

//! The profiler's files in `/dev/oprofile`.

use anyhow::{bail, Context, Result};
use oprofile_store::Event;
use oprofile_stream::uapi::OPROFILE_SUPER_MAGIC;
use rustix::{
    io::Errno,
    mount::{MountFlags, UnmountFlags},
};
use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

const MOUNT_POINT: &str = "/dev/oprofile";

/// The path of one of the files.
pub fn path(name: &str) -> PathBuf {
    Path::new(MOUNT_POINT).join(name)
}

/// Whether it is mounted. Asking does not set off an automount.
pub fn is_mounted() -> bool {
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    mounts.lines().any(|line| {
        line.split(' ')
            .skip(1)
            .take(2)
            .eq([MOUNT_POINT, "oprofilefs"])
    })
}

/// Mounts it unless that is done. The kernel loads the modules when it needs them.
pub fn mount() -> Result<()> {
    // This sets off the automount, where there is one.
    if rustix::fs::statfs(path("enable")).is_ok_and(|fs| fs.f_type as u32 == OPROFILE_SUPER_MAGIC) {
        return Ok(());
    }
    fs::create_dir_all(MOUNT_POINT).with_context(|| format!("cannot make {MOUNT_POINT}"))?;
    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    match rustix::mount::mount("nodev", MOUNT_POINT, "oprofilefs", flags, None) {
        Err(Errno::NODEV) => bail!(
            "Kernel doesn't support oprofile. Install hwsampler.ko, oprofile_glue.ko and \
             oprofile.ko where modprobe finds them, or insmod them in that order"
        ),
        result => result.with_context(|| format!("cannot mount oprofilefs on {MOUNT_POINT}")),
    }
}

/// Unmounts it if it is mounted.
pub fn unmount() -> Result<()> {
    if is_mounted() {
        rustix::mount::unmount(MOUNT_POINT, UnmountFlags::empty())
            .with_context(|| format!("cannot unmount {MOUNT_POINT}; close what is open there"))?;
    }
    Ok(())
}

/// Reads a number.
pub fn read(name: &str) -> Result<u64> {
    let read = || anyhow::Ok(fs::read_to_string(path(name))?.trim().parse()?);
    read().with_context(|| format!("cannot read {MOUNT_POINT}/{name}"))
}

/// Writes a number.
pub fn write(name: &str, value: u64) -> io::Result<()> {
    OpenOptions::new()
        .write(true)
        .open(path(name))?
        .write_all(value.to_string().as_bytes())
}

/// The event that the knobs select for the next start.
pub fn selected_event() -> Result<Event> {
    let (name, knob) = match read("timer/enabled")? {
        0 => (Event::HARDWARE, "hwsampling/hw_interval"),
        _ => (Event::TIMER, "timer/interval_ns"),
    };
    Ok(Event {
        name: name.into(),
        count: read(knob)?,
        unit_mask: 0,
    })
}
