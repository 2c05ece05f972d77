// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding out whether a process is a JVM, and opening its memory.

use super::Process as ProcessKey;
use crate::{config::Config, proc_files};
use oprofile_hotspot::Jvm;
use oprofile_system::ancestor;
use procfs::process::{all_processes, MMapPath, MemoryMaps, Process};
use std::{fs::File, io};

/// Even the smallest JVM has so many threads.
const LEAST_THREADS: i64 = 6;

/// The running processes that are to be sampled, and may be JVMs.
pub fn candidates(config: &Config) -> Vec<ProcessKey> {
    let processes: Vec<_> = match &config.followed[..] {
        [] => (all_processes()
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.pid))
        .collect(),
        followed => followed.iter().map(|pid| *pid as i32).collect(),
    };
    let stats = processes
        .into_iter()
        .filter_map(|pid| Process::new(pid).ok()?.stat().ok());
    let threaded = stats.filter(|stat| stat.num_threads >= LEAST_THREADS);
    threaded
        .map(|stat| (stat.pid as u64, stat.starttime))
        .collect()
}

/// Opens the process, if it is a JVM that can be read. If it `asks_parent`, that may open it for us.
pub fn open((tgid, birth): ProcessKey, asks_parent: bool) -> Option<Jvm<File>> {
    // This holds the directory in `/proc`, through which no later process with that id can be reached.
    let process = Process::new(tgid.try_into().ok()?).ok()?;
    (process.stat().ok()?.starttime == birth).then_some(())?;
    let is_jvm = |path: &MMapPath| match path {
        MMapPath::Path(path) => {
            (path.to_string_lossy().trim_end_matches(" (deleted)")).ends_with("/libjvm.so")
        }
        _ => false,
    };
    let mut maps = proc_files::parse::<MemoryMaps>(&process, "maps")?.into_iter();
    let library = maps.find(|map| map.offset == 0 && is_jvm(&map.pathname))?;
    let from_parent = || {
        let memory = ancestor::open_memory(asks_parent.then(io::stdin)?, process.pid);
        // While the process lives, no other can have had its id.
        memory.filter(|_| process.stat().is_ok())
    };
    let memory = process.mem().or_else(|error| from_parent().ok_or(error));
    let open = || anyhow::Ok(Jvm::open(memory?, library.address.0)?);
    let complain = |error: &_| log::info!("the JVM {tgid} cannot be read: {error}");
    open().inspect_err(complain).ok()
}
