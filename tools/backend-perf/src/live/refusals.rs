// SPDX-License-Identifier: MIT OR Apache-2.0

//! Saying why the kernel has refused an event or a ring, and which command changes that.

use anyhow::{anyhow, Error};
use procfs::process::Process;
use rustix::io::Errno;
use std::{fs, io};

/// What has been asked for, in the order of the rights that it needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    OwnPrograms,
    Kernel,
    Machine,
}

/// A setting of the kernel's, such as `perf_event_paranoid`.
pub fn setting(name: &str) -> Option<i64> {
    fs::read_to_string(format!("/proc/sys/kernel/{name}"))
        .ok()?
        .trim()
        .parse()
        .ok()
}

fn has_seccomp_filter() -> bool {
    let status = Process::myself().and_then(|process| process.status());
    status.is_ok_and(|status| status.seccomp == Some(2))
}

/// Whether `error` is about rights.
pub fn is_forbidden(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::ACCESS | Errno::PERM)
    )
}

/// Explains a failure of `perf_event_open`. `task` is the process that was to be followed, if any.
pub fn of_event(error: &io::Error, wish: Wish, task: Option<i32>) -> Error {
    let (most, what) = match wish {
        Wish::OwnPrograms => (2, "profile their own programs"),
        Wish::Kernel => (1, "sample the kernel"),
        Wish::Machine => (0, "profile the whole system"),
    };
    let (errno, paranoid) = (Errno::from_io_error(error), setting("perf_event_paranoid"));
    match (errno, paranoid, task) {
        (Some(Errno::PERM | Errno::NOSYS), Some(_), _) if has_seccomp_filter() => anyhow!(
            "a seccomp filter, as in a container, forbids perf_event_open. Start the container \
             with --cap-add=PERFMON or --security-opt seccomp=unconfined, or profile it from the host"
        ),
        (Some(Errno::NOSYS), ..) => anyhow!("this kernel has no CONFIG_PERF_EVENTS; boot one that has"),
        (_, Some(level), _) if is_forbidden(error) && level > most => anyhow!(
            "kernel.perf_event_paranoid is {level}, so ordinary users may not {what}. Use sudo, or \
             run: sudo sysctl kernel.perf_event_paranoid={most}"
        ),
        (_, _, Some(pid)) if is_forbidden(error) => {
            anyhow!("process {pid} is another user's, or has more rights than we have; use sudo")
        }
        (Some(Errno::MFILE), ..) => anyhow!(
            "each thread needs two descriptors for each CPU, and there are too few. Raise their \
             limit with ulimit -Hn as root, or profile the whole system"
        ),
        (Some(Errno::BUSY), ..) => anyhow!(
            "CPU measurement is in use. End the other profile, or choose the timer with -e TIMER"
        ),
        _ if is_forbidden(error) => anyhow!(
            "perf_event_open is forbidden: {error}. A security module such as SELinux may have \
             logged why; use sudo"
        ),
        _ => anyhow!("perf cannot sample this event: {error}. Choose another, or the timer with -e TIMER"),
    }
}

/// Explains a failure to map even the smallest rings, which need `bytes` in all.
pub fn of_ring(error: &io::Error, bytes: u64) -> Error {
    match is_forbidden(error) {
        true => anyhow!(
            "perf's rings need {} KiB of locked memory, which is more than this user has left. Raise \
             ulimit -l, or run: sudo sysctl kernel.perf_event_mlock_kb={}",
            bytes >> 10,
            2 * setting("perf_event_mlock_kb").unwrap_or(0).max(1024)
        ),
        false => anyhow!("cannot map perf's rings: {error}. Free some memory"),
    }
}
