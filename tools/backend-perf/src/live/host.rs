// SPDX-License-Identifier: MIT OR Apache-2.0

//! The running machine, as the converter sees it.

use super::{clock, files::Files};
use crate::convert::{CgroupLook, FileId, Host, MappedFile, Mapping};
use foldhash::HashMap;
use oprofile_record::{FileHandles, FileKind, HeldFile, ProcessId};
use oprofile_symbols::{
    handles::{handle_of, handle_of_jit_map},
    Kallsyms,
};
use procfs::process::Process;
use std::{
    fs::{self, File},
    io::BufReader,
    ops::Range,
};

/// What is needed to find a process's names of generated code after its end.
struct Generator {
    birth: u64,
    uid: u64,
    /// The process's id in its own namespace.
    own_pid: i32,
    root: Option<File>,
    dump: Option<File>,
}

#[derive(Default)]
pub struct RunningHost {
    pub files: Files,
    generators: HashMap<i32, Generator>,
    /// The kernel's functions in which a CPU waits, in rising order. Empty if they are not known.
    idle_code: Vec<Range<u64>>,
}

impl RunningHost {
    /// Finds out where CPUs wait. The idle task's other samples are of interrupts, which are work.
    pub fn find_idle_code(&mut self) {
        let names_a_wait = |name: &[u8]| {
            name.windows(4)
                .any(|part| [&b"idle"[..], b"halt"].contains(&part))
        };
        let kallsyms =
            File::open(Kallsyms::PATH).and_then(|file| Kallsyms::read(BufReader::new(file), true));
        self.idle_code = kallsyms.unwrap_or_default().functions(names_a_wait);
    }
}

/// The path in the unified hierarchy or, where that is not used, in systemd's or the CPU's.
fn cgroup_in(lines: &[u8]) -> Option<&[u8]> {
    let path_of = |controllers: &[u8]| {
        lines.split(|byte| *byte == b'\n').find_map(|line| {
            let mut fields = line.splitn(3, |byte| *byte == b':').skip(1);
            let (found, path) = (fields.next()?, fields.next()?);
            (found == controllers).then(|| path.strip_suffix(b" (deleted)").unwrap_or(path))
        })
    };
    let paths = || {
        [&b""[..], b"name=systemd", b"cpu,cpuacct", b"cpu"]
            .into_iter()
            .filter_map(path_of)
    };
    paths().find(|path| *path != b"/").or(paths().next())
}

#[test]
fn the_hierarchy_that_is_in_use_gives_the_cgroup() {
    for (lines, path) in [
        ("0::/a:b.scope\n", "/a:b.scope"),
        (
            "4:cpu,cpuacct:/docker/1\n1:name=systemd:/\n0::/\n",
            "/docker/1",
        ),
        ("1:name=systemd:/\n", "/"),
        ("0::/gone (deleted)\n", "/gone"),
    ] {
        assert_eq!(cgroup_in(lines.as_bytes()), Some(path.as_bytes()));
    }
}

impl Host for RunningHost {
    fn add_file(&mut self, file: MappedFile, mapping: &Mapping, lineage: &[i32]) -> FileId {
        self.files.add(file, mapping, lineage)
    }

    fn number(&mut self, file: FileId, mapping: &Mapping, pid: i32, time: u64) -> u64 {
        self.files.number(file, mapping, pid, time)
    }

    fn add_generator(&mut self, pid: i32, forked: u64) -> u64 {
        let stat = Process::new(pid).and_then(|process| process.stat());
        let tick_ns = 1_000_000_000 / procfs::ticks_per_second();
        // A birth of 0 would stand for a recording.
        let birth = stat
            .map_or(clock::to_boot(forked), |stat| stat.starttime * tick_ns)
            .max(1);
        let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let last_of = |key: &str| {
            let line = status.lines().find_map(|line| line.strip_prefix(key))?;
            line.split_whitespace().next_back()?.parse::<u32>().ok()
        };
        let root =
            handle_of(format!("/proc/{pid}/root").as_ref()).or_else(|_| handle_of("/".as_ref()));
        let generator = Generator {
            birth,
            uid: last_of("Uid:")
                .unwrap_or(rustix::process::geteuid().as_raw())
                .into(),
            own_pid: last_of("NStgid:").map_or(pid, |id| id as i32),
            root: root.ok(),
            dump: None,
        };
        self.generators.insert(pid, generator);
        birth
    }

    fn add_heir(&mut self, process: ProcessId, ancestor: ProcessId) {
        (self.files.handed).push_back(HeldFile::inherited_names(process, ancestor));
    }

    fn add_jit_dump(&mut self, pid: i32, file: FileId, mapping: &Mapping) {
        if let Some(generator) = self.generators.get_mut(&pid) {
            generator.dump = self.files.handle(file, mapping, pid);
        }
    }

    fn end_generator(&mut self, pid: i32) {
        let Some(Generator {
            birth,
            uid,
            own_pid,
            root,
            dump,
        }) = self.generators.remove(&pid)
        else {
            return;
        };
        let map = root.and_then(|root| handle_of_jit_map(&root, own_pid).ok());
        for (file, is_dump) in [(map, false), (dump, true)] {
            let process = ProcessId {
                tgid: pid as u64,
                birth,
            };
            self.files.handed.extend(file.map(|file| HeldFile {
                kind: FileKind::JitNames {
                    process,
                    uid,
                    is_dump,
                },
                handles: FileHandles::of(file).ok(),
                path: None,
                recorded_id: None,
                guard: None,
            }));
        }
    }

    fn cgroup_of(&mut self, pid: i32) -> Option<CgroupLook> {
        let lines = fs::read(format!("/proc/{pid}/cgroup")).ok()?;
        Some((cgroup_in(&lines)?.into(), clock::now()))
    }

    fn is_idle(&self, address: u64) -> bool {
        let index = self.idle_code.partition_point(|code| code.end <= address);
        self.idle_code.is_empty()
            || self
                .idle_code
                .get(index)
                .is_some_and(|code| code.contains(&address))
    }
}
