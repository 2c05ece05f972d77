// SPDX-License-Identifier: MIT OR Apache-2.0

//! The descendants of a command that outlive their parents.

use procfs::process::{all_processes, Process};
use rustix::process::{getpid, set_child_subreaper, waitpid, Pid, WaitOptions};
use std::io;

/// Makes this process the parent of every orphan among its descendants.
pub(crate) struct Orphans {
    /// The children that are no orphans, and that others wait for.
    own: Vec<i32>,
}

fn children() -> Vec<i32> {
    // Orphans go to the main thread. Not every kernel lists a thread's children.
    let listed = Process::myself().and_then(|own| own.task_main_thread()?.children());
    let search = |_| {
        let processes = all_processes().into_iter().flatten().flatten();
        let stats = processes.filter_map(|process| process.stat().ok());
        let own = stats.filter(|stat| stat.ppid == getpid().as_raw_nonzero().get());
        own.map(|stat| stat.pid).collect()
    };
    listed.map_or_else(search, |ids| ids.into_iter().map(|id| id as i32).collect())
}

impl Orphans {
    /// `own` are the children that this process has.
    pub fn adopt(own: Vec<i32>) -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        Ok(Self { own })
    }

    pub fn add_own(&mut self, child: i32) {
        self.own.push(child);
    }

    /// Lets go of the orphans that have ended, as init would, and returns the others.
    pub fn reap(&self) -> Vec<i32> {
        let orphans = children().into_iter().filter(|pid| !self.own.contains(pid));
        let lives =
            |pid: &i32| matches!(waitpid(Pid::from_raw(*pid), WaitOptions::NOHANG), Ok(None));
        orphans.filter(lives).collect()
    }
}
