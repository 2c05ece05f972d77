// SPDX-License-Identifier: MIT OR Apache-2.0

//! Which CPUs are online, and hearing of those that come.

use anyhow::{Context, Result};
use oprofile_events::counting::parse_cpus;
use rustix::net::{
    bind, netlink, recv, socket_with, AddressFamily, RecvFlags, SocketFlags, SocketType,
};
use std::{collections::BTreeSet, fs, os::fd::OwnedFd};

/// The multicast group of the kernel's own device events.
const KERNEL_EVENTS: u32 = 1;

pub fn online_cpus() -> Result<BTreeSet<u32>> {
    let list =
        fs::read_to_string("/sys/devices/system/cpu/online").context("cannot list the CPUs")?;
    let ranges = list
        .split(',')
        .map(parse_cpus)
        .collect::<Result<Vec<_>>>()?;
    Ok(ranges.into_iter().flatten().map(|cpu| cpu as u32).collect())
}

/// A socket that hears of devices at once, also of a CPU that has been away for only a moment.
pub fn listen() -> Option<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        flags,
        Some(netlink::KOBJECT_UEVENT),
    )
    .ok()?;
    bind(&socket, &netlink::SocketAddrNetlink::new(0, KERNEL_EVENTS)).ok()?;
    Some(socket)
}

/// The CPUs that have come online or gone offline since the last call.
pub fn take_changes(socket: &OwnedFd) -> BTreeSet<u32> {
    let (mut message, mut changed) = ([0; 64], BTreeSet::new());
    while let Ok((length, _)) = recv(socket, &mut message, RecvFlags::empty()) {
        let text = String::from_utf8_lossy(&message[..length]);
        let heading = text
            .split('\0')
            .next()
            .and_then(|line| line.split_once("@/devices/system/cpu/cpu"));
        if let Some(("online" | "offline", cpu)) = heading {
            changed.extend(cpu.parse::<u32>());
        }
    }
    changed
}
