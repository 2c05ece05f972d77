// SPDX-License-Identifier: MIT OR Apache-2.0

//! Storing samples in their files, and in the books.

use crate::{
    accounts,
    arguments::Arguments,
    buffer::Taken,
    events::Events,
    identity::Identity,
    jit::Jits,
    log::{log, Verbosity},
    naming::{FileId, Namer},
    places::Place,
    sorting::{Batch, Sorted},
    stacks::StackCounts,
};
use anyhow::{anyhow, Context, Result};
use foldhash::{fast::RandomState, HashMap};
use indexmap::{map::Entry, IndexMap};
use oprofile_store::{
    Addition, Books, Header, Machine, Manifest, Page, Profile, SampleName, SessionDir,
};
use oprofile_tools::daemon::Topic;
use std::{
    fs::File,
    mem,
    path::{self, PathBuf},
    sync::Arc,
};

/// What has been counted since the last filing.
pub struct Filing {
    pub sorted: Sorted,
    /// What the places of its files are.
    pub identities: HashMap<Place, Identity>,
}

/// What a filing has come to.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    /// Samples that `--image` has left out.
    pub filtered: u64,
    /// Samples that could not be stored.
    pub unwritten: u64,
    /// The sample files that it had counts for.
    pub files: usize,
    /// The builds that the profile has now.
    pub builds: usize,
}

/// The name and the header of a file, or `None` if the user does not want it.
type Description = Result<Option<(SampleName, Header)>>;

pub struct Filer {
    session: SessionDir,
    events: Arc<Events>,
    jits: Jits,
    wanted: Vec<PathBuf>,
    verbosity: Verbosity,
    machine: Machine,
    is_of_command: bool,
    /// What is not yet in the profile's books.
    unbooked: Books,
    /// Whether the profile had a manifest after the last filing.
    had_manifest: bool,
}

impl Filer {
    pub fn new(session: &SessionDir, events: Arc<Events>, arguments: &Arguments) -> Result<Self> {
        let manifest = session.current().manifest();
        manifest.context("cannot add to this profile; run opcontrol --save=NAME or --reset")?;
        // A file that is missing now may be built later.
        let resolve = |path: &PathBuf| path.canonicalize().or_else(|_| path::absolute(path));
        let wanted = arguments.image.iter().map(resolve);
        Ok(Self {
            session: session.clone(),
            machine: accounts::this_machine(&events),
            events,
            jits: Jits::default(),
            wanted: wanted.collect::<Result<_, _>>()?,
            verbosity: Verbosity(arguments.verbose.clone()),
            is_of_command: arguments.follow_command_of.is_some(),
            unbooked: Books::default(),
            had_manifest: false,
        })
    }

    /// Whether the books have all that has been filed.
    pub fn is_settled(&self) -> bool {
        self.unbooked.0.is_empty()
    }

    fn lock(&self) -> Option<File> {
        let lock = self.session.lock_samples();
        lock.inspect_err(|error| log(format_args!("{error}"))).ok()
    }

    /// Saves the names in the map or the jitdump file of a process.
    pub fn save_names(&mut self, file: &Taken) {
        let _lock = self.lock();
        self.jits.take(file, &self.session.current());
    }

    /// What cannot be stored is counted and logged.
    pub fn file(&mut self, Filing { sorted, identities }: Filing) -> Outcome {
        let (_lock, profile) = (self.lock(), self.session.current());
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

        let mut manifest = manifest.ok().map(Option::unwrap_or_default);
        let (files, mut books) = (Vec::from_iter(sorted.files), sorted.books);
        let count = files.len();
        let described = self.describe(&files, &identities, &profile, manifest.as_mut());
        self.store(files, described, sorted.stacks, &profile, &mut books);
        let total = books.total();
        let outcome = Outcome {
            filtered: total.get(Page::FILTERED_BY_IMAGE),
            unwritten: total.get(Page::UNWRITTEN),
            files: count,
            builds: manifest.as_ref().map_or(0, |it| it.builds.len()),
        };
        self.book(&books, &profile, manifest);

        for process in identities.keys().filter_map(Place::generating_process) {
            self.jits.follow(process);
        }
        self.jits.catch_up(&profile);
        outcome
    }

    /// Names the files, and puts their builds on record.
    fn describe(
        &self,
        files: &[(FileId, Batch)],
        identities: &HashMap<Place, Identity>,
        profile: &Profile,
        manifest: Option<&mut Manifest>,
    ) -> Vec<Description> {
        let mut namer = Namer {
            session: &self.session,
            identities,
            events: &self.events,
            wanted: &self.wanted,
            manifest: &mut Manifest::default(),
        };
        let is_readable = manifest.map(|manifest| namer.manifest = manifest).is_some();
        let claims = namer.manifest.builds.len();
        let mut described = Vec::from_iter(files.iter().map(|(file, _)| namer.describe(file)));
        // Without its build on record, a sample could get the names of another.
        let is_on_record = is_readable
            && (namer.manifest.builds.len() == claims
                || profile
                    .set_manifest(namer.manifest)
                    .inspect_err(|error| log(format_args!("{error}")))
                    .is_ok());
        for description in described.iter_mut().filter(|_| !is_on_record) {
            if matches!(description, Ok(Some(_))) {
                *description = Err(anyhow!("the manifest cannot be used"));
            }
        }
        described
    }

    fn store(
        &self,
        mut files: Vec<(FileId, Batch)>,
        described: Vec<Description>,
        stacks: StackCounts,
        profile: &Profile,
        books: &mut Books,
    ) {
        // Each container has cookies of its own for one library, and all come to one file.
        let mut additions = IndexMap::<_, Addition<RandomState>>::new();
        let mut slots = Vec::new();
        for ((_, batch), description) in files.iter_mut().zip(&described) {
            let counts = mem::take(&mut batch.counts);
            let total: u64 = counts.values().sum();
            let Ok(Some((name, header))) = description else {
                slots.push((total, None));
                continue;
            };
            let entry = additions.entry((name.to_path(), header.mtime));
            slots.push((total, Some(entry.index())));
            match entry {
                Entry::Occupied(entry) => {
                    let sums = &mut entry.into_mut().counts;
                    for (key, count) in counts {
                        *sums.entry(key).or_default() += count;
                    }
                }
                Entry::Vacant(entry) => {
                    let (name, header) = (name.clone(), *header);
                    entry.insert(Addition {
                        name,
                        header,
                        counts,
                    });
                }
            }
        }
        let results = profile.add_all(additions.into_values().collect());

        let mut written = HashMap::default();
        for (((file, batch), description), (total, slot)) in
            files.into_iter().zip(described).zip(slots)
        {
            let what = if file.has_arcs() { "arcs" } else { "samples" };
            let lose = |cause: &dyn std::fmt::Display| {
                log(format_args!("{total} {what} are lost: {cause:#}"));
                Page::UNWRITTEN
            };
            let fate = match (description, slot.map(|slot| &results[slot])) {
                (Err(error), _) => lose(&error),
                (_, Some(Err(error))) => lose(error),
                (Ok(None), _) => Page::FILTERED_BY_IMAGE,
                (Ok(Some((name, header))), _) => {
                    if self.verbosity.wants(Topic::Sfile) {
                        log(format_args!("{total} {what} for {:?}", name.to_path()));
                    }
                    written.extend((stacks.weight() > 0).then_some((file, (name, header))));
                    Page::RECORDED
                }
            };
            for (cpu, samples) in batch.samples_by_cpu {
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

    /// What cannot be booked now waits for the next filing.
    fn book(&mut self, books: &Books, profile: &Profile, manifest: Option<Manifest>) {
        self.unbooked.add(books);
        let Some(mut manifest) = manifest.filter(|_| !self.unbooked.0.is_empty()) else {
            return;
        };
        manifest.machine = self.machine.clone();
        manifest.is_of_command =
            self.is_of_command && (manifest.is_of_command || manifest.books.0.is_empty());
        manifest.books.add(&self.unbooked);
        match profile.set_manifest(&manifest) {
            Ok(()) => (self.unbooked, self.had_manifest) = (Books::default(), true),
            Err(error) => log(format_args!("the books are not up to date: {error}")),
        }
    }
}
