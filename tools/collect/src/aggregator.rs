// SPDX-License-Identifier: MIT OR Apache-2.0

//! Taking in the records of a batch: each sample with its thread, its time and its stack.

use crate::{
    clock,
    config::Config,
    counts::Totals,
    cuts::Cut,
    images::RunningImages,
    java::Jvms,
    lent::{LentStack, LentStacks},
    naming::ChargedImage,
    pending::PendingSamples,
    sources,
    threads::KnownNames,
    trace::Trace,
    unwinding::Unwinder,
};
use anyhow::Result;
use log::{debug, log_enabled, Level};
use oprofile_record::{Cause, Code, Record, Records, Sample, Site, Source, Task};
use oprofile_store::{log::Node, Books};
use oprofile_symbols::LoadedModule;
use oprofile_unwind::Frame;
use std::{iter, sync::Arc};

/// The calls of one stack and their nodes, from the outermost on. The next stack mostly shares some.
#[derive(Default)]
struct KnownStack {
    task: Option<Task>,
    calls: Vec<(Site, Option<u32>)>,
}

pub struct Aggregator {
    config: Arc<Config>,
    unwinder: Unwinder,
    names: KnownNames,
    /// The task of the last sample and the index of its thread, while its names hold.
    last_thread: Option<(Task, u32)>,
    /// The last stack of this batch.
    last_stack: KnownStack,
    /// When the samples' clock was zero.
    epoch: u64,
    pub images: RunningImages,
    pub jvms: Jvms,
    pub samples: PendingSamples,
    pub lent: Option<LentStacks>,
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
            last_stack: KnownStack::default(),
            epoch: 0,
            images: RunningImages::new(&config, has_module_gone)?,
            jvms: Jvms::new(&config),
            samples: PendingSamples::default(),
            lent: None,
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
        (self.last_thread, self.last_stack.task) = (None, None);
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
        self.last_stack.task = None;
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

    /// The index of a sample's thread.
    #[inline]
    fn thread_of(&mut self, sample: &Sample) -> u32 {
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
        thread
    }

    /// The run that a sample belongs in.
    fn run_of(&mut self, sample: &Sample) -> usize {
        let thread = self.thread_of(sample);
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
    /// `first` is known to have no callers: it is the hardware's, or there are such samples.
    fn add_flat_run(&mut self, first: &Sample, records: &mut impl Records) -> bool {
        let Sample { site, task, .. } = *first;
        if self.wants_copy(first)
            || matches!(first.source, Source::StackTimer { .. })
            || log_enabled!(target: "samples", Level::Debug)
            || self.jvms.at(site, task.tgid, first.source).is_some()
        {
            return false;
        }
        let extent = self.images.extent(site);
        let Some((place, key)) = self.locate(site, task) else {
            return false;
        };
        let second = records.similar(extent.clone()).next();
        if second.is_none() && !matches!(first.source, Source::Hardware { .. }) {
            return false;
        }
        let (run, shift) = (self.run_of(first), key.wrapping_sub(site.address));
        let second = second.map(|(address, count)| (address.wrapping_add(shift), count));
        let head = iter::once((key, first.count)).chain(second);
        let rest = records
            .similar(extent)
            .map(move |(address, count)| (address.wrapping_add(shift), count));
        let samples =
            self.samples.add_flat(run, place, head) + self.samples.add_flat(run, place, rest);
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
        if let Source::StackTimer { .. } = source {
            return self.lend(trace).unwrap_or(());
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
        let caller = self.node_of_callers(callers, sample.task);
        let (run, node) = (
            self.run_of(sample),
            self.samples.node(Node { caller, place, key }),
        );
        self.samples.add(run, node, sample.count);
    }

    /// The node of the innermost of `callers`.
    fn node_of_callers(&mut self, callers: &[Site], task: Task) -> Option<u32> {
        if log_enabled!(target: "arcs", Level::Debug) {
            (callers.iter().rev()).for_each(|site| debug!(target: "arcs", "under {site:x?}"));
        }
        let is_same_task = self.last_stack.task.replace(task) == Some(task);
        let known = &mut self.last_stack.calls;
        known.truncate(if is_same_task { callers.len() } else { 0 });
        let is_same = |known: &Site, site: &Site| match (known.code, site.code) {
            (Code::File(known_file), Code::File(file)) => {
                known.address == site.address && known_file == file
            }
            _ => known == site,
        };
        let mut pairs = known.iter().zip(callers.iter().rev());
        let shared = pairs
            .position(|((known, _), site)| !is_same(known, site))
            .unwrap_or(known.len());
        known.truncate(shared);
        let (mut caller, mut last_file) = (known.last().and_then(|(_, node)| *node), None);
        for site in callers.iter().rev().skip(shared) {
            let call = match (site.code, last_file) {
                (Code::File(file), Some((last, place))) if file == last => {
                    Some((place, site.address))
                }
                _ => self.locate(*site, task),
            };
            if let (Code::File(file), Some((place, _))) = (site.code, call) {
                last_file = Some((file, place));
            }
            // A stack ends at a call that lies nowhere.
            caller = call.map(|(place, key)| self.samples.node(Node { caller, place, key }));
            self.last_stack.calls.push((*site, caller));
        }
        caller
    }

    /// Keeps the stack of a sample that counts for nothing else.
    fn lend(&mut self, mut trace: Trace) -> Option<()> {
        let Sample { task, source, .. } = trace.sample;
        let lent = self.lent.get_or_insert_default();
        if trace.cut == Some(Cut::NoCopy) {
            lent.lost += trace.sample.count;
            return None;
        }
        // Without a stack, the hardware cannot tell which method the interpreter runs.
        let address = trace.instruction.address;
        let jvm = self.jvms.at(trace.instruction, task.tgid, source);
        let site = jvm.map_or(trace.sample.site, |jvm| {
            jvm.site_of(Frame {
                address,
                method: None,
            })
        });
        if site != trace.sample.site {
            trace.callers.insert(0, trace.sample.site);
        }
        trace.callers.extend(trace.cut.map(Cut::site));
        let (place, key) = self.locate(site, task)?;
        let stack = LentStack {
            thread: self.thread_of(&trace.sample),
            time: clock::span_of(trace.sample.time, self.epoch).middle(),
            instruction: self.samples.node(Node {
                caller: None,
                place,
                key,
            }),
            caller: self.node_of_callers(&trace.callers, task),
        };
        let stacks = &mut self.lent.as_mut()?.stacks;
        stacks.extend(iter::repeat_n(stack, trace.sample.count as usize));
        Some(())
    }

    /// Takes away the lent stacks, with what the writer needs to share the samples among them.
    pub fn take_lent(&mut self) -> Option<LentStacks> {
        let mut lent = self.lent.take()?;
        self.last_stack.task = None;
        for thread in 0..self.samples.threads.len() {
            let task = self.samples.threads[thread].task;
            lent.unseen
                .push(self.node_of_callers(&[Cut::Unseen.site()], task));
        }
        let mut tables = vec![None; self.samples.places.len()];
        let function_of = |node: &Node| {
            let place = node.caller.is_none().then_some(node.place as usize)?;
            let image = self.samples.places[place].image;
            let table = tables[place]
                .get_or_insert_with(|| self.unwinder.table_of(image, &mut self.images));
            table.as_ref()?.function_at(node.key)
        };
        lent.functions = self.samples.nodes.iter().map(function_of).collect();
        Some(lent)
    }
}
