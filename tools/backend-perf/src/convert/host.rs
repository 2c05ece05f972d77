// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the converter needs to know beside perf's records.

use super::{
    names::CgroupLook,
    spaces::{FileId, Mapping},
};
use oprofile_record::ProcessId;
use std::path::PathBuf;

/// What a record says of the file that it maps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FileIdentity {
    /// The file's place in its file system. The generation is 0 where it is not known.
    Inode {
        device: u64,
        inode: u64,
        generation: u64,
    },
    BuildId(Vec<u8>),
    Unknown,
}

/// A file that has been mapped as code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MappedFile {
    /// The file's path for the process that has mapped it.
    pub path: PathBuf,
    pub identity: FileIdentity,
}

/// The machine that the records are of: the running one, or what is left of a recorded one.
pub trait Host {
    /// Notes a new mapping of `file`. `lineage` has the process, its parent, and so on.
    fn add_file(&mut self, file: MappedFile, mapping: &Mapping, lineage: &[i32]) -> FileId;

    /// The collector's number for what `file` held at `time`. It is handed over if need be.
    fn number(&mut self, file: FileId, mapping: &Mapping, pid: i32, time: u64) -> u64;

    /// Notes that a process has generated code, and returns its birth.
    fn add_generator(&mut self, pid: i32, forked: u64) -> u64;

    /// Notes that a process has got generated code from an ancestor, by a fork.
    fn add_heir(&mut self, _process: ProcessId, _ancestor: ProcessId) {}

    /// Notes the jitdump file of a process that generates code.
    fn add_jit_dump(&mut self, pid: i32, file: FileId, mapping: &Mapping);

    /// Hands over the names of generated code, because the process has ended or runs another program.
    fn end_generator(&mut self, pid: i32);

    /// The cgroup that a process is in now, if that can be found out.
    fn cgroup_of(&mut self, _pid: i32) -> Option<CgroupLook> {
        None
    }

    /// Whether the idle task has nothing to do at this address.
    fn is_idle(&self, address: u64) -> bool;
}
