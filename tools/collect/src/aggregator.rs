// SPDX-License-Identifier: MIT OR Apache-2.0

//! Taking in the records of a batch: each sample with its thread, its time and its stack.

use crate::{
    clock, config::Config, counts::Totals, cuts::Cut, images::RunningImages, java::Jvms,
    naming::ChargedImage, pending::PendingSamples, sources, threads::KnownNames, trace::Trace,
    unwinding::Unwinder,
};
use anyhow::Result;
use log::{debug, log_enabled, Level};
use oprofile_record::{Cause, Code, Record, Records, Sample, Site, Source, Task};
use oprofile_store::{log::Node, Books};
use oprofile_symbols::LoadedModule;
use oprofile_unwind::Frame;
use std::{iter, sync::Arc};

pub struct Aggregator {
    config: Arc<Config>,
    unwinder: Unwinder,
    names: KnownNames,
    /// The task of the last sample and the index of its thread, while its names hold.
    last_thread: Option<(Task, u32)>,
    /// When the samples' clock was zero.
    epoch: u64,
    pub images: RunningImages,
    pub jvms: Jvms,
    pub samples: PendingSamples,
    /// The figures of the samples that belong in no file.
    pub books: Books,
    pub totals: Totals,
}

impl Aggregator {
    pub fn new(config: Arc<Config>, has_module_gone: impl Fn() -> bool) -> Result<Self> {
        Ok(Self {
            unwinder: Unwinder::new(&config),
            names: KnownNames::default(),
            last_thread: None,
            epoch: 0,
            images: RunningImages::new(&config, has_module_gone)?,
            jvms: Jvms::new(&config),
            samples: PendingSamples::default(),
            books: Books::default(),
            totals: Totals::default(),
            config,
        })
    }

    /// Counts all the records of one batch.
    pub fn add(&mut self, mut records: impl Records) {
        let (before, recorded) = (self.totals.samples, self.config.recorded.as_ref());
        self.epoch = recorded.map_or_else(clock::monotonic_epoch, |it| it.clock_epoch);
        self.names.begin_batch();
        self.last_thread = None;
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
                    if !self.add_flat_run(&sample, &mut records) {
                        last = Some(Trace::new(sample));
                    }
                }
                (Ok(change), _) => {
                    // The last sample may have other names, or callers in a module that is to go.
                    self.finish(&mut last);
                    self.follow(change);
                }
                (Err(error), _) => log::info!("the rest of a read is lost: {error}"),
            }
        }
        self.finish(&mut last);
        self.totals.batches += 1;
        debug!(target: "misc", "Read {} samples.", self.totals.samples - before);
    }

    fn follow(&mut self, change: Record) {
        if let Record::Names(tid, names) = change {
            self.last_thread = None;
            return self.names.set(tid, names);
        }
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

    fn count_cause(&mut self, sample: &Sample, cause: &Cause) {
        sources::cpu_stats(&mut self.books, &self.config, sample.source, sample.cpu)
            .count(cause, sample.count);
    }

    /// Whether a sample should come with a copy of its stack. The facility's never have callers.
    fn wants_copy(&self, sample: &Sample) -> bool {
        self.config.has_stack_copies && !matches!(sample.source, Source::Hardware { .. })
    }

    /// The place and the key of one of the sites of `task`.
    #[inline]
    fn locate(&mut self, site: Site, task: Task) -> Option<(u32, u64)> {
        let (image, key) = self.images.find(site, task)?;
        let image = ChargedImage::new(image, task, self.config.separation);
        Some((self.samples.place(image), key))
    }

    /// The run that a sample belongs in.
    fn run_of(&mut self, sample: &Sample) -> usize {
        let thread = match self.last_thread {
            Some((task, index)) if task == sample.task => index,
            _ => {
                let thread = self.names.thread_of(sample.task);
                self.samples.threads.insert_full(thread).0 as u32
            }
        };
        self.last_thread = Some((sample.task, thread));
        if let (Code::File(number), None) = (sample.site.code, &self.config.recorded) {
            self.images.files.note_use(number, sample.task.tgid);
        }
        let time = clock::span_of(sample.time, self.epoch);
        (self.samples).begin(sample.source, sample.cpu as u32, thread, time)
    }

    fn add_to_totals(&mut self, site: Site, samples: u64) {
        self.totals.samples += samples;
        if site.code == Code::Kernel {
            self.totals.in_kernel += samples;
        }
    }

    /// Counts `first` and the similar samples after it. Returns `false`, and does nothing, unless
    /// there are such: only then is `first` known to have no callers.
    fn add_flat_run(&mut self, first: &Sample, records: &mut impl Records) -> bool {
        let Sample { site, task, .. } = *first;
        if self.wants_copy(first)
            || log_enabled!(target: "samples", Level::Debug)
            || self.jvms.at(site, task.tgid, first.source).is_some()
        {
            return false;
        }
        let extent = self.images.extent(site);
        let Some((place, key)) = self.locate(site, task) else {
            return false;
        };
        let Some(second) = records.next_similar(&extent) else {
            return false;
        };
        let (run, shift) = (self.run_of(first), key.wrapping_sub(site.address));
        let head = [(key, first.count), (second.0.wrapping_add(shift), second.1)];
        let rest = iter::from_fn(|| records.next_similar(&extent));
        let rest = rest.map(|(address, count)| (address.wrapping_add(shift), count));
        let samples = self.samples.add_flat(run, place, head.into_iter())
            + self.samples.add_flat(run, place, rest);
        self.add_to_totals(site, samples);
        true
    }

    /// Counts the last sample, whose callers have all come.
    #[inline]
    fn finish(&mut self, last: &mut Option<Trace>) {
        if let Some(trace) = last.take() {
            self.add_trace(trace);
        }
    }

    fn add_trace(&mut self, mut trace: Trace) {
        let Sample { task, source, .. } = trace.sample;
        let unnamed = trace.callers.iter_mut().filter(|_| !trace.is_unwound);
        for site in unnamed.chain([&mut trace.sample.site]) {
            if let Some(jvm) = self.jvms.at(*site, task.tgid, source) {
                *site = jvm.site_of(Frame {
                    address: site.address,
                    method: None,
                });
            }
        }
        if !trace.is_unwound {
            if trace.callers.len() >= self.config.most_callers {
                trace.cut = Some(Cut::TooDeep);
            } else if self.wants_copy(&trace.sample) && trace.reaches_program() {
                trace.cut = Some(Cut::NoCopy);
            }
        }
        if let Some(cause) = trace.cut.and_then(Cut::cause) {
            self.count_cause(&trace.sample, cause);
        }
        trace.callers.extend(trace.cut.map(Cut::site));
        self.add_stack(&trace.sample, &trace.callers);
    }

    fn add_stack(&mut self, sample: &Sample, callers: &[Site]) {
        debug!(target: "samples", "{sample:x?}");
        self.add_to_totals(sample.site, sample.count);
        let Some((place, key)) = self.locate(sample.site, sample.task) else {
            return self.count_cause(sample, Cause::UNWRITTEN);
        };
        let mut caller = None;
        for site in callers.iter().rev() {
            debug!(target: "arcs", "under {site:x?}");
            // A stack ends at a call that lies nowhere.
            let call = self.locate(*site, sample.task);
            caller = call.map(|(place, key)| self.samples.node(Node { caller, place, key }));
        }
        let (run, node) = (
            self.run_of(sample),
            self.samples.node(Node { caller, place, key }),
        );
        self.samples.add(run, node, sample.count);
    }
}
