// SPDX-License-Identifier: MIT OR Apache-2.0

//! A sample's call chain, and the copy of its stack.

use super::{Converter, Point};
use crate::convert::{host::Host, spaces::Space};
use linux_perf_event_reader::{
    constants::{PERF_CONTEXT_KERNEL, PERF_CONTEXT_MAX, PERF_CONTEXT_USER},
    CpuMode, SampleRecord,
};
use oprofile_record::{Cause, Code, CodeRange, Record, Site, StackCopy};
use std::sync::Arc;

/// The calls in one context of a chain, innermost first. The first is where that was interrupted.
fn calls_in(context: u64, sample: &SampleRecord<'_>) -> Vec<u64> {
    let words = sample
        .callchain
        .iter()
        .flat_map(|chain| (0..chain.len()).filter_map(|index| chain.get(index)));
    let addresses = words.skip_while(|word| *word != context).skip(1);
    let addresses = addresses
        .take_while(|word| *word < PERF_CONTEXT_MAX)
        .enumerate();
    // A return address may lie in the next line, or in the next function.
    addresses
        .map(|(index, address)| address.wrapping_sub((index > 0).into()))
        .collect()
}

impl<H: Host> Converter<H> {
    /// Adds the records that follow a sample.
    pub(super) fn add_callers(&mut self, point: Point, sample: &SampleRecord<'_>, time: u64) {
        let is_user = point.mode == CpuMode::User;
        if !is_user && point.mode != CpuMode::Kernel {
            return;
        }
        let in_kernel = calls_in(PERF_CONTEXT_KERNEL, sample).into_iter().skip(1);
        let mut callers = Vec::from_iter(in_kernel.filter(|_| !is_user).map(|address| Site {
            code: Code::Kernel,
            address,
        }));

        let is_doubted = self.doubted_from.is_some_and(|from| from <= time);
        let process = self.processes.get(&point.pid).filter(|_| !is_doubted);
        let space = process
            .map(|process| Arc::clone(&process.space))
            .unwrap_or_default();
        let stack = self.copy_stack(point.pid, &space, sample, time);
        let mut in_program = calls_in(PERF_CONTEXT_USER, sample);
        if in_program.is_empty() {
            in_program.extend(stack.as_ref().map(|stack| stack.address));
        }
        for address in in_program.into_iter().skip(is_user.into()) {
            let Some(mapping) = space.at(address) else {
                // Without frame pointers a chain soon leaves the code, and the copy makes up for that.
                if stack.is_none() {
                    self.count(point.origin, Cause::STACK_LEFT_CODE, 1);
                }
                break;
            };
            callers.push(self.site(point.pid, mapping, address, time));
        }
        self.records.extend(
            callers
                .into_iter()
                .take(self.rules.depth)
                .map(Record::Caller),
        );
        self.records
            .extend(stack.map(|stack| Record::Stack(stack.into())));
    }

    fn copy_stack(
        &mut self,
        pid: i32,
        space: &Space,
        sample: &SampleRecord<'_>,
        time: u64,
    ) -> Option<StackCopy> {
        let architecture = self.rules.architecture?;
        let (address, start, mut registers) = architecture.read(sample.user_regs.as_ref()?)?;
        if sample.cpu_mode == CpuMode::User {
            architecture.forget_stale(&mut registers);
        }
        let (copy, length) = sample.user_stack?;
        let bytes = copy
            .get(0..copy.len().min(length as usize))?
            .as_slice()
            .into_owned();

        // Only the files that the stack points into are handed over, and so copied.
        let words = bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| architecture.word(*word));
        let parts = space.parts_of([address].into_iter().chain(registers).chain(words));
        let code = parts.into_iter().map(|(start, end, mapping)| CodeRange {
            range: start..end,
            first: self.site(pid, mapping, start, time),
        });
        let code = code.collect();
        Some(StackCopy {
            address,
            registers,
            start,
            bytes,
            code,
        })
    }
}
