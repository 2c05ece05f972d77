// SPDX-License-Identifier: MIT OR Apache-2.0

//! The counts that wait for one watcher.

use super::protocol::{LiveCounts, LiveFile};
use crate::{
    config::{Config, Separation},
    naming::{FileNamer, Identities, SampleFileId},
    pending::{PendingSamples, Sums},
    sources,
};
use indexmap::{IndexMap, IndexSet};
use oprofile_record::Cause;
use oprofile_store::{
    log::{file_counts, Thread},
    Books, Manifest, SampleName,
};
use std::{
    collections::{BTreeMap, HashMap},
    mem,
};

/// Each answer repeats the builds of earlier ones, until there are more than these.
const MOST_KEPT_BUILDS: usize = 1000;
/// Beyond so many files, further samples lose their threads. A watcher may be stopped for hours.
const MOST_FILES: usize = 50_000;

/// What one batch has brought.
pub struct Update<'a> {
    pub config: &'a Config,
    pub samples: &'a PendingSamples,
    /// The batch's part of `samples`.
    pub recent: &'a Sums,
    pub books: &'a Books,
    pub identities: &'a Identities,
}

#[derive(Default)]
pub struct WaitingCounts {
    manifest: Manifest,
    threads: IndexSet<Thread>,
    files: IndexMap<(SampleName, usize), LiveFile>,
}

impl WaitingCounts {
    pub fn add(&mut self, update: &Update<'_>) {
        let Update {
            config,
            samples,
            identities,
            ..
        } = *update;
        self.manifest.books.add(update.books);
        let counts = file_counts(&update.recent.counts, |index| samples.nodes[index], false);
        for (key, counts) in counts {
            let origin = update.recent.columns[key.column as usize];
            let mut namer = FileNamer {
                config,
                identities,
                manifest: &mut self.manifest,
                new_builds: BTreeMap::new(),
            };
            let file = SampleFileId::new(key, origin, samples, Separation::default());
            let (cpu, total) = (origin.cpu.map(u64::from), counts.values().sum());
            let cause = match namer.describe(&file) {
                Ok(Some((name, header))) => {
                    let name = SampleName {
                        cpu,
                        ..SampleName::new(name.image.clone(), name.image, name.event)
                    };
                    let thread = match self.files.len() < MOST_FILES {
                        true => samples.threads[origin.thread as usize].named(identities),
                        false => Thread::default(),
                    };
                    let sums = self.file(name, thread, header.is_kernel);
                    (counts.into_iter())
                        .for_each(|(key, more)| *sums.entry(key).or_default() += more);
                    Cause::RECORDED
                }
                Ok(None) => Cause::FILTERED_BY_IMAGE,
                Err(_) => Cause::UNWRITTEN,
            };
            let source = samples.sources[origin.series as usize];
            sources::cpu_stats(&mut self.manifest.books, config, source, cpu.unwrap_or(0))
                .count(cause, total);
        }
    }

    fn file(
        &mut self,
        name: SampleName,
        thread: Thread,
        is_kernel: bool,
    ) -> &mut HashMap<u64, u64> {
        let thread = self.threads.insert_full(thread).0;
        let file = self
            .files
            .entry((name.clone(), thread))
            .or_insert(LiveFile {
                name,
                thread,
                is_kernel,
                counts: HashMap::new(),
            });
        &mut file.counts
    }

    pub fn take(&mut self) -> LiveCounts {
        let taken = mem::take(self);
        // A watcher keeps the symbols of the builds that it is still told of.
        if taken.manifest.builds.len() <= MOST_KEPT_BUILDS {
            self.manifest.builds = taken.manifest.builds.clone();
        }
        LiveCounts {
            manifest: taken.manifest,
            threads: taken.threads.into_iter().collect(),
            files: taken.files.into_values().collect(),
        }
    }
}
