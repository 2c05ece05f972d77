// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples, their callers, and the changes of code that lie between them.

use crate::TaskNames;
use std::{ops::Range, sync::Arc};

/// One item of a [`Batch`](crate::Batch).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// One or more equal samples.
    Sample(Sample),
    /// The next caller of the last sample, from the innermost outwards.
    Caller(Site),
    /// The program's stack at the last sample. It follows that sample's callers.
    Stack(Arc<StackCopy>),
    /// The batch's later samples of the thread with this id were taken while it had these names.
    Names(u64, TaskNames),
    /// Later samples may lie in this kernel module.
    ModuleLoaded {
        /// The module's name.
        name: String,
        /// The addresses of its code.
        code: Range<u64>,
    },
    /// No later sample lies in the module whose code began at this address.
    ModuleUnloaded(u64),
    /// Later samples may lie in this init function of the module that was loaded last.
    InitFunctionLoaded {
        /// The function's mangled name.
        name: Arc<[u8]>,
        /// The addresses of its code.
        code: Range<u64>,
    },
    /// No later sample lies in the init functions at these addresses.
    InitCodeFreed(Range<u64>),
    /// Modules have come or gone, and the back end cannot say which.
    ModulesChanged,
}

/// One or more samples that are equal in every respect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// What took them.
    pub source: Source,
    /// The number of the CPU that ran.
    pub cpu: u64,
    /// When they were taken.
    pub time: TimeSpan,
    /// The thread that ran.
    pub task: Task,
    /// The instruction that ran.
    pub site: Site,
    /// How many samples this stands for.
    pub count: u64,
}

/// The times between which something has happened.
///
/// They are nanoseconds by `CLOCK_MONOTONIC` or, in a recording, by the recording's own clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimeSpan {
    /// The earliest time.
    pub earliest: u64,
    /// The latest time.
    pub latest: u64,
}

impl TimeSpan {
    /// A time that is known exactly.
    pub fn at(time: u64) -> Self {
        Self {
            earliest: time,
            latest: time,
        }
    }
}

/// What took a sample, and how often it takes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A timer.
    Timer {
        /// The mean interval, or 0 if that is not known.
        nanoseconds: u64,
    },
    /// A timer beside the sampling facility. Its samples count nowhere, and only lend their stacks.
    StackTimer {
        /// The mean interval.
        nanoseconds: u64,
    },
    /// IBM Z's sampling facility.
    Hardware {
        /// The interval.
        cycles: u64,
        /// The speed of the CPUs.
        cycles_per_us: u64,
    },
    /// A performance counter.
    Counter(CounterId),
}

/// Tells one performance counter of a run from the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CounterId {
    /// The counter's group, from 1; or 0 if there are no groups.
    pub group: u16,
    /// The counter's position in its group, from 0.
    pub number: u16,
    /// perf's type of the event.
    pub kind: u32,
    /// perf's code of the event.
    pub config: u64,
    /// The number of events between two samples.
    pub count: u64,
}

/// The thread that was running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    /// The thread's id.
    pub tid: u64,
    /// The id of its process, or 0 if that is not known.
    pub tgid: u64,
    /// The file number of its program, or 0 for a kernel thread.
    pub executable: u64,
}

/// The place of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// An offset into a [`Code::File`], and otherwise an address.
    pub address: u64,
    /// What the instruction lies in.
    pub code: Code,
}

/// What an instruction lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// The kernel or a module.
    Kernel,
    /// The [`HeldFile`](crate::HeldFile) with this number, which is never 0.
    File(u64),
    /// A mapping without a file.
    Anonymous(AnonymousRegion),
    /// A virtual machine. The task is its virtual CPU, and the address is the guest's own.
    Guest {
        /// Whether the guest was in user mode.
        user: bool,
    },
    /// The Java methods of the process with this [`AnonymousRegion::birth`]. The address stands for a
    /// method's name. No back end delivers this: the collector puts it in place of a region.
    Java(u64),
    /// The missing callers of a stack that is cut. The address stands for the cause. Only the
    /// collector makes this.
    Cut,
}

/// A mapping without a file, such as a JIT compiler's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AnonymousRegion {
    /// The mapping's first address.
    pub start: u64,
    /// The address after its last.
    pub end: u64,
    /// Whether the mapping is the vDSO.
    pub vdso: bool,
    /// When its process began, in nanoseconds since the boot.
    pub birth: u64,
}

/// An executable mapping that a stack may lead into.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeRange {
    /// The addresses that the mapping covers.
    pub range: Range<u64>,
    /// The site of the first of those addresses.
    pub first: Site,
}

/// The registers and the innermost stack of a program, for unwinding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackCopy {
    /// The address of the program's next instruction.
    pub address: u64,
    /// The registers, by their numbers in DWARF.
    pub registers: [u64; 32],
    /// The address that `bytes` were copied from.
    pub start: u64,
    /// The innermost part of the stack.
    pub bytes: Vec<u8>,
    /// At least the mappings that a register or a word of the copy points into. If there are more
    /// than [`StackCopy::MOST_UNSORTED`], they are sorted and do not overlap.
    pub code: Arc<[CodeRange]>,
}

impl CodeRange {
    /// The site of an address that lies in the range.
    #[inline]
    pub fn site_of(&self, address: u64) -> Site {
        Site {
            code: self.first.code,
            address: (self.first.address).wrapping_add(address.wrapping_sub(self.range.start)),
        }
    }
}

impl StackCopy {
    /// The most mappings that can come in any order. The first that holds an address counts.
    pub const MOST_UNSORTED: usize = 32;

    /// The mapping that a return address lies in, if that is known.
    pub fn mapping_at(&self, address: u64) -> Option<&CodeRange> {
        let mut candidates = &self.code[..];
        if candidates.len() > Self::MOST_UNSORTED {
            let index = candidates.partition_point(|code| code.range.end <= address);
            candidates = candidates.get(index..=index)?;
        }
        candidates.iter().find(|code| code.range.contains(&address))
    }

    /// The site of a return address, if that lies in one of the known mappings.
    pub fn locate(&self, address: u64) -> Option<Site> {
        Some(self.mapping_at(address)?.site_of(address))
    }
}
