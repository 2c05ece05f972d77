// SPDX-License-Identifier: MIT OR Apache-2.0

//! Choosing samples by who ran, where and when.

use crate::{CommaList, Container, Glob};
use oprofile_store::{
    log::{Frame, Run, Segment, Span, Thread},
    SampleName,
};
use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

/// Which threads, CPUs and times are wanted. An empty list allows everything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SampleFilter {
    pub(crate) processes: CommaList,
    pub(crate) threads: CommaList,
    pub(crate) containers: CommaList,
    pub(crate) tgids: Vec<u64>,
    pub(crate) tids: Vec<u64>,
    pub(crate) cpus: Vec<u64>,
    /// The time that is wanted, once the profile's own is known.
    pub time: Option<Span>,
}

fn has(wanted: &[u64], number: Option<u64>) -> bool {
    wanted.is_empty() || number.is_some_and(|number| wanted.contains(&number))
}

impl SampleFilter {
    /// Whether every sample is wanted.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn numbers(&self, name: &SampleName) -> [(&[u64], Option<u64>); 3] {
        [
            (&self.tgids, name.tgid),
            (&self.tids, name.tid),
            (&self.cpus, name.cpu),
        ]
    }

    /// Whether a sample file can have wanted samples.
    pub(crate) fn may_allow_file(&self, name: &SampleName) -> bool {
        (self.numbers(name).iter()).all(|(wanted, own)| own.is_none() || has(wanted, *own))
    }

    /// Whether only the log can tell which samples of a file are wanted.
    pub(crate) fn needs_log(&self, name: &SampleName) -> bool {
        self.time.is_some()
            || [&self.processes, &self.threads, &self.containers]
                .iter()
                .any(|it| !it.is_empty())
            || (self.numbers(name).iter()).any(|(wanted, own)| own.is_none() && !wanted.is_empty())
    }

    pub(super) fn may_allow(&self, frame: &Frame) -> bool {
        (self.time).is_none_or(|time| frame.time.begin < time.end && time.begin <= frame.time.end)
    }

    /// Whether a frame has given up something that is asked for.
    pub(super) fn asks_too_much_of(&self, frame: &Frame) -> bool {
        let asks_for_ids = !(self.tgids.is_empty() && self.tids.is_empty());
        !self.cpus.is_empty() && !frame.has_cpus() || asks_for_ids && !frame.has_ids()
    }

    pub(super) fn allowed_runs<'a>(&self, segment: &'a Segment) -> Vec<&'a Run> {
        let globs = |words: &CommaList| Vec::from_iter(words.iter().map(|word| Glob::new(word)));
        let [processes, threads, containers] =
            [&self.processes, &self.threads, &self.containers].map(globs);
        let is_named = |words: &[Glob], id: u64, name: &[u8]| {
            let fits =
                |word: &Glob| word.matches(OsStr::from_bytes(name)) || word.is(&id.to_string());
            words.is_empty() || words.iter().any(fits)
        };
        let is_allowed = |thread: &Thread| {
            let container = || Container::of(&thread.cgroup);
            has(&self.tgids, Some(thread.pid))
                && has(&self.tids, Some(thread.tid))
                && is_named(&processes, thread.pid, &thread.process_name)
                && is_named(&threads, thread.tid, &thread.name)
                && (containers.is_empty()
                    || container()
                        .is_some_and(|it| containers.iter().any(|word| it.is_called(word))))
        };
        let allowed = Vec::from_iter(segment.threads.iter().map(is_allowed));
        let is_wanted = |run: &&Run| {
            allowed[run.origin.thread as usize]
                && has(&self.cpus, run.origin.cpu.map(u64::from))
                && (self.time)
                    .is_none_or(|time| (time.begin..time.end).contains(&run.time.middle()))
        };
        segment.runs.list().iter().filter(is_wanted).collect()
    }
}
