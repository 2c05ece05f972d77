// SPDX-License-Identifier: MIT OR Apache-2.0

//! Storing samples in their files, and in the books.

use super::{
    estimation::{Estimator, Write},
    jit_names::JitNames,
    own_names,
    sample_files::SampleFiles,
};
use crate::{
    config::Config, counts::ProfileUpdate, images::ImageId, machine, names::ImageNames,
    naming::FileNamer,
};
use anyhow::{Context, Result};
use oprofile_record::{Cause, HeldFile, ProcessId};
use oprofile_store::{
    log::{Entry, LogWriter, Segment, MOST_BYTES},
    Books, Machine, Manifest, Profile, SessionDir,
};
use std::{collections::BTreeMap, fs::File, sync::Arc};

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

/// The log of the current profile, and the manifest that it has.
struct OpenLog {
    writer: LogWriter,
    manifest: Manifest,
}

pub struct ProfileWriter {
    config: Arc<Config>,
    jit_names: JitNames,
    estimator: Estimator,
    machine: Machine,
    /// What the last write has left, unless it has failed.
    log: Option<OpenLog>,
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
            estimator: Estimator::default(),
            log: None,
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

    /// The profile's log. It is read again only if somebody else has changed it.
    fn open_log(&mut self, profile: &Profile) -> Result<OpenLog> {
        if let Some(log) = self.log.take().filter(|log| log.writer.is_current()) {
            return Ok(log);
        }
        // Another profile lacks the names that earlier stacks have needed.
        self.estimator = Estimator::default();
        let manifest = profile.manifest()?;
        if self.had_manifest && manifest.is_none() {
            // What is unbooked belongs to the profile that has been reset or saved.
            self.unbooked = Books::default();
        }
        self.had_manifest = manifest.is_some();
        Ok(OpenLog {
            writer: LogWriter::open(profile)?,
            manifest: manifest.unwrap_or_default(),
        })
    }

    /// Adds to the profile. What cannot be stored is counted and logged.
    ///
    /// The builds come first, then the sample files, and then the samples and the books. So at any
    /// moment, each file's build is on record, and each sample of the log is in a file.
    pub fn write(&mut self, update: ProfileUpdate) -> WriteSummary {
        let (mut identities, mut books) = (update.identities, update.books);
        let (_lock, profile) = (self.lock(), self.session().current());
        // OProfile's opcontrol copies the statistics into it. A failure shows in the next write.
        let _ = profile.tree().make_directory(profile.path());
        let log = self.open_log(&profile);
        let mut log = log.inspect_err(|error| log::info!("{error}")).ok();
        (update.names.iter()).for_each(|names| own_names::save(names, &profile));
        let processes = Vec::from_iter(identities.keys().filter_map(ImageId::generating_process));
        let mut samples = update.samples;
        if let Some(lent) = update.lent {
            // The names of generated code tell where its functions begin.
            self.jit_names.catch_up(processes.iter().copied(), &profile);
            let write = Write {
                config: &self.config,
                profile: &profile,
                identities: &mut identities,
                books: &mut books,
            };
            samples = self.estimator.estimate(samples, lent, write);
        }

        let mut spare = Manifest::default();
        let mut namer = FileNamer {
            config: &self.config,
            identities: &identities,
            manifest: log.as_mut().map_or(&mut spare, |log| &mut log.manifest),
            new_builds: BTreeMap::new(),
        };
        let mut files = SampleFiles::new(samples, &mut namer);
        let new_builds = namer.new_builds;
        let builds = log.as_ref().map_or(0, |log| log.manifest.builds.len());
        // Without its build on record, a sample could get the names of another.
        let mut is_on_record = log.is_some();
        if let Some(open) = log.as_mut().filter(|_| !new_builds.is_empty()) {
            if let Err(error) = open.writer.append(&[Entry::Builds(&new_builds)]) {
                log::info!("{error}");
                open.manifest
                    .builds
                    .retain(|name, _| !new_builds.contains_key(name));
                is_on_record = false;
            }
        }
        if !is_on_record {
            files.give_up("the log cannot be used");
        }
        let count = files.len();
        let segment = files.store(&profile, &self.config, &identities, &mut books);

        let total = books.total();
        self.unbooked.add(&books);
        self.log = log.map(|mut log| {
            self.append(&mut log, &segment);
            log
        });
        self.jit_names.catch_up(processes, &profile);
        WriteSummary {
            filtered: total.get(Cause::FILTERED_BY_IMAGE),
            unwritten: total.get(Cause::UNWRITTEN),
            files: count,
            builds,
        }
    }

    /// Adds the samples and the books to the log. What cannot be booked now waits for the next write.
    fn append(&mut self, OpenLog { writer, manifest }: &mut OpenLog, segment: &Segment) {
        if self.unbooked.0.is_empty() {
            return;
        }
        let mut later = Manifest {
            machine: self.machine.clone(),
            books: manifest.books.clone(),
            builds: BTreeMap::new(),
            is_of_command: self.config.is_of_command
                && (manifest.is_of_command || manifest.books.0.is_empty()),
        };
        later.books.add(&self.unbooked);
        let entries = [Entry::Samples(segment), Entry::Books(&later)];
        let has_samples = segment.runs.samples() > 0;
        let mut appended = writer.append(&entries[usize::from(!has_samples)..]);
        if let (Err(error), true) = (&appended, has_samples) {
            log::info!("some samples have lost their threads, times and stacks: {error}");
            appended = writer.append(&entries[1..]);
        }
        if let Err(error) = appended {
            return log::info!("the books are not up to date: {error}");
        }
        later.builds = std::mem::take(&mut manifest.builds);
        (*manifest, self.unbooked, self.had_manifest) = (later, Books::default(), true);
        if let Err(error) = writer.keep_within(MOST_BYTES) {
            log::info!("the log cannot be made shorter: {error}");
        }
    }
}
