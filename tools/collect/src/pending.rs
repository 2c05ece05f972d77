// SPDX-License-Identifier: MIT OR Apache-2.0

//! The samples that wait in memory until the writer has time for them.

use crate::{key_table::KeyTable, naming::ChargedImage, threads::SampledThread};
use foldhash::{fast::RandomState, HashMap};
use indexmap::{IndexMap, IndexSet};
use oprofile_record::Source;
use oprofile_store::log::{Node, NodeCounts, Origin, Run, Runs, Span};
use std::mem;

/// Samples of one thread go into one run for so many milliseconds.
const LONGEST_RUN: u64 = 10;

/// The runs of one source on one CPU. A back end may deliver those of several in turns.
#[derive(Default)]
struct CpuRuns {
    runs: Runs,
    /// The number of runs that are complete, because watchers have been shown them.
    shown: usize,
}

/// Like a segment of the log, but with images and threads that have yet to get their names.
#[derive(Default)]
pub struct PendingSamples {
    pub sources: IndexSet<Source, RandomState>,
    pub places: IndexSet<ChargedImage, RandomState>,
    pub threads: IndexSet<SampledThread, RandomState>,
    pub nodes: Vec<Node>,
    /// The samples of each node. Nodes at the end may be missing.
    counts: Vec<u64>,
    /// For each place, the nodes without a caller by their keys.
    roots: Vec<KeyTable>,
    /// The other nodes, by their caller above their place, and their key.
    callees: HashMap<u128, u32>,
    cpus: IndexMap<(Source, u32), CpuRuns, RandomState>,
}

/// Some samples, added up.
#[derive(Default)]
pub struct Sums {
    /// The origins that are told apart.
    pub columns: IndexSet<Origin, RandomState>,
    pub counts: NodeCounts,
    /// The samples of each source's index and CPU.
    pub by_cpu: HashMap<(u32, Option<u32>), u64>,
}

impl Sums {
    /// Adds one of `runs` to the column of the origin `column`.
    fn add(&mut self, runs: &Runs, run: &Run, column: Origin) {
        let column = self.columns.insert_full(column).0 as u32;
        let mut sum = 0u64;
        for (node, count) in runs.samples_of(run, usize::MAX) {
            self.counts.add(column, node, count);
            sum = sum.saturating_add(count);
        }
        *self
            .by_cpu
            .entry((run.origin.series, run.origin.cpu))
            .or_default() += sum;
    }
}

#[inline(always)]
fn root(roots: &mut KeyTable, nodes: &mut Vec<Node>, place: u32, key: u64) -> u32 {
    roots.get_or_make(key, || {
        nodes.push(Node {
            caller: None,
            place,
            key,
        });
        nodes.len() as u32 - 1
    })
}

#[inline(always)]
fn count_node(counts: &mut Vec<u64>, node: u32, count: u64) {
    #[cold]
    fn add_new(counts: &mut Vec<u64>, node: usize, count: u64) {
        counts.resize(2 * node + 1, 0);
        counts[node] = count;
    }
    match counts.get_mut(node as usize) {
        Some(sum) => *sum = sum.wrapping_add(count),
        None => add_new(counts, node as usize, count),
    }
}

impl PendingSamples {
    pub fn place(&mut self, image: ChargedImage) -> u32 {
        let (index, is_new) = self.places.insert_full(image);
        self.roots.extend(is_new.then(KeyTable::default));
        index as u32
    }

    #[inline]
    pub fn node(&mut self, node: Node) -> u32 {
        let Node { caller, place, key } = node;
        let Some(caller) = caller else {
            return root(&mut self.roots[place as usize], &mut self.nodes, place, key);
        };
        let packed = u128::from(caller) << 96 | u128::from(place) << 64 | u128::from(key);
        *self.callees.entry(packed).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }

    /// Makes the last run of a source and a CPU one that samples of `thread` at `time` belong in.
    /// Returns the number of that source and CPU.
    pub fn begin(&mut self, source: Source, cpu: u32, thread: u32, time: Span) -> usize {
        let entry = self.cpus.entry((source, cpu));
        let index = entry.index();
        let CpuRuns { runs, shown } = entry.or_default();
        let series = runs.list().last().map(|run| run.origin.series);
        let origin = Origin {
            series: series.unwrap_or_else(|| self.sources.insert_full(source).0 as u32),
            cpu: Some(cpu),
            thread,
        };
        if runs.list().len() == *shown || !runs.go_on(origin, time, LONGEST_RUN) {
            runs.begin(origin, time);
        }
        index
    }

    /// Adds samples of a node to the run that [`PendingSamples::begin`] has returned.
    pub fn add(&mut self, run: usize, node: u32, count: u64) {
        self.cpus[run].runs.push(node, count);
        count_node(&mut self.counts, node, count);
    }

    /// Adds pairs of a key and a count, which have no callers. Returns the number of samples.
    #[inline(never)]
    pub fn add_flat(
        &mut self,
        run: usize,
        place: u32,
        samples: impl Iterator<Item = (u64, u64)>,
    ) -> u64 {
        let (roots, nodes, counts) = (
            &mut self.roots[place as usize],
            &mut self.nodes,
            &mut self.counts,
        );
        let samples = samples.map(move |(key, count)| {
            let node = root(roots, nodes, place, key);
            count_node(counts, node, count);
            (node, count)
        });
        self.cpus[run].runs.extend(samples)
    }

    /// The memory that all this takes, in units of a node.
    pub fn weight(&self) -> usize {
        let bytes: usize = self.cpus.values().map(|cpu| cpu.runs.size()).sum();
        self.nodes.len() + 8 * self.threads.len() + bytes / 32
    }

    /// Takes the samples so far for shown.
    pub fn mark_shown(&mut self) {
        (self.cpus.values_mut()).for_each(|cpu| cpu.shown = cpu.runs.list().len());
    }

    /// The samples that have not been shown, with a column for each origin.
    pub fn unshown(&self) -> Sums {
        let mut sums = Sums::default();
        for CpuRuns { runs, shown } in self.cpus.values() {
            (runs.list()[*shown..].iter()).for_each(|run| sums.add(runs, run, run.origin));
        }
        sums
    }

    /// Takes away the runs of all CPUs, and adds them up in the columns that `column_of` gives.
    pub fn take_sums(&mut self, column_of: impl Fn(Origin) -> Origin) -> (Runs, Sums) {
        let mut sums = Sums::default();
        for CpuRuns { runs, .. } in self.cpus.values() {
            sums.columns
                .extend(runs.list().iter().map(|run| column_of(run.origin)));
        }
        let is_added_up = sums.columns.len() == 1;
        for CpuRuns { runs, .. } in self.cpus.values() {
            match runs.list() {
                [Run { origin, .. }, ..] if is_added_up => {
                    sums.by_cpu
                        .insert((origin.series, origin.cpu), runs.samples());
                }
                list => list
                    .iter()
                    .for_each(|run| sums.add(runs, run, column_of(run.origin))),
            }
        }
        let counts = mem::take(&mut self.counts).into_iter().zip(0..);
        for (count, node) in counts.filter(|(count, _)| is_added_up && *count > 0) {
            sums.counts.add(0, node, count);
        }
        (self.take_runs(), sums)
    }

    /// Takes away the runs of all CPUs.
    pub fn take_runs(&mut self) -> Runs {
        let mut all = Runs::default();
        (self.cpus.drain(..)).for_each(|(_, cpu)| all.append(cpu.runs));
        all
    }
}
