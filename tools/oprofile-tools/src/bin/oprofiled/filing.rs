// SPDX-License-Identifier: MIT OR Apache-2.0

//! Storing samples in their files, and in the books.

use crate::{
    accounts,
    arguments::{Arguments, Separation},
    buffer::EventBuffer,
    events::Events,
    files::Files,
    kernel::Kernel,
    log::{log, Totals, Verbosity},
    modules::Modules,
    naming::{FileId, Namer},
    places::Places,
    sorting::{Batch, Sorted, Sorter},
    stacks::StackCounts,
    unwinding::Unwinder,
};
use anyhow::{anyhow, Context, Result};
use foldhash::HashMap;
use oprofile_store::{Books, Machine, Manifest, Page, Profile, SessionDir};
use oprofile_stream::uapi::OPROFILE_FILE_IMAGE;
use oprofile_tools::daemon::Topic;
use std::{
    mem,
    path::{self, PathBuf},
    time::{Duration, Instant},
};

/// For one read.
const MAX_JIT_FILES: usize = 1024;

// Writing a file costs far more than counting a sample. So unless there is a dump, samples wait
// until a read finds them this old, or their memory or their images' this large.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const MOST_WAITING: usize = 400_000;
/// What a file or an image counts for in that.
const WEIGHT_OF_A_FILE: usize = 100;

pub struct Filer {
    session: SessionDir,
    places: Places,
    unwinder: Unwinder,
    events: Events,
    separation: Separation,
    wanted: Vec<PathBuf>,
    verbosity: Verbosity,
    machine: Machine,
    pub totals: Totals,
    waiting: Sorted,
    /// Since the last filing.
    images_taken: usize,
    last_filing: Instant,
    /// What is not yet in the profile's books.
    unbooked: Books,
    /// Whether the profile had a manifest after the last read.
    had_manifest: bool,
}

impl Filer {
    pub fn new(session: SessionDir, buffer: &EventBuffer, arguments: &Arguments) -> Result<Self> {
        let manifest = session.current().manifest();
        manifest.context("cannot add to this profile; run opcontrol --save=NAME or --reset")?;
        let (vmlinux, range) = (arguments.vmlinux.as_deref(), arguments.kernel_range()?);
        // A file that is missing now may be built later.
        let resolve = |path: &PathBuf| path.canonicalize().or_else(|_| path::absolute(path));
        let wanted = arguments.image.iter().map(resolve);
        let events = Events::new(arguments)?;
        Ok(Self {
            places: Places {
                kernel: Kernel::locate(&session, vmlinux, range)?,
                modules: Modules::new(&session, buffer),
                files: Files::new(&session, arguments.image_cache.saturating_mul(1 << 20)),
                jits: Default::default(),
                guests: Default::default(),
            },
            unwinder: Unwinder::new(&session),
            session,
            separation: arguments.separation,
            wanted: wanted.collect::<Result<_, _>>()?,
            verbosity: Verbosity(arguments.verbose.clone()),
            machine: accounts::this_machine(&events),
            events,
            totals: Totals::default(),
            waiting: Sorted::default(),
            images_taken: 0,
            last_filing: Instant::now(),
            unbooked: Books::default(),
            had_manifest: false,
        })
    }

    /// Takes in the buffer's last read. Returns whether all samples so far are now in their files.
    pub fn absorb(&mut self, buffer: &EventBuffer) -> bool {
        let _lock = self
            .session
            .lock_samples()
            .inspect_err(|error| log(format_args!("{error}")));
        let profile = self.session.current();
        if let Err(error) = self.take_files(buffer, &profile) {
            log(format_args!("{error:#}"));
        }
        let sorter = Sorter {
            places: &mut self.places,
            unwinder: &mut self.unwinder,
            events: &self.events,
            separation: self.separation,
            verbosity: &self.verbosity,
            totals: &mut self.totals,
            sorted: &mut self.waiting,
        };
        sorter.sort(buffer);

        let files = self
            .waiting
            .files
            .values()
            .map(|batch| WEIGHT_OF_A_FILE + batch.counts.len());
        let is_due = buffer.was_dumped()
            || !self.places.modules.is_settled()
            || self.last_filing.elapsed() >= LONGEST_WAIT
            || files.sum::<usize>()
                + self.waiting.stacks.weight()
                + WEIGHT_OF_A_FILE * self.images_taken
                >= MOST_WAITING;
        if is_due {
            self.file(buffer, &profile);
        }
        is_due
    }

    /// Whether the books have all that has been filed.
    pub fn is_settled(&self) -> bool {
        self.unbooked.0.is_empty()
    }

    /// What cannot be stored is counted and logged.
    fn file(&mut self, buffer: &EventBuffer, profile: &Profile) {
        // OProfile's opcontrol copies the statistics into it. A failure shows in the next write.
        let _ = profile.tree().make_directory(profile.path());
        let manifest = profile
            .manifest()
            .inspect_err(|error| log(format_args!("{error}")));
        if self.had_manifest && matches!(manifest, Ok(None)) {
            // It belongs to the profile that has been reset or saved.
            self.unbooked = Books::default();
        }
        self.had_manifest = !matches!(manifest, Ok(None));

        let Sorted {
            files,
            stacks,
            mut books,
        } = mem::take(&mut self.waiting);
        if let Err(error) = take_books(buffer, &self.events, &mut books) {
            log(format_args!("{error:#}"));
        }
        let mut manifest = manifest.ok().map(Option::unwrap_or_default);
        self.store(files, stacks, profile, manifest.as_mut(), &mut books);
        self.book(&books, profile, manifest);

        self.places.jits.catch_up(profile);
        self.places.files.forget_old();
        self.places.modules.tidy(buffer);
        (self.images_taken, self.last_filing) = (0, Instant::now());
    }

    fn take_files(&mut self, buffer: &EventBuffer, profile: &Profile) -> Result<()> {
        // The images come first. Processes could go on leaving JIT files for ever.
        let mut jit_files = 0;
        while jit_files < MAX_JIT_FILES {
            match buffer.take_file().context("cannot take a file")? {
                None => break,
                Some(file) if file.description.kind == u64::from(OPROFILE_FILE_IMAGE) => {
                    self.places.files.take(&file);
                    self.images_taken += 1;
                }
                Some(file) => {
                    self.places.jits.take(file, profile);
                    jit_files += 1;
                }
            }
        }
        Ok(())
    }

    fn store(
        &mut self,
        sorted: HashMap<FileId, Batch>,
        stacks: StackCounts,
        profile: &Profile,
        manifest: Option<&mut Manifest>,
        books: &mut Books,
    ) {
        let mut namer = Namer {
            session: &self.session,
            places: &mut self.places,
            events: &self.events,
            wanted: &self.wanted,
            manifest: &mut Manifest::default(),
        };
        let is_readable = manifest.map(|manifest| namer.manifest = manifest).is_some();
        let claims = namer.manifest.builds.len();
        let described: Vec<_> = sorted.keys().map(|file| namer.describe(file)).collect();
        // Without its build on record, a sample could get the names of another.
        let is_on_record = is_readable
            && (namer.manifest.builds.len() == claims
                || profile
                    .set_manifest(namer.manifest)
                    .inspect_err(|error| log(format_args!("{error}")))
                    .is_ok());

        let mut written = HashMap::default();
        for (
            (
                file,
                Batch {
                    counts,
                    samples_by_cpu,
                },
            ),
            description,
        ) in sorted.into_iter().zip(described)
        {
            let total: u64 = counts.values().sum();
            let what = if file.has_arcs() { "arcs" } else { "samples" };
            let fate = description.and_then(|description| match description {
                None => Ok(Page::FILTERED_BY_IMAGE),
                Some(_) if !is_on_record => Err(anyhow!("the manifest cannot be used")),
                Some((name, header)) => {
                    let path = name.to_path();
                    self.verbosity
                        .log(Topic::Sfile, format_args!("{total} {what} for {path:?}"));
                    profile.add_counts(&name, &header, counts)?;
                    written.extend((stacks.weight() > 0).then_some((file, (name, header))));
                    Ok(Page::RECORDED)
                }
            });
            let fate = fate.unwrap_or_else(|error| {
                log(format_args!("{total} {what} are lost: {error:#}"));
                Page::UNWRITTEN
            });
            for (cpu, samples) in samples_by_cpu {
                accounts::page(books, &self.events, file.source, cpu).count(fate, samples);
            }
        }
        let stacks = stacks.named(&written);
        if !stacks.files.is_empty() {
            if let Err(error) = profile.add_stacks(&stacks) {
                log(format_args!("some samples have lost their stacks: {error}"));
            }
        }
    }

    /// What cannot be booked now waits for the next read.
    fn book(&mut self, books: &Books, profile: &Profile, manifest: Option<Manifest>) {
        let total = books.total();
        self.totals.filtered += total.get(Page::FILTERED_BY_IMAGE);
        self.totals.unwritten += total.get(Page::UNWRITTEN);
        self.unbooked.add(books);
        let Some(mut manifest) = manifest.filter(|_| !self.unbooked.0.is_empty()) else {
            return;
        };
        manifest.machine = self.machine.clone();
        manifest.books.add(&self.unbooked);
        match profile.set_manifest(&manifest) {
            Ok(()) => (self.unbooked, self.had_manifest) = (Books::default(), true),
            Err(error) => log(format_args!("the books are not up to date: {error}")),
        }
    }
}

fn take_books(buffer: &EventBuffer, events: &Events, books: &mut Books) -> Result<()> {
    while let Some(page) = buffer.take_books().context("cannot take the books")? {
        accounts::post(books, events, &page)?;
    }
    Ok(())
}
