// SPDX-License-Identifier: MIT OR Apache-2.0

//! The processes that are there already, from `/proc`.

use crate::convert::{Converter, FileIdentity, Host, NewMapping};
use foldhash::{HashMap, HashSet};
use procfs::process::{all_processes, Process};
use std::{fs, os::unix::ffi::OsStrExt};

/// A thread to open events for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// The thread's id, or -1 for whatever runs on a CPU.
    pub tid: i32,
    /// Whether only a child's exec is to switch the events on.
    pub waits_for_exec: bool,
    /// Whether the user has named it, so that a refusal is an error.
    pub is_required: bool,
}

pub fn all_pids() -> Vec<i32> {
    let processes = all_processes().into_iter().flatten().flatten();
    processes.map(|process| process.pid).collect()
}

/// The process that a thread belongs to.
pub fn process_of(tid: i32) -> i32 {
    let status = fs::read(format!("/proc/{tid}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let tgid = status
        .lines()
        .find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    tgid.unwrap_or(tid)
}

/// These processes and their descendants, without the daemon itself.
pub fn with_descendants(roots: &[i32]) -> Vec<i32> {
    let mut children = HashMap::<i32, Vec<i32>>::default();
    for stat in all_processes()
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|process| process.stat())
    {
        children.entry(stat.ppid).or_default().push(stat.pid);
    }
    let (mut waiting, mut found) = (roots.to_vec(), HashSet::default());
    while let Some(pid) = waiting.pop() {
        if pid != std::process::id() as i32 && found.insert(pid) {
            waiting.extend(children.remove(&pid).unwrap_or_default());
        }
    }
    found.into_iter().collect()
}

pub fn threads_of(pid: i32) -> Vec<i32> {
    let entries = fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

/// One line of `/proc/PID/maps`, if it is of code. The `procfs` crate would refuse or change a path
/// that is not UTF-8.
fn code_in(line: &[u8]) -> Option<NewMapping<'_>> {
    let mut fields = line.splitn(6, |byte| *byte == b' ');
    let mut next = || str::from_utf8(fields.next()?).ok();
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let ((start, end), access) = (
        next()?.split_once('-')?,
        next().filter(|it| it.contains('x'))?,
    );
    let (offset, (major, minor), inode) = (hex(next()?)?, next()?.split_once(':')?, next()?);
    Some(NewMapping {
        start: hex(start)?,
        end: hex(end)?,
        offset,
        identity: FileIdentity::Inode {
            device: rustix::fs::makedev(hex(major)? as u32, hex(minor)? as u32),
            inode: inode.parse().ok()?,
            generation: 0,
        },
        is_shared: access.ends_with('s'),
        name: fields.next().unwrap_or_default().trim_ascii_start(),
    })
}

/// Tells `converter` what a process has mapped now. That holds for samples from `time` on.
pub fn describe(converter: &mut Converter<impl Host>, pid: i32, time: u64) {
    let Ok(stat) = Process::new(pid).and_then(|process| process.stat()) else {
        return;
    };
    let threads = threads_of(pid);
    for &tid in &threads {
        if let Ok(name) = fs::read(format!("/proc/{pid}/task/{tid}/comm")) {
            converter.rename(
                (pid, tid),
                name.strip_suffix(b"\n").unwrap_or(&name),
                time,
                false,
            );
        }
    }
    // A main thread that has ended before the others shows no mappings.
    let read = |tid: &i32| {
        fs::read(format!("/proc/{pid}/task/{tid}/maps"))
            .ok()
            .filter(|it| !it.is_empty())
    };
    let Some((maps, tid)) = threads.iter().find_map(|tid| Some((read(tid)?, *tid))) else {
        return;
    };
    let program = fs::read_link(format!("/proc/{pid}/task/{tid}/exe")).unwrap_or_default();
    let mut mappings = Vec::from_iter(maps.split(|byte| *byte == b'\n').filter_map(code_in));
    mappings.sort_by_key(|mapping| mapping.name != program.as_os_str().as_bytes());

    let living = threads
        .into_iter()
        .filter(|tid| *tid != pid || stat.state != 'Z');
    converter.replace_process(pid, stat.ppid, living);
    mappings
        .into_iter()
        .for_each(|mapping| converter.map(pid, mapping, time));
}

#[test]
fn a_path_keeps_its_spaces_and_bytes() {
    let mapping = code_in(b"1000-3000 r-xp 00002000 fe:01 77     /a b\xff (deleted)").unwrap();
    assert_eq!(
        (mapping.start, mapping.end, mapping.offset),
        (0x1000, 0x3000, 0x2000)
    );
    assert_eq!(mapping.name, b"/a b\xff (deleted)");
    assert_eq!(
        code_in(b"1000-3000 rwxs 00000000 00:00 0 ").unwrap().name,
        b""
    );
    assert!(code_in(b"1000-3000 rw-p 00000000 00:00 0 [heap]").is_none());
}

/// Whether we may be in a pid namespace other than the initial one, whose number is fixed.
pub fn has_outsiders() -> bool {
    !fs::read_link("/proc/self/ns/pid").is_ok_and(|it| it.as_os_str() == "pid:[4026531836]")
}
