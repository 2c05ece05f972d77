// SPDX-License-Identifier: MIT OR Apache-2.0

//! Storing samples in their files, and in the books.

use super::{jit_names::JitNames, own_names};
use crate::{
    config::Config,
    counts::{FileCounts, ProfileUpdate},
    images::ImageId,
    machine,
    names::ImageNames,
    naming::{FileNamer, Identities, SampleFileId},
    sources,
    stacks::StackCounts,
};
use anyhow::{anyhow, Context, Result};
use foldhash::{fast::RandomState, HashMap};
use indexmap::{map::Entry, IndexMap};
use oprofile_record::{Cause, HeldFile, ProcessId};
use oprofile_store::{Addition, Books, Header, Machine, Manifest, Profile, SampleName, SessionDir};
use std::{fs::File, mem, sync::Arc};

/// What a write has come to.
#[derive(Clone, Copy, Default)]
pub struct WriteSummary {
    /// Samples that `--image` has left out.
    pub filtered: u64,
    /// Samples that could not be stored.
    pub unwritten: u64,
    /// The sample files that the write had counts for.
    pub files: usize,
    /// The builds that the profile has now.
    pub builds: usize,
}

/// The name and the header of a file, or `None` if the user does not want it.
type Description = Result<Option<(SampleName, Header)>>;

pub struct ProfileWriter {
    config: Arc<Config>,
    jit_names: JitNames,
    machine: Machine,
    /// What is not yet in the profile's books.
    unbooked: Books,
    /// Whether the profile had a manifest after the last write.
    had_manifest: bool,
}

impl ProfileWriter {
    /// Fails if the profile has a manifest that cannot be added to.
    pub fn new(config: Arc<Config>) -> Result<Self> {
        let manifest = config.session.current().manifest();
        manifest.context("cannot add to this profile; run opcontrol --save=NAME or --reset")?;
        Ok(Self {
            machine: machine::describe(&config),
            jit_names: JitNames::new(config.is_of_command || !config.followed.is_empty()),
            config,
            unbooked: Books::default(),
            had_manifest: false,
        })
    }

    pub fn session(&self) -> &SessionDir {
        &self.config.session
    }

    /// Whether the books have all that has been written.
    pub fn is_settled(&self) -> bool {
        self.unbooked.0.is_empty()
    }

    fn lock(&self) -> Option<File> {
        let lock = self.session().lock_samples();
        lock.inspect_err(|error| log::info!("{error}")).ok()
    }

    /// Saves the names in the map or the jitdump file of a process that has ended.
    pub fn save_jit_names(&mut self, file: &HeldFile) {
        let _lock = self.lock();
        self.jit_names.take(file, &self.session().current());
    }

    /// Saves the names that these living processes, and earlier ones, have added to their files.
    pub fn update_jit_names(&mut self, processes: Vec<ProcessId>) {
        let _lock = self.lock();
        self.jit_names
            .catch_up(processes, &self.session().current());
    }

    /// Saves names that a watcher needs before the next write.
    pub fn save_own_names(&self, names: &[ImageNames]) {
        let (_lock, profile) = (self.lock(), self.session().current());
        names
            .iter()
            .for_each(|names| own_names::save(names, &profile));
    }

    /// Adds to the profile. What cannot be stored is counted and logged.
    pub fn write(
        &mut self,
        ProfileUpdate {
            counts,
            stacks,
            identities,
            names,
        }: ProfileUpdate,
    ) -> WriteSummary {
        let (_lock, profile) = (self.lock(), self.session().current());
        // OProfile's opcontrol copies the statistics into it. A failure shows in the next write.
        let _ = profile.tree().make_directory(profile.path());
        let manifest = profile
            .manifest()
            .inspect_err(|error| log::info!("{error}"));
        if self.had_manifest && matches!(manifest, Ok(None)) {
            // What is unbooked belongs to the profile that has been reset or saved.
            self.unbooked = Books::default();
        }
        self.had_manifest = !matches!(manifest, Ok(None));

        let mut manifest = manifest.ok().map(Option::unwrap_or_default);
        let (files, mut books) = (Vec::from_iter(counts.files), counts.books);
        let count = files.len();
        names
            .iter()
            .for_each(|names| own_names::save(names, &profile));
        let described = self.describe(&files, &identities, &profile, manifest.as_mut());
        self.store(files, described, stacks, &profile, &mut books);
        let total = books.total();
        let summary = WriteSummary {
            filtered: total.get(Cause::FILTERED_BY_IMAGE),
            unwritten: total.get(Cause::UNWRITTEN),
            files: count,
            builds: manifest.as_ref().map_or(0, |it| it.builds.len()),
        };
        self.book(&books, &profile, manifest);

        let processes = identities.keys().filter_map(ImageId::generating_process);
        self.jit_names.catch_up(processes, &profile);
        summary
    }

    /// Names the files, and puts their builds on record.
    fn describe(
        &self,
        files: &[(SampleFileId, FileCounts)],
        identities: &Identities,
        profile: &Profile,
        manifest: Option<&mut Manifest>,
    ) -> Vec<Description> {
        let mut namer = FileNamer {
            config: &self.config,
            identities,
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
                    .inspect_err(|error| log::info!("{error}"))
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
        mut files: Vec<(SampleFileId, FileCounts)>,
        described: Vec<Description>,
        stacks: StackCounts,
        profile: &Profile,
        books: &mut Books,
    ) {
        // Each container has file numbers of its own for one library, and all come to one file.
        let mut additions = IndexMap::<_, Addition<RandomState>>::new();
        let mut slots = Vec::new();
        for ((_, new), description) in files.iter_mut().zip(&described) {
            let counts = mem::take(&mut new.by_key);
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
        for (((file, new), description), (total, slot)) in
            files.into_iter().zip(described).zip(slots)
        {
            let what = if file.has_arcs() { "arcs" } else { "samples" };
            let lose = |cause: &dyn std::fmt::Display| {
                log::info!("{total} {what} are lost: {cause:#}");
                Cause::UNWRITTEN
            };
            let cause = match (description, slot.map(|slot| &results[slot])) {
                (Err(error), _) => lose(&error),
                (_, Some(Err(error))) => lose(error),
                (Ok(None), _) => Cause::FILTERED_BY_IMAGE,
                (Ok(Some((name, header))), _) => {
                    log::debug!(target: "sfile", "{total} {what} for {:?}", name.to_path());
                    written.extend((stacks.weight() > 0).then_some((file, (name, header))));
                    Cause::RECORDED
                }
            };
            for (cpu, samples) in new.by_cpu {
                sources::cpu_stats(books, &self.config, file.source, cpu).count(cause, samples);
            }
        }
        let stacks = stacks.named(&written);
        if !stacks.files.is_empty() {
            if let Err(error) = profile.add_stacks(&stacks) {
                log::info!("some samples have lost their stacks: {error}");
            }
        }
    }

    /// Adds to the books. What cannot be booked now waits for the next write.
    fn book(&mut self, books: &Books, profile: &Profile, manifest: Option<Manifest>) {
        self.unbooked.add(books);
        let Some(mut manifest) = manifest.filter(|_| !self.unbooked.0.is_empty()) else {
            return;
        };
        manifest.machine = self.machine.clone();
        manifest.is_of_command =
            self.config.is_of_command && (manifest.is_of_command || manifest.books.0.is_empty());
        manifest.books.add(&self.unbooked);
        match profile.set_manifest(&manifest) {
            Ok(()) => (self.unbooked, self.had_manifest) = (Books::default(), true),
            Err(error) => log::info!("the books are not up to date: {error}"),
        }
    }
}
