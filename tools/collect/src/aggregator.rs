// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counting the records of a batch, by the sample file that each belongs in.

use crate::{
    config::Config,
    counts::{PendingCounts, Totals},
    images::RunningImages,
    naming::SampleFileId,
    sources,
    stacks::StackCounts,
    unwinding::Unwinder,
};
use anyhow::Result;
use log::{debug, log_enabled, Level};
use oprofile_record::{Cause, Code, Record, Records, Sample, Site, StackCopy};
use oprofile_symbols::LoadedModule;
use std::sync::Arc;

pub struct Aggregator {
    config: Arc<Config>,
    unwinder: Unwinder,
    pub images: RunningImages,
    pub counts: PendingCounts,
    pub stacks: StackCounts,
    pub totals: Totals,
}

impl Aggregator {
    pub fn new(config: Arc<Config>, has_module_gone: impl Fn() -> bool) -> Result<Self> {
        Ok(Self {
            unwinder: Unwinder::new(&config),
            images: RunningImages::new(&config, has_module_gone)?,
            counts: PendingCounts::default(),
            stacks: StackCounts::default(),
            totals: Totals::default(),
            config,
        })
    }

    /// Counts all the records of one batch.
    pub fn add(&mut self, mut records: impl Records) {
        let before = self.totals.samples;
        let (mut last, mut callers) = (None, Vec::new());
        while let Some(record) = records.next() {
            match record {
                Ok(Record::Caller(site)) => callers.push(site),
                Ok(Record::Stack(stack)) => self.unwind(last.as_ref(), &stack, &mut callers),
                Ok(Record::Sample(sample)) => {
                    self.add_callers(last.as_ref(), &mut callers);
                    self.add_run(last.insert(sample), &mut records);
                }
                Ok(change) => {
                    // The callers may lie in a module that is about to go.
                    self.add_callers(last.as_ref(), &mut callers);
                    self.change_modules(change);
                }
                Err(error) => log::info!("the rest of a read is lost: {error}"),
            }
        }
        self.add_callers(last.as_ref(), &mut callers);
        self.totals.batches += 1;
        debug!(target: "misc", "Read {} samples.", self.totals.samples - before);
    }

    fn change_modules(&mut self, change: Record) {
        debug!(target: "module", "{change:x?}");
        let modules = &mut self.images.modules;
        match change {
            Record::ModuleLoaded { name, code } => modules.add(LoadedModule { name, code }),
            Record::ModuleUnloaded(start) => modules.remove(start),
            _ => modules.doubt_all(),
        }
    }

    fn count_cause(&mut self, sample: &Sample, cause: &Cause, count: u64) {
        let books = &mut self.counts.books;
        sources::cpu_stats(books, &self.config, sample.source, sample.cpu).count(cause, count);
    }

    fn unwind(&mut self, sample: Option<&Sample>, stack: &StackCopy, callers: &mut Vec<Site>) {
        let Some(sample) = sample else { return };
        if !self
            .unwinder
            .complete(sample, stack, callers, &mut self.images)
        {
            self.count_cause(sample, Cause::STACK_CUT_SHORT, 1);
        }
    }

    /// Counts the `callers` of a sample, in pairs and as a whole, and takes them away.
    #[inline]
    fn add_callers(&mut self, sample: Option<&Sample>, callers: &mut Vec<Site>) {
        let Some(sample) = sample.filter(|_| !callers.is_empty()) else {
            return;
        };
        let (images, separation) = (&self.images, self.config.separation);
        let (mut callee, mut frames) = (sample.site, Vec::new());
        for caller in callers.drain(..) {
            debug!(target: "arcs", "{caller:x?} calls {callee:x?}");
            let Some((file, key)) =
                SampleFileId::of_arc(sample, [caller, callee], images, separation)
            else {
                break;
            };
            let count = self
                .counts
                .files
                .entry(file)
                .or_default()
                .by_key
                .entry(key)
                .or_default();
            self.counts.keys += usize::from(*count == 0);
            *count += 1;
            frames.extend(images.find(caller, sample.task));
            callee = caller;
        }
        if let Some((file, key)) = SampleFileId::of_sample(sample, images, separation) {
            self.stacks.add(file, (key, frames));
        }
    }

    /// Counts `first`, and the samples of `rest` that follow it into the same file.
    fn add_run(&mut self, first: &Sample, rest: &mut impl Records) {
        let mut samples = first.count;
        debug!(target: "samples", "{first:x?}");
        match SampleFileId::of_sample(first, &self.images, self.config.separation) {
            None => self.count_cause(first, Cause::UNWRITTEN, samples),
            Some((file, key)) => {
                let file = self.counts.files.entry(file).or_default();
                let known = file.by_key.len();
                *file.by_key.entry(key).or_default() += first.count;

                let extent = match log_enabled!(target: "samples", Level::Debug) {
                    true => 0..0,
                    false => self.images.extent(first.site),
                };
                let shift = key.wrapping_sub(first.site.address);
                while let Some((address, count)) = rest.next_similar(&extent) {
                    *file.by_key.entry(address.wrapping_add(shift)).or_default() += count;
                    samples += count;
                }
                *file.by_cpu.entry(first.cpu).or_default() += samples;
                self.counts.keys += file.by_key.len() - known;
            }
        }
        self.totals.samples += samples;
        if first.site.code == Code::Kernel {
            self.totals.in_kernel += samples;
        }
    }
}
