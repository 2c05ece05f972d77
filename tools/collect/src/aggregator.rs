// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counting the records of a batch, by the sample file that each belongs in.

use crate::{
    config::Config,
    counts::{PendingCounts, Totals},
    cuts::Cut,
    images::RunningImages,
    java::Jvms,
    naming::SampleFileId,
    sources,
    stacks::StackCounts,
    trace::Trace,
    unwinding::Unwinder,
};
use anyhow::Result;
use log::{debug, log_enabled, Level};
use oprofile_record::{Cause, Code, Record, Records, Sample, Site, Source};
use oprofile_symbols::LoadedModule;
use oprofile_unwind::Frame;
use std::{ops::Range, sync::Arc};

pub struct Aggregator {
    config: Arc<Config>,
    unwinder: Unwinder,
    pub images: RunningImages,
    pub jvms: Jvms,
    pub counts: PendingCounts,
    pub stacks: StackCounts,
    pub totals: Totals,
}

impl Aggregator {
    pub fn new(config: Arc<Config>, has_module_gone: impl Fn() -> bool) -> Result<Self> {
        Ok(Self {
            unwinder: Unwinder::new(&config),
            images: RunningImages::new(&config, has_module_gone)?,
            jvms: Jvms::new(&config),
            counts: PendingCounts::default(),
            stacks: StackCounts::default(),
            totals: Totals::default(),
            config,
        })
    }

    /// Counts all the records of one batch.
    pub fn add(&mut self, mut records: impl Records) {
        let before = self.totals.samples;
        let mut last: Option<Trace> = None;
        while let Some(record) = records.next() {
            match (record, &mut last) {
                (Ok(Record::Caller(site)), Some(trace)) => trace.callers.push(site),
                (Ok(Record::Stack(stack)), Some(trace)) => {
                    (self.unwinder).unwind(trace, &stack, &mut self.images, &mut self.jvms)
                }
                (Ok(Record::Caller(_) | Record::Stack(_)), None) => {}
                (Ok(Record::Sample(sample)), _) => {
                    self.finish(&mut last);
                    let trace = last.insert(Trace::new(sample));
                    if (self.jvms.at(sample.site, sample.task.tgid, sample.source)).is_none() {
                        trace.is_counted = true;
                        self.add_run(&sample, |range| records.next_similar(range));
                    }
                }
                (Ok(change), _) => {
                    // The callers may lie in a module that is about to go.
                    self.finish(&mut last);
                    self.change_modules(change);
                }
                (Err(error), _) => log::info!("the rest of a read is lost: {error}"),
            }
        }
        self.finish(&mut last);
        self.totals.batches += 1;
        debug!(target: "misc", "Read {} samples.", self.totals.samples - before);
    }

    fn change_modules(&mut self, change: Record) {
        debug!(target: "module", "{change:x?}");
        let (modules, init_code) = (&mut self.images.modules, &mut self.images.init_code);
        match change {
            Record::ModuleLoaded { name, code } => {
                init_code.begin_module(&name);
                modules.add(LoadedModule { name, code });
            }
            Record::ModuleUnloaded(start) => modules.remove(start),
            Record::InitFunctionLoaded { name, code } => init_code.add(&name, code),
            Record::InitCodeFreed(code) => init_code.remove(code),
            _ => {
                init_code.remove(0..u64::MAX);
                modules.doubt_all();
            }
        }
    }

    fn count_cause(&mut self, sample: &Sample, cause: &Cause, count: u64) {
        let books = &mut self.counts.books;
        sources::cpu_stats(books, &self.config, sample.source, sample.cpu).count(cause, count);
    }

    /// Counts all that is still to be counted of the last sample.
    #[inline]
    fn finish(&mut self, last: &mut Option<Trace>) {
        if let Some(trace) = last.take() {
            if !trace.is_counted
                || !trace.callers.is_empty()
                || trace.is_unwound
                || self.config.has_stack_copies
            {
                self.add_trace(trace);
            }
        }
    }

    fn add_trace(&mut self, mut trace: Trace) {
        let Sample { task, source, .. } = trace.sample;
        let unnamed = trace.callers.iter_mut().filter(|_| !trace.is_unwound);
        for site in unnamed.chain(
            [&mut trace.sample.site]
                .into_iter()
                .filter(|_| !trace.is_counted),
        ) {
            if let Some(jvm) = self.jvms.at(*site, task.tgid, source) {
                *site = jvm.site_of(Frame {
                    address: site.address,
                    method: None,
                });
            }
        }
        if !trace.is_counted {
            self.add_run(&trace.sample, |_| None);
        }
        if !trace.is_unwound {
            // The sampling facility never has callers.
            let wants_copy =
                self.config.has_stack_copies && !matches!(source, Source::Hardware { .. });
            if trace.callers.len() >= self.config.most_callers {
                trace.cut = Some(Cut::TooDeep);
            } else if wants_copy && trace.reaches_program() {
                trace.cut = Some(Cut::NoCopy);
            }
        }
        if let Some(cause) = trace.cut.and_then(Cut::cause) {
            self.count_cause(&trace.sample, cause, 1);
        }
        trace.callers.extend(trace.cut.map(Cut::site));
        if !trace.callers.is_empty() {
            self.add_callers(&trace.sample, trace.callers);
        }
    }

    /// Counts the `callers` of a sample, in pairs and as a whole.
    fn add_callers(&mut self, sample: &Sample, callers: Vec<Site>) {
        let (images, separation) = (&self.images, self.config.separation);
        let (mut callee, mut frames) = (sample.site, Vec::new());
        for caller in callers {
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

    /// Counts `first`, and the samples that follow it into the same file.
    fn add_run(
        &mut self,
        first: &Sample,
        mut next_similar: impl FnMut(&Range<u64>) -> Option<(u64, u64)>,
    ) {
        let mut samples = first.count;
        if let (Code::File(number), None) = (first.site.code, &self.config.recorded) {
            self.images.files.note_use(number, first.task.tgid);
        }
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
                while let Some((address, count)) = next_similar(&extent) {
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
