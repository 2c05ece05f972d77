// SPDX-License-Identifier: MIT OR Apache-2.0

//! Numbering the threads and the containers of a document.

use super::ThreadInfo;
use crate::{text::printable, Arrangement, Container, Merge, Process};
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use oprofile_store::log::Thread;

pub(super) struct Threads {
    /// Whether processes and threads keep their ids.
    keeps_ids: [bool; 2],
    processes: IndexSet<Process, RandomState>,
    pub threads: IndexSet<ThreadInfo, RandomState>,
    pub containers: IndexSet<Container, RandomState>,
}

impl Threads {
    pub fn new(arrangement: &Arrangement) -> Self {
        let keeps_pids = !arrangement.merges(Merge::Tgid);
        Self {
            keeps_ids: [keeps_pids, keeps_pids && !arrangement.merges(Merge::Tid)],
            processes: IndexSet::default(),
            threads: IndexSet::default(),
            containers: IndexSet::default(),
        }
    }

    /// The index of a thread, unless nothing is known of it.
    pub fn index(&mut self, thread: &Thread) -> Option<usize> {
        (*thread != Thread::default()).then_some(())?;
        let mut process = Process::of(thread);
        if !self.keeps_ids[0] {
            (process.pid, process.birth) = (None, 0);
        }
        let container = Container::of(&thread.cgroup);
        let info = ThreadInfo {
            pid: process.pid,
            tid: Some(thread.tid).filter(|tid| *tid != 0 && self.keeps_ids[1]),
            name: printable(&thread.name),
            process_name: process.name.clone(),
            process_number: self.processes.insert_full(process).0,
            container: container.map(|container| self.containers.insert_full(container).0),
        };
        Some(self.threads.insert_full(info).0)
    }
}
