// SPDX-License-Identifier: MIT OR Apache-2.0

//! Whom or what samples are added up for: a process, a thread, a container, a CPU or a time.

use crate::{text::printable, Container};
use oprofile_store::log::Thread;

/// What the rows of a [`Breakdown`](crate::Breakdown) stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Dimension {
    /// Each process, under each name that it has had
    Process,
    /// Each thread, under each name that it has had
    Thread,
    /// Each container, systemd unit or other cgroup
    Container,
    /// Each CPU
    Cpu,
    /// Each step of time
    Time,
}

/// One process under one name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Process {
    /// The process's id, if that is known.
    pub pid: Option<u64>,
    /// Tells the process from others with its id.
    pub birth: u64,
    /// The name of its main thread, which is empty if that is not known.
    pub name: String,
}

impl Process {
    /// The process of `thread`.
    pub fn of(thread: &Thread) -> Self {
        Self {
            pid: Some(thread.pid).filter(|pid| *pid != 0),
            birth: thread.birth,
            name: printable(&thread.process_name),
        }
    }
}

/// What one row stands for. All text is safe to show.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    /// A process.
    Process(Process),
    /// A thread of a process, with its id and its name.
    Thread(Process, Option<u64>, String),
    /// A container.
    Container(Container),
    /// The CPU with this number.
    Cpu(u64),
    /// The step of time with this number.
    Step(u64),
    /// The samples that the profile does not say that of.
    Unknown,
}

impl Subject {
    /// What to call [`Subject::Unknown`], and a name that is not known.
    pub const UNKNOWN: &str = "(not recorded)";

    /// The process, the thread or the container of `thread`, as `dimension` says.
    pub fn of_thread(dimension: Dimension, thread: &Thread) -> Self {
        let tid = Some(thread.tid).filter(|tid| *tid != 0);
        match dimension {
            Dimension::Container => {
                Container::of(&thread.cgroup).map_or(Self::Unknown, Self::Container)
            }
            _ if *thread == Thread::default() => Self::Unknown,
            Dimension::Process => Self::Process(Process::of(thread)),
            Dimension::Thread => Self::Thread(Process::of(thread), tid, printable(&thread.name)),
            Dimension::Cpu | Dimension::Time => Self::Unknown,
        }
    }

    /// The titles of the [`Subject::cells`] of a dimension. The first so many are of numbers.
    pub fn titles(dimension: Dimension) -> (&'static [&'static str], usize) {
        match dimension {
            Dimension::Process => (&["pid", "process"], 1),
            Dimension::Thread => (&["pid", "tid", "process", "thread"], 2),
            Dimension::Container => (&["container"], 0),
            Dimension::Cpu => (&["cpu"], 1),
            Dimension::Time => (&["seconds"], 1),
        }
    }

    /// The cells that say in a table what this is. A step has only its number.
    pub fn cells(&self, dimension: Dimension) -> Vec<String> {
        let id = |id: &Option<u64>| id.map_or("-".into(), |id| id.to_string());
        let name = |name: &str| if name.is_empty() { Self::UNKNOWN } else { name }.to_owned();
        match self {
            Self::Process(process) => vec![id(&process.pid), name(&process.name)],
            Self::Thread(process, tid, own) => {
                vec![id(&process.pid), id(tid), name(&process.name), name(own)]
            }
            Self::Container(container) => vec![container.name.clone()],
            Self::Cpu(number) | Self::Step(number) => vec![number.to_string()],
            Self::Unknown => {
                let mut cells = vec![id(&None); Self::titles(dimension).0.len() - 1];
                cells.push(name(""));
                cells
            }
        }
    }
}
