// SPDX-License-Identifier: MIT OR Apache-2.0

//! Who a sample is of: its thread, under the names that this had then.

use crate::{images::ImageId, naming::Identities};
use foldhash::HashMap;
use lru::LruCache;
use oprofile_record::{ProcessId, Task, TaskNames, ThreadName};
use oprofile_store::{log::Thread, Image};
use std::{num::NonZeroUsize, sync::Arc};

const MOST_PROCESSES: NonZeroUsize = NonZeroUsize::new(16 << 10).unwrap();

/// Each thread has its own copy of its paths, so a program could swell the log with long ones.
const LONGEST_PATH: usize = 1024;

fn if_short(path: &[u8]) -> Vec<u8> {
    Some(path)
        .filter(|it| it.len() <= LONGEST_PATH)
        .unwrap_or_default()
        .into()
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SampledThread {
    pub task: Task,
    names: TaskNames,
}

/// Some threads that are likely to call a function in the same ways.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Kin(SampledThread, bool);

impl SampledThread {
    /// The thread itself, its like in its process, and its like in all that run the same program.
    pub fn kin(&self) -> [Kin; 3] {
        let (mut like, is_main) = (self.clone(), self.task.tid == self.task.tgid);
        let letters = self
            .names
            .thread
            .as_bytes()
            .iter()
            .filter(|it| !it.is_ascii_digit());
        like.names.thread = ThreadName::new(&Vec::from_iter(letters.copied()));
        // No thread has this id.
        like.task.tid = u64::MAX;
        let mut stranger = like.clone();
        (stranger.task.tgid, stranger.names.birth) = (u64::MAX, 0);
        [self.clone(), like, stranger].map(|threads| Kin(threads, is_main))
    }

    /// The image of the thread's program. A kernel thread has none.
    pub fn program(&self) -> Option<ImageId> {
        (self.task.executable != 0).then_some(ImageId::File(self.task.executable))
    }

    /// The thread as the log has it.
    pub fn named(&self, identities: &Identities) -> Thread {
        let identity = self.program().and_then(|image| identities.get(&image));
        let program = match identity.map(|identity| &identity.origin) {
            Some(Image::File(path)) => path.as_os_str().as_encoded_bytes(),
            _ => b"",
        };
        let file_name = program
            .rsplit(|byte| *byte == b'/')
            .next()
            .unwrap_or_default();
        let whole = |name: &ThreadName| match name.as_bytes() {
            cut if cut.len() == ThreadName::LONGEST && file_name.starts_with(cut) => {
                file_name.into()
            }
            name => Vec::from(name),
        };
        Thread {
            pid: self.task.tgid,
            tid: self.task.tid,
            birth: self.names.birth,
            name: whole(&self.names.thread),
            process_name: whole(&self.names.process),
            program: if_short(program),
            cgroup: if_short(self.names.cgroup.as_deref().unwrap_or_default()),
        }
    }
}

/// What the back end has said of threads.
pub struct KnownNames {
    /// The names that hold at this point of the batch, by the thread's id.
    current: HashMap<u64, TaskNames>,
    /// The last two cgroups that each process was seen in, the latest first.
    cgroups: LruCache<ProcessId, [Option<Arc<[u8]>>; 2]>,
}

impl Default for KnownNames {
    fn default() -> Self {
        Self {
            current: HashMap::default(),
            cgroups: LruCache::new(MOST_PROCESSES),
        }
    }
}

impl KnownNames {
    pub fn begin_batch(&mut self) {
        self.current.clear();
    }

    pub fn set(&mut self, tid: u64, names: TaskNames) {
        self.current.insert(tid, names);
    }

    /// The thread of a sample. One from before a move gets the cgroup that it was last seen in.
    pub fn thread_of(&mut self, task: Task) -> SampledThread {
        let mut names = self.current.get(&task.tid).cloned().unwrap_or_default();
        let process = ProcessId {
            tgid: task.tgid,
            birth: names.birth,
        };
        let seen = self.cgroups.get_or_insert_mut(process, Default::default);
        if std::mem::take(&mut names.is_before_move) {
            names.cgroup = seen[usize::from(seen[0] == names.cgroup)].clone();
        } else if seen[0] != names.cgroup {
            seen[1] = std::mem::replace(&mut seen[0], names.cgroup.clone());
        }
        SampledThread { task, names }
    }
}
