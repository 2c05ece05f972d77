// SPDX-License-Identifier: MIT OR Apache-2.0

//! Writing OProfile's sample files from the samples that are to go into the log.

use crate::{
    config::Config,
    naming::{FileNamer, Identities, SampleFileId},
    pending::{PendingSamples, Sums},
    sources,
};
use anyhow::{anyhow, Result};
use foldhash::{fast::RandomState, HashMap};
use indexmap::{map::Entry, IndexMap};
use oprofile_record::Cause;
use oprofile_store::{
    log::{file_counts, FileKey, Merger, Origin, Place, Runs, Segment, Series},
    Addition, Books, Header, Image, Profile, SampleName,
};
use std::mem;

/// The new counts of one sample file.
struct FileUpdate {
    key: FileKey,
    counts: HashMap<u64, u64>,
    /// The file's name and header, or `None` if the user does not want it.
    description: Result<Option<(SampleName, Header)>>,
}

/// The sample files that one write adds to.
pub struct SampleFiles {
    samples: PendingSamples,
    runs: Runs,
    sums: Sums,
    files: Vec<FileUpdate>,
}

/// The part of an origin that sample files tell apart.
fn column_of(origin: Origin, config: &Config) -> Origin {
    Origin {
        thread: origin.thread * u32::from(config.separation.thread),
        cpu: origin.cpu.filter(|_| config.separation.cpu),
        ..origin
    }
}

impl SampleFiles {
    /// Adds up `samples` by file, and names those.
    pub fn new(mut samples: PendingSamples, namer: &mut FileNamer<'_>) -> Self {
        let config = namer.config;
        let (runs, sums) = samples.take_sums(|origin| column_of(origin, config));
        let counts = file_counts(&sums.counts, |index| samples.nodes[index], true);
        let update = |(key, counts): (FileKey, _)| {
            let origin = sums.columns[key.column as usize];
            let file = SampleFileId::new(key, origin, &samples, config.separation);
            FileUpdate {
                key,
                counts,
                description: namer.describe(&file),
            }
        };
        Self {
            files: counts.into_iter().map(update).collect(),
            samples,
            runs,
            sums,
        }
    }

    pub fn len(&self) -> usize {
        self.files.len()
    }

    /// Makes all the samples that are wanted count as not stored.
    pub fn give_up(&mut self, why: &'static str) {
        for FileUpdate { description, .. } in &mut self.files {
            if matches!(description, Ok(Some(_))) {
                *description = Err(anyhow!(why));
            }
        }
    }

    /// Adds to the files, and returns what has become of each one's counts.
    fn write(&mut self, profile: &Profile) -> Vec<&'static Cause> {
        // Each container has file numbers of its own for one library, and all come to one file.
        let mut additions = IndexMap::<_, Addition<RandomState>>::new();
        let mut slots = Vec::new();
        for file in &mut self.files {
            let counts = mem::take(&mut file.counts);
            let total: u64 = counts.values().sum();
            let Ok(Some((name, header))) = &file.description else {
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
        let outcome = |(file, (total, slot)): (&FileUpdate, (u64, Option<usize>))| {
            let what = file.key.callee.map_or("samples", |_| "arcs");
            let lose = |cause: &dyn std::fmt::Display| {
                log::info!("{total} {what} are lost: {cause:#}");
                Cause::UNWRITTEN
            };
            match (&file.description, slot.map(|slot| &results[slot])) {
                (Err(error), _) => lose(error),
                (_, Some(Err(error))) => lose(error),
                (Ok(None), _) => Cause::FILTERED_BY_IMAGE,
                (Ok(Some((name, _))), _) => {
                    log::debug!(target: "sfile", "{total} {what} for {:?}", name.to_path());
                    Cause::RECORDED
                }
            }
        };
        self.files.iter().zip(slots).map(outcome).collect()
    }

    /// Adds to the files and to `books`. Returns the samples that have been stored, for the log.
    pub fn store(
        mut self,
        profile: &Profile,
        config: &Config,
        identities: &Identities,
        books: &mut Books,
    ) -> Segment {
        let outcomes = self.write(profile);
        let mut places = vec![None; self.samples.places.len()];
        let mut unstored = HashMap::default();
        for (
            FileUpdate {
                key, description, ..
            },
            cause,
        ) in self.files.into_iter().zip(outcomes)
        {
            match description {
                Ok(Some((name, header))) if cause == Cause::RECORDED => {
                    places[key.place as usize] = Some(Place {
                        application: name.application,
                        image: name.image,
                        is_kernel: header.is_kernel,
                        mtime: header.mtime,
                    })
                }
                _ => drop(unstored.insert(key, cause)),
            }
        }
        let (samples, mut sums) = (self.samples, self.sums);
        let mut nodes = samples.nodes;
        for index in (0..nodes.len()).filter(|_| !unstored.is_empty()) {
            let has_file = |caller: &u32| places[nodes[*caller as usize].place as usize].is_some();
            nodes[index].caller = nodes[index].caller.filter(has_file);
        }
        let nowhere = || Place {
            application: Image::UnknownKernel,
            image: Image::UnknownKernel,
            is_kernel: false,
            mtime: 0,
        };
        let series = samples.sources.iter().map(|source| Series {
            event: sources::empty_stats(config, *source).as_event(),
            separates_threads: config.separation.thread,
            separates_cpus: config.separation.cpu,
        });
        let mut segment = Segment {
            series: series.collect(),
            places: places
                .into_iter()
                .map(|it| it.unwrap_or_else(nowhere))
                .collect(),
            threads: samples
                .threads
                .iter()
                .map(|it| it.named(identities))
                .collect(),
            nodes,
            runs: self.runs,
        };
        let mut book = |(series, cpu): (u32, Option<u32>), cause, count| {
            let (source, cpu) = (samples.sources[series as usize], cpu.unwrap_or(0));
            sources::cpu_stats(books, config, source, cpu.into()).count(cause, count);
        };
        if !unstored.is_empty() {
            let cause_of = |origin, place| {
                let column = sums.columns.get_index_of(&column_of(origin, config))? as u32;
                let callee = None;
                unstored
                    .get(&FileKey {
                        column,
                        place,
                        callee,
                    })
                    .copied()
            };
            let mut missing = HashMap::<_, (&Cause, u64)>::default();
            for run in segment.runs.list() {
                for (node, count) in segment.runs.samples_of(run, usize::MAX) {
                    if let Some(cause) = cause_of(run.origin, segment.nodes[node as usize].place) {
                        let key = (run.origin.series, run.origin.cpu, cause.name);
                        missing.entry(key).or_insert((cause, 0)).1 += count;
                    }
                }
            }
            for ((series, cpu, _), (cause, count)) in missing {
                *sums.by_cpu.entry((series, cpu)).or_default() -= count;
                book((series, cpu), cause, count);
            }
            let mut stored = Merger::default();
            stored.add(&segment, |run, node| {
                cause_of(run.origin, node.place).is_none()
            });
            segment = stored.finish();
        }
        (sums.by_cpu.into_iter()).for_each(|(key, count)| book(key, Cause::RECORDED, count));
        segment
    }
}
