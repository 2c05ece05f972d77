// SPDX-License-Identifier: MIT OR Apache-2.0

//! What each thread was called at each time, and which cgroup each process was in.
//!
//! perf has a record for each rename. It has none for a move between cgroups, so the converter looks
//! at a process now and then. Between two looks that differ, the cgroup is not known.

use foldhash::HashMap;
use oprofile_record::{TaskNames, ThreadName};
use std::sync::Arc;

/// The least time between two looks at one process, apart from those at an exec.
const LEAST_LOOK_GAP_NS: u64 = 20_000_000;

/// The path of a cgroup, and a time at which a process was in it.
pub type CgroupLook = (Arc<[u8]>, u64);

/// Values, each with the time from which it has held. The latest comes last.
#[derive(Default)]
struct Timeline<T>(Vec<(u64, T)>);

impl<T: Clone + Default> Timeline<T> {
    fn at(&self, time: u64) -> T {
        let index = self.0.partition_point(|(since, _)| *since <= time);
        let entry = self.0.get(index.saturating_sub(1));
        entry.map(|(_, value)| value.clone()).unwrap_or_default()
    }

    fn latest(&self) -> T {
        self.at(u64::MAX)
    }

    /// Sets the value from `since` on, in place of any later ones.
    fn set(&mut self, since: u64, value: T) {
        self.0
            .truncate(self.0.partition_point(|(other, _)| *other < since));
        self.0.push((since, value));
    }

    fn forget_before(&mut self, time: u64) {
        let old = self.0.partition_point(|(since, _)| *since <= time);
        self.0.drain(..old.saturating_sub(1));
    }
}

#[derive(Default)]
struct ThreadHistory {
    names: Timeline<ThreadName>,
    ended: Option<u64>,
}

#[derive(Default)]
struct ProcessHistory {
    births: Timeline<u64>,
    cgroups: Timeline<Option<Arc<[u8]>>>,
    /// Up to this time, its cgroups are known.
    looked: Option<u64>,
}

/// The names of all threads. A thread that gets an old id continues its history.
#[derive(Default)]
pub struct Names {
    threads: HashMap<i32, ThreadHistory>,
    processes: HashMap<i32, ProcessHistory>,
}

impl Names {
    pub fn rename(&mut self, tid: i32, name: ThreadName, time: u64) {
        let thread = self.threads.entry(tid).or_default();
        thread.names.set(time, name);
        thread.ended = None;
    }

    /// Notes that the thread `maker` has made another. Each is a process's id and its own.
    pub fn fork(&mut self, maker: (i32, i32), (pid, tid): (i32, i32), time: u64) {
        let name = self.threads.get(&maker.1).map(|it| it.names.at(time));
        self.rename(tid, name.unwrap_or_default(), time);
        if pid == tid {
            // A process that moves itself does so in order to start others there.
            let inherited = |it: &ProcessHistory| it.cgroups.at(time).or(it.cgroups.latest());
            let cgroup = self.processes.get(&maker.0).and_then(inherited);
            let child = self.processes.entry(pid).or_default();
            child.births.set(time, time);
            child.looked = cgroup.is_some().then_some(time);
            child.cgroups.set(time, cgroup);
        }
    }

    pub fn exit(&mut self, tid: i32, time: u64) {
        (self.threads.entry(tid)).and_modify(|thread| thread.ended = Some(time));
    }

    /// Takes every thread for ended, until it is named again. Records of exits may have been lost.
    pub fn doubt_all(&mut self) {
        for thread in self.threads.values_mut() {
            thread.ended.get_or_insert(0);
        }
    }

    /// Makes sure of the cgroup of a process at `time`, if that is due. At an exec it always is.
    pub fn look_at(
        &mut self,
        pid: i32,
        time: u64,
        is_exec: bool,
        look: impl FnOnce() -> Option<CgroupLook>,
    ) {
        let process = self.processes.entry(pid).or_default();
        let gap = if is_exec { 0 } else { LEAST_LOOK_GAP_NS };
        if process
            .looked
            .is_some_and(|looked| time < looked.saturating_add(gap))
        {
            return;
        }
        let Some((path, now)) = look() else {
            let looked = process.looked.replace(time);
            // It may have been moved in order to call exec, and have ended since.
            if is_exec {
                process.cgroups.set(looked.unwrap_or(time), None);
            }
            return;
        };
        let known = process.cgroups.latest();
        match process.looked.replace(now).filter(|_| known.is_some()) {
            None => process.cgroups.set(process.births.latest(), Some(path)),
            Some(_) if known.as_ref() == Some(&path) => {}
            Some(looked) => {
                process.cgroups.set(looked, None);
                // Whoever starts a container moves its process first, and then lets it call exec.
                let since = if is_exec { time } else { now };
                process.cgroups.set(since, Some(path));
            }
        }
    }

    pub fn at(&self, pid: i32, tid: i32, time: u64) -> TaskNames {
        let name_of = |tid| self.threads.get(&tid).map(|it| it.names.at(time));
        let process = self.processes.get(&pid);
        TaskNames {
            birth: process.map_or(0, |it| it.births.at(time)),
            thread: name_of(tid).unwrap_or_default(),
            process: name_of(pid).unwrap_or_default(),
            cgroup: process.and_then(|it| it.cgroups.at(time)),
            is_before_move: false,
        }
    }

    /// Forgets what no sample after `time` can need. A main thread's name lasts while `is_alive`.
    pub fn forget_before(&mut self, time: u64, is_alive: impl Fn(i32) -> bool) {
        self.threads.retain(|tid, thread| {
            thread.names.forget_before(time);
            thread.ended.is_none_or(|ended| ended >= time) || is_alive(*tid)
        });
        self.processes.retain(|pid, process| {
            process.births.forget_before(time);
            process.cgroups.forget_before(time);
            self.threads.contains_key(pid)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;

    fn described(names: &Names, pid: i32, tid: i32, second: u64) -> String {
        let names = names.at(pid, tid, second * SECOND);
        let cgroup = names.cgroup.as_deref().unwrap_or(b"?");
        let words = [names.process.as_bytes(), names.thread.as_bytes(), cgroup];
        format!(
            "{} {}",
            names.birth / SECOND,
            words.join(&b' ').escape_ascii()
        )
    }

    #[test]
    fn a_late_sample_gets_the_names_that_its_thread_had_then() {
        let mut names = Names::default();
        let seen = |path: &'static [u8], second| move || Some((path.into(), second * SECOND));
        names.rename(1, ThreadName::new(b"sh"), 0);
        names.look_at(1, 0, false, seen(b"/a", 0));
        names.fork((1, 1), (2, 2), SECOND);
        names.rename(2, ThreadName::new(b"server"), 3 * SECOND);
        names.look_at(2, 3 * SECOND, true, seen(b"/b", 4));
        names.fork((2, 2), (2, 3), 5 * SECOND);
        names.rename(3, ThreadName::new(b"worker"), 6 * SECOND);
        names.exit(2, 7 * SECOND);
        names.fork((1, 1), (2, 2), 8 * SECOND);

        assert_eq!(described(&names, 2, 2, 2), "1 sh sh ?");
        assert_eq!(described(&names, 2, 3, 5), "1 server server /b");
        assert_eq!(described(&names, 2, 3, 6), "1 server worker /b");
        assert_eq!(described(&names, 2, 2, 8), "8 sh sh /a");

        names.exit(2, 9 * SECOND);
        names.forget_before(10 * SECOND, |_| false);
        assert_eq!(described(&names, 2, 2, 8), "0   ?");
        assert_eq!(described(&names, 1, 1, 8), "0 sh sh /a");
    }
}
