// SPDX-License-Identifier: MIT OR Apache-2.0

//! The records that tell of forks, execs, exits and mappings.

use super::{Converter, OUTSIDER};
use crate::convert::{
    host::{FileIdentity, Host, MappedFile},
    spaces::{Backing, FileId, Mapping, NewMapping, Process},
};
use foldhash::HashSet;
use linux_perf_event_reader::{
    constants::{PERF_RECORD_MISC_FORK_EXEC, PERF_RECORD_MISC_MMAP_BUILD_ID},
    CpuMode, EventRecord, ForkOrExitRecord, Mmap2FileId, RawEventRecord, RecordType,
};
use oprofile_record::{ProcessId, ThreadName};
use std::{ffi::OsStr, io, os::unix::ffi::OsStrExt};

/// Where an `MMAP2` record has the length of its build id.
const BUILD_ID_LENGTH_AT: usize = 32;
const LONGEST_BUILD_ID: u8 = 20;

/// Parses a record. The parser itself would panic at a build id that is too long.
pub fn parse<'a>(raw: &RawEventRecord<'a>) -> io::Result<EventRecord<'a>> {
    if raw.record_type == RecordType::MMAP2 && raw.misc & PERF_RECORD_MISC_MMAP_BUILD_ID != 0 {
        let mut data = raw.data;
        data.skip(BUILD_ID_LENGTH_AT)?;
        if data.read_u8()? > LONGEST_BUILD_ID {
            return Err(io::ErrorKind::InvalidData.into());
        }
    }
    raw.parse()
}

/// Whether a mapping's file, if it has one, only serves as memory.
fn is_anonymous(new: &NewMapping<'_>) -> bool {
    !new.name.starts_with(b"/")
        || new.name.starts_with(b"//")
        || new.name.starts_with(b"/anon_hugepage")
        || new.name == b"/dev/zero"
        || new.is_shared && new.name.ends_with(b" (deleted)")
}

/// A JIT compiler maps the head of such a file as code, only to make it known.
fn is_jit_dump(new: &NewMapping<'_>) -> bool {
    let name = new
        .name
        .rsplit(|byte| *byte == b'/')
        .next()
        .unwrap_or_default();
    new.offset == 0 && name.starts_with(b"jit-") && name.ends_with(b".dump")
}

impl<H: Host> Converter<H> {
    pub(super) fn follow(&mut self, record: EventRecord<'_>, misc: u16, time: u64) {
        let keeps_history = self.rules.hardware_interval_ns.is_some();
        match record {
            // perf makes up such a fork for each process that was there before it.
            EventRecord::Fork(fork) if misc & PERF_RECORD_MISC_FORK_EXEC != 0 => {
                self.process(fork.pid).threads.insert(fork.tid);
            }
            EventRecord::Fork(fork) => self.fork(&fork, time),
            EventRecord::Comm(comm) => {
                if comm.is_execve {
                    self.end_generator(comm.pid);
                    self.process(comm.pid).exec(time, keeps_history);
                }
                self.rename(
                    (comm.pid, comm.tid),
                    &comm.name.as_slice(),
                    time,
                    comm.is_execve,
                );
            }
            EventRecord::Exit(exit) => {
                self.names.exit(exit.tid, time);
                let process = self.process(exit.pid);
                process.threads.remove(&exit.tid);
                if process.threads.is_empty() {
                    process.ended = Some(time);
                    self.end_generator(exit.pid);
                }
            }
            EventRecord::Mmap(map) if map.is_executable && map.cpu_mode == CpuMode::User => {
                let new = NewMapping {
                    start: map.address,
                    end: map.address.saturating_add(map.length),
                    offset: map.page_offset,
                    name: &map.path.as_slice(),
                    identity: FileIdentity::Unknown,
                    is_shared: false,
                };
                self.map(map.pid, new, time);
            }
            EventRecord::Mmap2(map)
                if map.protection & libc::PROT_EXEC as u32 != 0
                    && map.cpu_mode == CpuMode::User =>
            {
                let new = NewMapping {
                    start: map.address,
                    end: map.address.saturating_add(map.length),
                    offset: map.page_offset,
                    name: &map.path.as_slice(),
                    identity: match map.file_id {
                        Mmap2FileId::BuildId(id) => FileIdentity::BuildId(id),
                        Mmap2FileId::InodeAndVersion(file) => FileIdentity::Inode {
                            device: rustix::fs::makedev(file.major, file.minor),
                            inode: file.inode,
                            generation: file.inode_generation,
                        },
                    },
                    is_shared: map.flags & libc::MAP_SHARED as u32 != 0,
                };
                self.map(map.pid, new, time);
            }
            _ => {}
        }
    }

    fn process(&mut self, pid: i32) -> &mut Process {
        self.processes
            .entry(pid)
            .or_insert_with(|| Process::new(pid, 0))
    }

    /// Notes the name that a thread has from `time` on. It is given as its process's id and its own.
    pub fn rename(&mut self, (pid, tid): (i32, i32), name: &[u8], time: u64, is_exec: bool) {
        if pid != OUTSIDER {
            self.names.rename(tid, ThreadName::new(name), time);
            self.look_at_cgroup(pid, time, is_exec);
        }
    }

    pub(super) fn look_at_cgroup(&mut self, pid: i32, time: u64, is_exec: bool) {
        if pid > OUTSIDER {
            (self.names).look_at(pid, time, is_exec, || self.host.cgroup_of(pid));
        }
    }

    fn fork(&mut self, fork: &ForkOrExitRecord, time: u64) {
        if fork.pid != OUTSIDER {
            self.look_at_cgroup(fork.ppid, time, false);
            (self.names).fork((fork.ppid, fork.ptid), (fork.pid, fork.tid), time);
        }
        if fork.pid != fork.tid {
            self.process(fork.pid).threads.insert(fork.tid);
            return;
        }
        if self.processes.contains_key(&fork.pid) {
            // Late samples of the process that has had this id may still be waiting.
            self.end_round(time);
            self.end_generator(fork.pid);
        }
        match self
            .processes
            .get(&fork.ppid)
            .filter(|_| fork.ppid != OUTSIDER)
            .map(|parent| parent.fork(fork.pid, time))
        {
            Some(child) => self.processes.insert(fork.pid, child),
            None => self.processes.remove(&fork.pid),
        };
    }

    /// Adds a mapping that a process has had since `time`.
    pub fn map(&mut self, pid: i32, new: NewMapping<'_>, time: u64) {
        if new.start >= new.end || pid == OUTSIDER {
            return;
        }
        let mut mapping = Mapping {
            start: new.start,
            end: new.end,
            offset: new.offset,
            backing: Backing::Anonymous,
            since: time,
        };
        let is_vdso = new.name == b"[vdso]";
        if is_vdso && self.rules.has_own_vdso {
            mapping.backing = Backing::Vdso;
        } else if is_vdso || !is_anonymous(&new) {
            let (is_dump, lineage) = (is_jit_dump(&new), self.process(pid).lineage);
            let file = MappedFile {
                path: OsStr::from_bytes(new.name).into(),
                identity: new.identity,
            };
            let file = self.host.add_file(file, &mapping, &lineage);
            if is_dump {
                self.birth_of_generator(pid);
                return self.host.add_jit_dump(pid, file, &mapping);
            }
            mapping.backing = Backing::File(file);
            // Some kernels give the vDSO's address as its offset.
            mapping.offset *= u64::from(!is_vdso);
        } else if new.name != b"[vsyscall]" {
            // The host has to look at the process while that lives.
            self.birth_of_generator(pid);
        }
        let keeps_history = self.rules.hardware_interval_ns.is_some();
        self.process(pid).map(mapping, keeps_history);
    }

    pub(super) fn birth_of_generator(&mut self, pid: i32) -> u64 {
        let Some(process) = self.processes.get_mut(&pid) else {
            return 0;
        };
        *process.birth.get_or_insert_with(|| {
            let birth = self.host.add_generator(pid, process.forked);
            let tgid = pid as u64;
            for &ancestor in &process.generators {
                self.host.add_heir(ProcessId { tgid, birth }, ancestor);
            }
            // A late sample in code that a child has inherited can come after the child's end.
            if process.ended.is_some() {
                self.host.end_generator(pid);
            }
            birth
        })
    }

    fn end_generator(&mut self, pid: i32) {
        if self
            .processes
            .get(&pid)
            .is_some_and(|process| process.birth.is_some())
        {
            self.host.end_generator(pid);
        }
    }

    /// Begins a process afresh, with these threads and no code. [`Converter::map`] is to follow.
    pub fn replace_process(
        &mut self,
        pid: i32,
        parent: i32,
        threads: impl IntoIterator<Item = i32>,
    ) {
        let mut process = Process::new(pid, 0);
        process.lineage[1] = parent;
        process.threads = threads.into_iter().collect();
        self.processes.insert(pid, process);
    }

    /// The processes that have not ended.
    pub fn living(&self) -> Vec<i32> {
        let living = self
            .processes
            .iter()
            .filter(|(_, process)| process.ended.is_none());
        living.map(|(pid, _)| *pid).collect()
    }

    /// Forgets every process, and returns those that have not ended.
    pub fn take_living(&mut self) -> Vec<i32> {
        let living = self.living();
        living.iter().for_each(|pid| self.end_generator(*pid));
        self.processes.clear();
        self.names.doubt_all();
        living
    }

    /// Forgets what no sample after `time` can need. Returns whether anything waits to be forgotten.
    pub fn forget_old(&mut self, time: u64) -> bool {
        let (horizon, mut is_waiting) = (time.saturating_sub(self.history_ns()), false);
        self.processes.retain(|_, process| {
            let is_kept = process.ended.is_none_or(|ended| ended >= horizon);
            is_waiting |= is_kept && (process.forget_before(horizon) || process.ended.is_some());
            is_kept
        });
        (self.names).forget_before(horizon, |pid| self.processes.contains_key(&pid));
        is_waiting
    }

    /// The files that samples can still lie in.
    pub fn files_in_use(&self) -> HashSet<FileId> {
        self.processes.values().flat_map(Process::files).collect()
    }
}
