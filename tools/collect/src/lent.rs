// SPDX-License-Identifier: MIT OR Apache-2.0

//! The stacks that a timer has taken beside the hardware, as they wait for the next write.

use oprofile_record::{CpuReport, SampleClass};

/// One stack. Its numbers are indices into the tables of the samples that wait with it.
#[derive(Clone, Copy)]
pub struct LentStack {
    pub thread: u32,
    /// Milliseconds since 1970.
    pub time: u64,
    /// The node, without a caller, that a hardware sample of that instruction has.
    pub instruction: u32,
    pub caller: Option<u32>,
}

#[derive(Default)]
pub struct LentStacks {
    pub stacks: Vec<LentStack>,
    /// The stacks that have not come.
    pub lost: u64,
    /// For each node that lies in a file and has no caller, where its function begins.
    pub functions: Vec<Option<u64>>,
    /// For each thread, the node that its samples hang under if no stack fits them.
    pub unseen: Vec<Option<u32>>,
}

impl LentStacks {
    pub fn add_report(&mut self, report: &CpuReport) {
        let losses = report.counts.iter();
        for (_, count) in losses.filter(|(cause, _)| cause.class == SampleClass::Lost) {
            self.lost = self.lost.saturating_add(*count);
        }
    }
}
