// SPDX-License-Identifier: MIT OR Apache-2.0

//! Mounts oprofilefs on first use in the guest, as systemd's automount unit does elsewhere.

use anyhow::{ensure, Context, Result};
use rustix::{
    ioctl::{ioctl, opcode, IntegerSetter, Opcode},
    mount::{mount, MountFlags},
};
use std::{
    ffi::CString,
    fs::{self, File},
    io::{self, Read},
    os::fd::AsRawFd,
};

const MOUNT_POINT: &str = "/dev/oprofile";

// From linux/auto_fs.h.
const AUTOFS_IOC_READY: Opcode = opcode::none(0x93, 0x60);
const AUTOFS_IOC_FAIL: Opcode = opcode::none(0x93, 0x61);
const TOKEN: std::ops::Range<usize> = 8..12;

fn answer<const OPCODE: Opcode>(root: &File, token: u32) -> Result<()> {
    // SAFETY: Both ioctls take the token by value.
    Ok(unsafe { ioctl(root, IntegerSetter::<OPCODE>::new_usize(token as usize)) }?)
}

fn main() -> Result<()> {
    // autofs lets our process group see under the mount point, so nobody else may be in it.
    let group = rustix::process::setsid()?.as_raw_nonzero();
    let (mut requests, kernel_end) = io::pipe()?;
    let options = format!(
        "fd={},pgrp={group},minproto=5,maxproto=5,direct",
        kernel_end.as_raw_fd()
    );
    fs::create_dir_all(MOUNT_POINT)?;
    mount(
        "automount",
        MOUNT_POINT,
        "autofs",
        MountFlags::empty(),
        &*CString::new(options)?,
    )
    .context("cannot mount autofs")?;
    let root = File::open(MOUNT_POINT)?;
    drop(kernel_end);
    println!("ready");

    let mut packet = [0; 512];
    // The kernel writes whole packets, and closes the pipe when autofs is unmounted.
    while let length @ 1.. = requests.read(&mut packet)? {
        ensure!(length >= TOKEN.end, "a request is cut short");
        let token = u32::from_ne_bytes(packet[TOKEN].try_into()?);
        match mount(
            "nodev",
            MOUNT_POINT,
            "oprofilefs",
            MountFlags::empty(),
            None,
        ) {
            Ok(()) => answer::<AUTOFS_IOC_READY>(&root, token)?,
            Err(_) => answer::<AUTOFS_IOC_FAIL>(&root, token)?,
        }
    }
    Ok(())
}
