// SPDX-License-Identifier: MIT OR Apache-2.0

//! Taking files and reports from the back end around each batch, and deciding when to write.

use crate::{
    aggregator::Aggregator,
    config::Config,
    counts::{ProfileUpdate, Totals},
    flushes::Flushes,
    images::ImageId,
    live::{Update, Watchers},
    names, naming, sources,
    writing::WriterThread,
};
use anyhow::{Context, Result};
use oprofile_record::{Backend, Batch, FileKind, Source};
use std::{
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

/// The most files of generated code to take for one batch. Processes could leave them for ever.
const MOST_JIT_FILES: usize = 1024;

// Writing a file costs far more than counting a sample. So unless there is a dump, samples wait
// until a batch finds them this old, or their weight this large. The unit of weight is a node.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const USUAL_WEIGHT: usize = 400_000;
/// At this weight, counting waits for a writer that is still busy.
const MOST_WEIGHT: usize = 8 * USUAL_WEIGHT;
/// The weight of a place, which has sample files, or of an image that has been identified.
const WEIGHT_OF_A_FILE: usize = 100;

pub struct Collector<B> {
    backend: Arc<B>,
    config: Arc<Config>,
    aggregator: Aggregator,
    watchers: Arc<Watchers>,
    flushes: Flushes,
    /// The images that have been identified since the last write.
    new_images: usize,
    last_write: Instant,
    /// The dumps whose samples have all been counted.
    dumps_counted: u64,
    /// The dumps whose samples have all been handed to the writer.
    dumps_written: u64,
    /// The value that `dumps_counted` has to reach before the next write, once one is wanted.
    dumps_due: Option<u64>,
}

/// Whether more modules than `before` may have been unloaded by now.
fn has_module_gone(backend: &impl Backend, before: u64) -> bool {
    !backend
        .progress()
        .is_ok_and(|now| now.modules_unloaded == before)
}

impl<B: Backend> Collector<B> {
    pub fn new(backend: Arc<B>, config: Arc<Config>, watchers: Arc<Watchers>) -> Result<Self> {
        Ok(Self {
            aggregator: Aggregator::new(Arc::clone(&config), || has_module_gone(&*backend, 0))?,
            backend,
            config,
            watchers,
            flushes: Flushes::new(),
            new_images: 0,
            last_write: Instant::now(),
            dumps_counted: 0,
            dumps_written: 0,
            dumps_due: None,
        })
    }

    pub fn totals(&mut self) -> &mut Totals {
        &mut self.aggregator.totals
    }

    /// Counts the samples of a batch. The files of generated code go to `writer`.
    pub fn add(&mut self, batch: &B::Batch, read_at: Instant, writer: &WriterThread) {
        let (window, before) = (self.flushes.window_of_batch(read_at), self.totals().samples);
        self.aggregator.jvms.begin_batch(window);
        self.aggregator.images.bpf.begin_batch(window);
        if let Err(error) = self.take_files(writer) {
            log::info!("cannot take a file: {error}");
        }
        self.show_to_watchers(writer, |this| {
            this.aggregator.images.modules.begin_batch();
            this.aggregator.add(batch.records());
            let unloaded = batch.progress().modules_unloaded;
            let modules = &mut this.aggregator.images.modules;
            modules.end_batch(|| has_module_gone(&*this.backend, unloaded));
        });
        self.dumps_counted = batch.progress().dumps;
        // Some names can be placed only while their process lives.
        let newcomers = &mut self.aggregator.jvms.newcomers;
        if writer.update_jit_names(newcomers.clone()) {
            newcomers.clear();
        }
        let samples = self.totals().samples - before;
        self.flushes.note_samples(samples);
    }

    /// When to call [`Collector::flush`], if ever.
    pub fn next_flush(&self) -> Option<Instant> {
        let is_live = self.config.recorded.is_none();
        is_live.then(|| self.flushes.due(self.aggregator.jvms.wanted_wait()))
    }

    /// Asks for the samples that the back end holds, while their JVMs are as they were.
    pub fn flush(&mut self) {
        self.aggregator.jvms.survey();
        let began = Instant::now();
        if let Err(error) = self.backend.flush() {
            log::info!("cannot flush: {error}");
        }
        self.flushes.note(began);
    }

    /// Runs `count`. If anybody is watching, they get what it has counted, and the CPUs' reports.
    fn show_to_watchers(&mut self, writer: &WriterThread, count: impl FnOnce(&mut Self)) {
        if self.watchers.is_empty() {
            return count(self);
        }
        self.aggregator.samples.mark_shown();
        let earlier = mem::take(&mut self.aggregator.books);
        count(self);
        self.take_reports();
        let Aggregator {
            samples,
            books,
            images,
            jvms,
            ..
        } = &mut self.aggregator;
        let recent = samples.unshown();
        let nodes = || {
            recent
                .counts
                .iter()
                .map(|(_, node, _)| samples.nodes[node as usize])
        };
        let places = nodes().map(|node| &samples.places[node.place as usize]);
        let threads = (recent.columns.iter()).map(|it| &samples.threads[it.thread as usize]);
        let identities = naming::identify(places, threads, images);
        let generators = identities.keys().filter_map(ImageId::generating_process);
        writer.update_jit_names(generators.collect());
        writer.save_own_names(names::needed_by(nodes(), samples, jvms, images));
        self.watchers.add(&Update {
            config: &self.config,
            samples,
            recent: &recent,
            books,
            identities: &identities,
        });
        let later = mem::replace(books, earlier);
        books.add(&later);
    }

    fn take_files(&mut self, writer: &WriterThread) -> std::io::Result<()> {
        // The images come first, so no batch lacks one if this stops early.
        let mut jit_files = 0;
        while jit_files < MOST_JIT_FILES {
            let Some(file) = self.backend.take_file()? else {
                break;
            };
            match file.kind {
                FileKind::Image { number, mapped } => {
                    self.aggregator.images.files.add(number, &file, &mapped);
                    self.new_images += 1;
                }
                FileKind::JitNames { .. } | FileKind::InheritedNames { .. } => {
                    writer.save_jit_names(file);
                    jit_files += 1;
                }
            }
        }
        Ok(())
    }

    fn take_reports(&mut self) {
        while let Some(report) = self.backend.take_report().transpose() {
            match report {
                Ok(report) if matches!(report.source, Source::StackTimer { .. }) => {
                    (self.aggregator.lent.get_or_insert_default()).add_report(&report)
                }
                Ok(report) => {
                    sources::add_report(&mut self.aggregator.books, &self.config, &report)
                }
                Err(error) => return log::info!("cannot take the books: {error}"),
            }
        }
    }

    fn weight(&self) -> usize {
        let samples = &self.aggregator.samples;
        let lent = self
            .aggregator
            .lent
            .as_ref()
            .map_or(0, |lent| lent.stacks.len());
        samples.weight() + lent + WEIGHT_OF_A_FILE * (samples.places.len() + self.new_images)
    }

    /// Whether counting has to wait for the writer.
    pub fn is_full(&self) -> bool {
        self.weight() >= MOST_WEIGHT
    }

    /// Asks the back end for a dump, and makes the next write wait for its samples.
    pub fn dump(&mut self) -> Result<()> {
        self.dumps_due = None;
        self.backend.dump().context("cannot dump")
    }

    /// Whether to hand the counts to a writer that has nothing to do.
    ///
    /// A write waits for the dumps which have been asked for by then. So whoever has asked for one
    /// knows that it is stored once two more writes have ended.
    pub fn is_write_due(&mut self) -> Result<bool> {
        let is_wanted = self.dumps_counted > self.dumps_written
            || self.last_write.elapsed() >= LONGEST_WAIT
            || self.weight() >= USUAL_WEIGHT;
        if is_wanted && self.dumps_due.is_none() {
            let progress = self.backend.progress();
            self.dumps_due = Some(progress.context("cannot count the dumps")?.dumps);
        }
        Ok(self.dumps_due.is_some_and(|due| self.dumps_counted >= due))
    }

    /// Takes away all that has been counted.
    pub fn take_update(&mut self, writer: &WriterThread) -> ProfileUpdate {
        self.show_to_watchers(writer, Self::take_reports);
        let lent = self.aggregator.take_lent();
        let Aggregator {
            samples,
            books,
            images,
            jvms,
            ..
        } = &mut self.aggregator;
        let identities = naming::identify(samples.places.iter(), samples.threads.iter(), images);
        let names = names::needed_by(samples.nodes.iter().copied(), samples, jvms, images);
        jvms.forget_ended();
        images.files.forget_old();
        images.modules.forget_unloaded();
        (self.new_images, self.last_write) = (0, Instant::now());
        (self.dumps_written, self.dumps_due) = (self.dumps_counted, None);
        ProfileUpdate {
            samples: mem::take(samples),
            lent,
            books: mem::take(books),
            identities,
            names,
        }
    }
}
