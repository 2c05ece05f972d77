// SPDX-License-Identifier: MIT OR Apache-2.0

//! The samples that a profile's files have, and its log has not.

use super::{FileFinder, ProfileFiles};
use crate::Selection;
use foldhash::HashMap;
use oprofile_store::{
    log::{Node, NodeCounts, Origin, Place, Segment, Series, Span, Thread},
    Chain, Image, SampleName, Stacks,
};
use std::collections::BTreeMap;

/// A segment in the making. Each file has a series, a place and a thread, all with one index.
struct Remainder {
    segment: Segment,
    origins: Vec<Origin>,
}

impl Remainder {
    fn place(&mut self, image: &Image, is_kernel: bool) -> u32 {
        self.segment.places.push(Place {
            application: image.clone(),
            image: image.clone(),
            is_kernel,
            mtime: 0,
        });
        self.segment.places.len() as u32 - 1
    }

    fn add_file(&mut self, name: &SampleName, is_kernel: bool) {
        let index = self.place(&name.image, is_kernel);
        self.segment.series.push(Series {
            event: name.event.clone(),
            separates_threads: true,
            separates_cpus: true,
        });
        self.segment.threads.push(Thread {
            pid: name.tgid.unwrap_or(0),
            tid: name.tid.unwrap_or(0),
            ..Thread::default()
        });
        self.origins.push(Origin {
            series: index,
            thread: index,
            cpu: name.cpu.and_then(|cpu| cpu.try_into().ok()),
        });
    }

    /// `callers` are places and keys, from the outermost on.
    fn add(
        &mut self,
        file: usize,
        key: u64,
        callers: impl Iterator<Item = (u32, u64)>,
        count: u64,
    ) {
        let Segment { nodes, runs, .. } = &mut self.segment;
        let mut caller = None;
        for (place, key) in callers.chain([(file as u32, key)]) {
            nodes.push(Node { caller, place, key });
            caller = Some(nodes.len() as u32 - 1);
        }
        if !runs.go_on(self.origins[file], Span::default(), 0) {
            runs.begin(self.origins[file], Span::default());
        }
        runs.push(nodes.len() as u32 - 1, count);
    }
}

impl Selection {
    /// The counts that the files with these `indices` have beyond their log, by their keys.
    fn unlogged_counts(
        &self,
        profile: usize,
        indices: &[usize],
        left: &[u64],
    ) -> Vec<BTreeMap<u64, u64>> {
        let own = |index: &usize| self.files[*index].samples.counts.clone();
        let mut counts = Vec::from_iter(indices.iter().map(own));
        let mut files = ProfileFiles::new(&self.files, indices);
        if indices
            .iter()
            .any(|index| files.left[*index] > left[*index])
        {
            for segment in self.rekeyed_segments(profile) {
                let mut finder = FileFinder::new(&segment, &mut files);
                let mut logged = NodeCounts::default();
                for run in self.filter.allowed_runs(&segment) {
                    finder.read(run, |file, node, count| {
                        logged.add(file as u32, node, count)
                    });
                }
                for (file, node, count) in logged.iter() {
                    let own = &mut counts[indices.partition_point(|it| *it < file as usize)];
                    own.entry(segment.nodes[node as usize].key)
                        .and_modify(|sum| *sum = sum.saturating_sub(count));
                }
            }
        }
        counts
    }

    /// A segment of what the files with these rising `indices` have `left`, and the file of each of
    /// its origins and places. A profile that was begun without a log may have files of stacks.
    pub(super) fn remainder(
        &self,
        profile: usize,
        indices: &[usize],
        left: &[u64],
    ) -> (Segment, HashMap<(Origin, u32), Option<usize>>) {
        let mut counts = self.unlogged_counts(profile, indices, left);
        let mut remainder = Remainder {
            segment: Segment::default(),
            origins: Vec::new(),
        };
        let files = || indices.iter().map(|index| &self.files[*index]);
        files().for_each(|file| remainder.add_file(&file.name, file.samples.header.is_kernel));
        let by_name = HashMap::<_, usize>::from_iter(files().map(|file| &file.name).zip(0..));

        for stacks in self.profiles[profile].stacks() {
            let stacks =
                stacks.inspect_err(|error| log::warn!("{error}. Its stacks are left out."));
            let Stacks { images, files } = stacks.unwrap_or_default();
            let places = Vec::from_iter(
                images
                    .iter()
                    .map(|it| remainder.place(&it.name, it.is_kernel)),
            );
            for (name, chains) in files {
                let Some(&file) = by_name.get(&name) else {
                    continue;
                };
                for Chain {
                    key,
                    count,
                    callers,
                } in chains
                {
                    let left = counts[file].entry(key).or_default();
                    let count = count.min(*left);
                    *left -= count;
                    let callers = callers
                        .iter()
                        .rev()
                        .map(|&(image, key)| (places[image], key));
                    remainder.add(file, key, callers, count);
                }
            }
        }
        for (file, counts) in counts.into_iter().enumerate() {
            for (key, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
                remainder.add(file, key, [].into_iter(), count);
            }
        }
        let file_of = |(origin, index): (&Origin, &usize)| ((*origin, origin.series), Some(*index));
        let found = remainder.origins.iter().zip(indices).map(file_of).collect();
        (remainder.segment, found)
    }
}
