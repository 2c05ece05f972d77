// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counting samples in memory, until the writer has time for them.

use crate::{
    accounts,
    arguments::{Arguments, Separation},
    buffer::EventBuffer,
    events::Events,
    files::Files,
    filing::Filing,
    kernel::Kernel,
    log::{log, Totals, Verbosity},
    modules::Modules,
    naming::FileId,
    places::Places,
    reader::Read,
    sorting::{Sorted, Sorter},
    unwinding::Unwinder,
    writer::Writer,
};
use anyhow::{Context, Result};
use foldhash::HashSet;
use oprofile_store::{Books, SessionDir};
use oprofile_stream::uapi::OPROFILE_FILE_IMAGE;
use std::{
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

/// For one read.
const MAX_JIT_FILES: usize = 1024;

// Writing a file costs far more than counting a sample. So unless there is a dump, samples wait
// until a read finds them this old, or their memory or their images' this large.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const USUAL_WEIGHT: usize = 400_000;
/// At this weight, counting waits for a writer that is still busy.
const MOST_WEIGHT: usize = 8 * USUAL_WEIGHT;
/// What a file or an image counts for in that.
const WEIGHT_OF_A_FILE: usize = 100;

pub struct Collector {
    buffer: Arc<EventBuffer>,
    places: Places,
    unwinder: Unwinder,
    events: Arc<Events>,
    separation: Separation,
    verbosity: Verbosity,
    pub totals: Totals,
    waiting: Sorted,
    /// Since the last filing.
    images_taken: usize,
    last_filing: Instant,
    /// The kernel's count of dumps, as far as they have been counted, and have been filed.
    dumps_counted: u64,
    dumps_filed: u64,
    /// The count that the next filing has to reach.
    dumps_due: Option<u64>,
}

impl Collector {
    pub fn new(
        session: &SessionDir,
        buffer: Arc<EventBuffer>,
        events: Arc<Events>,
        arguments: &Arguments,
    ) -> Result<Self> {
        let (vmlinux, range) = (arguments.vmlinux.as_deref(), arguments.kernel_range()?);
        Ok(Self {
            places: Places {
                kernel: Kernel::locate(session, vmlinux, range)?,
                modules: Modules::new(session, || buffer.has_module_gone(0)),
                files: Files::new(session, arguments.image_cache.saturating_mul(1 << 20)),
                guests: Default::default(),
            },
            buffer,
            unwinder: Unwinder::new(session),
            events,
            separation: arguments.separation,
            verbosity: Verbosity(arguments.verbose.clone()),
            totals: Totals::default(),
            waiting: Sorted::default(),
            images_taken: 0,
            last_filing: Instant::now(),
            dumps_counted: 0,
            dumps_filed: 0,
            dumps_due: None,
        })
    }

    /// Counts the samples of a read. The files of generated code go to `writer`.
    pub fn absorb(&mut self, read: &Read, writer: &Writer) {
        if let Err(error) = self.take_files(writer) {
            log(format_args!("{error:#}"));
        }
        self.places.modules.begin_read();
        let sorter = Sorter {
            places: &mut self.places,
            unwinder: &mut self.unwinder,
            events: &self.events,
            separation: self.separation,
            verbosity: &self.verbosity,
            totals: &mut self.totals,
            sorted: &mut self.waiting,
        };
        sorter.sort(read.items());
        let has_module_gone = || {
            self.buffer
                .has_module_gone(read.progress.modules_gone_before)
        };
        self.places.modules.end_read(has_module_gone);
        self.dumps_counted = read.progress.dumps_answered;
    }

    fn take_files(&mut self, writer: &Writer) -> Result<()> {
        // The images come first. Processes could go on leaving JIT files for ever.
        let mut jit_files = 0;
        while jit_files < MAX_JIT_FILES {
            match self.buffer.take_file().context("cannot take a file")? {
                None => break,
                Some(file) if file.description.kind == u64::from(OPROFILE_FILE_IMAGE) => {
                    self.places.files.take(&file);
                    self.images_taken += 1;
                }
                Some(file) => {
                    writer.save_names(file);
                    jit_files += 1;
                }
            }
        }
        Ok(())
    }

    fn weight(&self) -> usize {
        self.waiting.addresses
            + self.waiting.stacks.weight()
            + WEIGHT_OF_A_FILE * (self.waiting.files.len() + self.images_taken)
    }

    pub fn is_full(&self) -> bool {
        self.weight() >= MOST_WEIGHT
    }

    /// Makes the next filing take in every dump so far.
    pub fn await_dumps(&mut self) {
        self.dumps_due = None;
    }

    /// Whether to hand a filing to a writer that has finished the last.
    ///
    /// That waits for the dumps which have been asked for by now. So whoever has asked for one
    /// knows that it is stored once two more filings have ended.
    pub fn is_filing_due(&mut self) -> Result<bool> {
        let is_wanted = self.dumps_counted > self.dumps_filed
            || self.last_filing.elapsed() >= LONGEST_WAIT
            || self.weight() >= USUAL_WEIGHT;
        if is_wanted && self.dumps_due.is_none() {
            let progress = self.buffer.progress();
            self.dumps_due = Some(progress.context("cannot ask the event buffer")?.dumps);
        }
        Ok(self.dumps_due.is_some_and(|due| self.dumps_counted >= due))
    }

    /// Takes away all that has been counted.
    pub fn take_filing(&mut self) -> Filing {
        let mut sorted = mem::take(&mut self.waiting);
        if let Err(error) = self.take_books(&mut sorted.books) {
            log(format_args!("{error:#}"));
        }
        let places = HashSet::from_iter(sorted.files.keys().flat_map(FileId::places));
        let identify = |place| Some((place, self.places.identify(place)?));
        let identities = places.into_iter().filter_map(identify).collect();

        self.places.files.forget_old();
        self.places.modules.forget_unloaded();
        (self.images_taken, self.last_filing) = (0, Instant::now());
        (self.dumps_filed, self.dumps_due) = (self.dumps_counted, None);
        Filing { sorted, identities }
    }

    fn take_books(&self, books: &mut Books) -> Result<()> {
        while let Some(page) = self.buffer.take_books().context("cannot take the books")? {
            accounts::post(books, &self.events, &page)?;
        }
        Ok(())
    }
}
