// SPDX-License-Identifier: MIT OR Apache-2.0

//! Mounting oprofilefs on `/dev/oprofile`, and reading and writing its files.

use crate::uapi::OPROFILE_SUPER_MAGIC;
use anyhow::{bail, Context, Result};
use oprofile_plan::Platform;
use procfs::{FromRead, MountEntry};
use rustix::{
    io::Errno,
    mount::{MountFlags, UnmountFlags},
};
use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

const MOUNT_POINT: &str = "/dev/oprofile";

/// The path of one of the files.
pub fn path(name: &str) -> PathBuf {
    Path::new(MOUNT_POINT).join(name)
}

/// Whether oprofilefs is mounted. Asking does not set off an automount.
pub fn is_mounted() -> bool {
    let text = fs::read("/proc/self/mounts").unwrap_or_default();
    let mounts = Vec::<MountEntry>::from_read(String::from_utf8_lossy(&text).as_bytes());
    let is_ours =
        |mount: &MountEntry| mount.fs_file == MOUNT_POINT && mount.fs_vfstype == "oprofilefs";
    mounts.is_ok_and(|mounts| mounts.iter().any(is_ours))
}

/// Mounts oprofilefs unless that is done. The kernel loads the modules when it needs them.
pub fn mount() -> Result<()> {
    // This sets off the automount, where there is one.
    if rustix::fs::statfs(path("enable")).is_ok_and(|fs| fs.f_type as u32 == OPROFILE_SUPER_MAGIC) {
        return Ok(());
    }
    // An automount that has failed is there, but cannot be looked at.
    match fs::create_dir(MOUNT_POINT) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        made => made.with_context(|| format!("cannot make {MOUNT_POINT}"))?,
    }
    let is_known =
        || fs::read_to_string("/proc/filesystems").is_ok_and(|all| all.contains("oprofilefs"));
    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    match rustix::mount::mount("nodev", MOUNT_POINT, "oprofilefs", flags, None) {
        Err(errno) if errno != Errno::PERM && !is_known() => {
            // A kernel without the modules is to keep no trace of them.
            let _ = fs::remove_dir(MOUNT_POINT);
            let (modules, them) = match Platform::current() {
                Platform::IbmZ => (
                    "hwsampler.ko, oprofile_glue.ko and oprofile.ko",
                    "them in that order",
                ),
                Platform::Other => ("oprofile.ko", "it"),
            };
            bail!("Kernel doesn't support oprofile. Install {modules} where modprobe looks, or insmod {them}")
        }
        result => result.with_context(|| format!("cannot mount oprofilefs on {MOUNT_POINT}")),
    }
}

/// Unmounts oprofilefs, and unloads the oprofile module unless that is built in.
pub fn unload() -> Result<()> {
    if is_mounted() {
        rustix::mount::unmount(MOUNT_POINT, UnmountFlags::empty())
            .with_context(|| format!("cannot unmount {MOUNT_POINT}; close what is open there"))?;
    }
    if Path::new("/sys/module/oprofile/initstate").exists() {
        log::info!("Unloading oprofile module");
        rustix::system::delete_module(c"oprofile", 0)
            .context("cannot unload oprofile; is oprofilefs mounted elsewhere too?")?;
    }
    Ok(())
}

/// Tells one mount from the next, and so one load of the module from the next.
pub fn mount_id() -> Result<String> {
    let file = path("pointer_size").metadata().context(MOUNT_POINT)?;
    Ok(format!(
        "{}.{}.{}",
        file.ctime(),
        file.ctime_nsec(),
        file.ino()
    ))
}

/// Reads a file's text.
pub fn read_text(name: &str) -> Result<String> {
    fs::read_to_string(path(name))
        .with_context(|| format!("cannot read {MOUNT_POINT}/{name}; run opcontrol --init as root"))
}

/// Reads a number.
pub fn read(name: &str) -> Result<u64> {
    let number = read_text(name)?.trim().parse();
    number.with_context(|| format!("{MOUNT_POINT}/{name} holds no number"))
}

/// Writes a number.
pub fn write(name: &str, value: u64) -> io::Result<()> {
    OpenOptions::new()
        .write(true)
        .open(path(name))?
        .write_all(value.to_string().as_bytes())
}

/// Writes a setting, and explains a refusal.
pub fn set(knob: &str, value: u64) -> Result<()> {
    write(knob, value)
        .with_context(|| format!("cannot write {value} to {knob}; is another daemon sampling?"))
}
