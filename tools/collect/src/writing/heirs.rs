// SPDX-License-Identifier: MIT OR Apache-2.0

//! Forked processes, whose generated code has its names in an ancestor's files.

use crate::{images::build_id_of_process, proc_files::TICK_NS};
use lru::LruCache;
use oprofile_record::ProcessId;
use oprofile_store::Profile;
use oprofile_symbols::SymbolMap;
use procfs::process::{Process, Stat, StatFlags};
use std::{
    io::{self, Read, Write},
    iter,
    num::NonZeroUsize,
};

const MOST_HEIRS: NonZeroUsize = NonZeroUsize::new(16 << 10).unwrap();
const MOST_GENERATIONS: usize = 4;

pub struct Heirs {
    /// What the back end has told. Most forked processes never get a sample, and need no file.
    ancestors: LruCache<ProcessId, Vec<ProcessId>>,
    /// The processes that have had samples. The back end may tell of their ancestors only afterwards.
    sampled: LruCache<ProcessId, ()>,
}

impl Default for Heirs {
    fn default() -> Self {
        Self {
            ancestors: LruCache::new(MOST_HEIRS),
            sampled: LruCache::new(MOST_HEIRS),
        }
    }
}

impl Heirs {
    /// Notes an ancestor of `process`. Returns whether that is known to have samples.
    pub fn add(&mut self, process: ProcessId, ancestor: ProcessId) -> bool {
        let known = self.ancestors.get_or_insert_mut(process, Vec::new);
        known.extend(
            (!known.contains(&ancestor) && known.len() < MOST_GENERATIONS).then_some(ancestor),
        );
        self.sampled.contains(&process)
    }

    pub fn note_sampled(&mut self, process: ProcessId) {
        self.sampled.put(process, ());
    }

    /// The ancestors whose code `process` has.
    pub fn ancestors_of(&mut self, process: ProcessId) -> Vec<ProcessId> {
        let known = self.ancestors.get(&process).cloned();
        known.unwrap_or_else(|| living_ancestors(process))
    }
}

/// Makes the saved names of `process` refer to those of `ancestor`.
pub fn link(process: ProcessId, ancestor: ProcessId, profile: &Profile) -> io::Result<()> {
    let path = profile.symbols_file(&build_id_of_process(process));
    let id = build_id_of_process(ancestor);
    // A process's own names can be long, and usually come after these lines.
    let mut head = Vec::new();
    if let Ok(file) = profile.tree().open(&path) {
        file.take(4096).read_to_end(&mut head)?;
    }
    if SymbolMap::inherited_ids(&head).any(|known| known == id.as_str()) {
        return Ok(());
    }
    let line = SymbolMap::line_that_inherits(id.as_str());
    profile.tree().append(&path, 0o644)?.write_all(&line)
}

/// What `/proc` tells. Its births are in ticks, as the perf back end's are.
fn living_ancestors(process: ProcessId) -> Vec<ProcessId> {
    let stat = |pid: i32| Process::new(pid).ok()?.stat().ok();
    let own = i32::try_from(process.tgid).ok().and_then(stat);
    let own = own.filter(|own| process.birth > 0 && own.starttime == process.birth / TICK_NS);
    // An orphan's new parent has its stack elsewhere, as has one that has run another program.
    let parent = |child: &Stat| {
        let is_fork = child.flags & StatFlags::PF_FORKNOEXEC.bits() != 0 && child.startstack != 0;
        stat(is_fork.then_some(child.ppid)?).filter(|parent| parent.startstack == child.startstack)
    };
    let ancestors = iter::successors(own, parent).skip(1).take(MOST_GENERATIONS);
    let id = |stat: Stat| ProcessId {
        tgid: stat.pid as u64,
        birth: (stat.starttime * TICK_NS).max(1),
    };
    ancestors.map(id).collect()
}
