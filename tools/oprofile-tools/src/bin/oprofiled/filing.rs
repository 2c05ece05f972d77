// SPDX-License-Identifier: MIT OR Apache-2.0

//! Storing the samples of one read in their files, and in the books.

use crate::{
    accounts,
    arguments::{Arguments, Separation},
    buffer::EventBuffer,
    files::Files,
    kernel::Kernel,
    log::{log, Totals, Verbosity},
    modules::Modules,
    naming::{FileId, Namer},
    places::Places,
};
use anyhow::{anyhow, Context, Result};
use oprofile_store::{Books, Machine, Manifest, Page, Profile, SampleFile, SessionDir};
use oprofile_stream::{uapi::OPROFILE_FILE_IMAGE, Image, Item, Sample};
use oprofile_symbols::LoadedModule;
use oprofile_tools::daemon::Topic;
use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::{self, PathBuf},
};

/// For one read.
const MAX_JIT_FILES: usize = 1024;

/// What one read has for one file.
#[derive(Default)]
struct Batch {
    counts: BTreeMap<u64, u64>,
    /// Arcs are no samples, and are not in here.
    samples_by_cpu: BTreeMap<u64, u64>,
}

type Sorted = HashMap<FileId, Batch>;

pub struct Filer {
    session: SessionDir,
    places: Places,
    separation: Separation,
    wanted: Vec<PathBuf>,
    verbosity: Verbosity,
    machine: Machine,
    pub totals: Totals,
    /// What is not yet in the profile's books.
    unbooked: Books,
    /// Whether the profile had a manifest after the last read.
    had_manifest: bool,
}

impl Filer {
    pub fn new(session: SessionDir, buffer: &EventBuffer, arguments: &Arguments) -> Result<Self> {
        let manifest = session.current().manifest();
        manifest.context("cannot add to this profile; run opcontrol --save=NAME or --reset")?;
        let (vmlinux, range) = (arguments.vmlinux.as_deref(), arguments.kernel_range.clone());
        // A file that is missing now may be built later.
        let resolve = |path: &PathBuf| path.canonicalize().or_else(|_| path::absolute(path));
        let wanted = arguments.image.iter().map(resolve);
        Ok(Self {
            places: Places {
                kernel: Kernel::locate(&session, vmlinux, range)?,
                modules: Modules::new(&session, buffer),
                files: Files::new(&session, arguments.image_cache.saturating_mul(1 << 20)),
                jits: Default::default(),
                guests: Default::default(),
            },
            session,
            separation: arguments.separation,
            wanted: wanted.collect::<Result<_, _>>()?,
            verbosity: Verbosity(arguments.verbose.clone()),
            machine: accounts::this_machine(),
            totals: Totals::default(),
            unbooked: Books::default(),
            had_manifest: false,
        })
    }

    /// Stores the samples of the buffer's last read. What cannot be stored is counted and logged.
    pub fn file(&mut self, buffer: &EventBuffer) {
        let _lock = self
            .session
            .lock_samples()
            .inspect_err(|error| log(format_args!("{error}")));
        let profile = self.session.current();
        // OProfile's opcontrol copies the statistics into it. A failure shows in the next write.
        let _ = fs::create_dir_all(profile.path());
        let manifest = profile
            .manifest()
            .inspect_err(|error| log(format_args!("{error}")));
        if self.had_manifest && matches!(manifest, Ok(None)) {
            // It belongs to the profile that has been reset or saved.
            self.unbooked = Books::default();
        }
        self.had_manifest = !matches!(manifest, Ok(None));

        let mut books = Books::default();
        if let Err(error) = self.take_from(buffer, &profile, &mut books) {
            log(format_args!("{error:#}"));
        }
        let sorted = self.sort(buffer, &mut books);
        let mut manifest = manifest.ok().map(Option::unwrap_or_default);
        self.store(sorted, &profile, manifest.as_mut(), &mut books);
        self.book(&books, &profile, manifest);

        self.places.jits.catch_up(&profile);
        self.places.files.forget_old();
        self.places.modules.end_read(buffer);
    }

    fn take_from(
        &mut self,
        buffer: &EventBuffer,
        profile: &Profile,
        books: &mut Books,
    ) -> Result<()> {
        while let Some(page) = buffer.take_books().context("cannot take the books")? {
            accounts::post(books, &page)?;
        }
        // The images come first. Processes could go on leaving JIT files for ever.
        let mut jit_files = 0;
        while jit_files < MAX_JIT_FILES {
            match buffer.take_file().context("cannot take a file")? {
                None => break,
                Some(file) if file.description.kind == u64::from(OPROFILE_FILE_IMAGE) => {
                    self.places.files.take(&file)
                }
                Some(file) => {
                    self.places.jits.take(file, profile);
                    jit_files += 1;
                }
            }
        }
        Ok(())
    }

    fn sort(&mut self, buffer: &EventBuffer, books: &mut Books) -> Sorted {
        let (mut sorted, before) = (Sorted::new(), self.totals.samples);
        self.places.modules.begin_read();
        for item in buffer.items() {
            if !matches!(item, Ok(Item::Sample(_))) {
                self.verbosity.log(Topic::Module, format_args!("{item:x?}"));
            }
            let modules = &mut self.places.modules;
            match item {
                Ok(Item::Sample(sample)) => self.sort_one(&sample, &mut sorted, books),
                Ok(Item::ModuleIn { name, code }) => modules.add(LoadedModule { name, code }),
                Ok(Item::ModuleOut(start)) => modules.remove(start),
                Ok(Item::ModulesChanged) => modules.doubt_all(),
                Err(error) => log(format_args!("the rest of a read is lost: {error}")),
            }
        }
        self.places.modules.confirm(buffer);
        self.totals.reads += 1;
        let samples = self.totals.samples - before;
        self.verbosity
            .log(Topic::Misc, format_args!("Read {samples} samples."));
        sorted
    }

    fn sort_one(&mut self, sample: &Sample, sorted: &mut Sorted, books: &mut Books) {
        let (topic, samples) = match sample.callee {
            Some(_) => (Topic::Arcs, 0),
            None => (Topic::Samples, sample.count),
        };
        self.verbosity.log(topic, format_args!("{sample:x?}"));
        self.totals.samples += samples;
        if sample.image == Image::Kernel {
            self.totals.kernel += samples;
        }
        if let Some((file, key)) = FileId::of(sample, &self.places, self.separation) {
            let batch = sorted.entry(file).or_default();
            *batch.counts.entry(key).or_default() += sample.count;
            *batch.samples_by_cpu.entry(sample.cpu).or_default() += samples;
        } else if let Some(source) = sample.source {
            accounts::page(books, source, sample.cpu).count(Page::UNWRITTEN, samples);
        }
    }

    fn store(
        &mut self,
        sorted: Sorted,
        profile: &Profile,
        manifest: Option<&mut Manifest>,
        books: &mut Books,
    ) {
        let mut namer = Namer {
            session: &self.session,
            places: &mut self.places,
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
                    profile.add(&name, SampleFile { header, counts })?;
                    Ok(Page::RECORDED)
                }
            });
            let fate = fate.unwrap_or_else(|error| {
                log(format_args!("{total} {what} are lost: {error:#}"));
                Page::UNWRITTEN
            });
            for (cpu, samples) in samples_by_cpu {
                accounts::page(books, file.source, cpu).count(fate, samples);
            }
        }
    }

    /// What cannot be booked now waits for the next read.
    fn book(&mut self, books: &Books, profile: &Profile, manifest: Option<Manifest>) {
        let total = books.total();
        self.totals.filtered += total.counts.get(Page::FILTERED_BY_IMAGE).unwrap_or(&0);
        self.totals.unwritten += total.counts.get(Page::UNWRITTEN).unwrap_or(&0);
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
