// SPDX-License-Identifier: GPL-2.0

//! What is true of a sample, and whether an answer of the history agrees with that.

use crate::{
    lookup::Context,
    os::{Backing, MappedFile, Mapping, Name, Process},
};

/// A sample, with all that was true when it was taken.
#[derive(Debug)]
pub struct Sample {
    pub position: u64,
    pub tid: u32,
    pub process: Process,
    pub name: Name,
    pub is_followed: bool,
    /// The address of its address space and its program. `None` after the thread's exit.
    pub space: Option<(usize, MappedFile)>,
    /// Its address and what lay there. `None` for a sample of the kernel.
    pub code: Option<(u64, Code)>,
    /// The number of sweeps before it.
    pub sweeps: u64,
}

/// One byte of code: a file and an offset, or `None` for anonymous memory.
pub type Code = Option<(MappedFile, u64)>;

pub fn code_at(mapping: &Mapping, address: u64) -> Code {
    match mapping.backing {
        Backing::File(file, offset) => Some((file, offset + address - mapping.range.start)),
        Backing::Vdso | Backing::Anonymous => None,
    }
}

/// How many samples have had each kind of answer.
#[derive(Debug, Default)]
pub struct Verdicts {
    pub right: u64,
    /// Those with a part missing, after a failed allocation.
    pub excused: u64,
}

impl Sample {
    /// Panics if any part of `context` is wrong. Returns whether no part is missing.
    pub fn is_answered_by(&self, context: &Context) -> bool {
        let process = Some(context.process).filter(|process| *process != Process::default());
        let mut is_complete = self.agrees("process", process, self.process);
        is_complete &= self.agrees("filter", context.is_wanted, self.is_followed);
        let name = Some(context.names.thread).filter(|name| *name != 0);
        // Another thread's exec takes over the id of a main thread that is still ending.
        if self.space.is_some() || self.tid != self.process.tgid {
            is_complete &= self.agrees("name", name, self.name);
        }
        if self.tid == self.process.tgid {
            assert_eq!(context.names.process, context.names.thread);
        }
        let space = context.space.as_ref();
        if let Some((_, program)) = self.space {
            let executable = space.and_then(|space| space.executable().copied());
            is_complete &= self.agrees("program", executable, program);
        }
        if let Some((address, code)) = self.code {
            let mapping = space.and_then(|space| space.mapping_at(address));
            if let Some(space) = space {
                let gap = space.gap_from(address);
                assert_eq!(gap.is_empty(), mapping.is_some());
                assert!(gap.is_empty() || space.mapping_at(gap.end - 1).is_none());
            }
            is_complete &= self.agrees("code", mapping.map(|it| code_at(it, address)), code);
        }
        is_complete
    }

    fn agrees<T: PartialEq + std::fmt::Debug>(
        &self,
        what: &str,
        answer: Option<T>,
        truth: T,
    ) -> bool {
        if let Some(answer) = &answer {
            assert_eq!(*answer, truth, "wrong {what} for {self:?}");
        }
        answer.is_some()
    }
}
