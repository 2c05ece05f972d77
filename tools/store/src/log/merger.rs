// SPDX-License-Identifier: MIT OR Apache-2.0

//! Making one segment of the samples of others, and adding up those that have become equal.

use super::{Import, Node, Origin, Run, Runs, Segment, Span, Tables, Thread};
use foldhash::{fast::RandomState, HashMap};
use indexmap::IndexSet;

/// What samples are still told apart by. Whatever has sample files of its own is always kept.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    /// The milliseconds of one step of time, or 0 to leave times as they are.
    pub step: u64,
    pub keeps_cpus: bool,
    /// Whether threads keep their ids, and not only their names.
    pub keeps_ids: bool,
}

impl Detail {
    pub const ALL: Self = Self {
        step: 0,
        keeps_cpus: true,
        keeps_ids: true,
    };
}

/// A segment in the making.
#[derive(Default)]
pub struct Merger {
    tables: Tables,
    groups: IndexSet<(Span, Origin), RandomState>,
    /// The time that all samples lie in.
    span: Option<Span>,
    /// By a group's index above a node's.
    counts: HashMap<u64, u64>,
}

impl Merger {
    /// Adds those samples of `segment` that it `keeps`.
    pub fn add(&mut self, segment: &Segment, keeps: impl FnMut(&Run, &Node) -> bool) {
        self.add_with(Detail::ALL, segment, keeps);
    }

    pub(super) fn add_with(
        &mut self,
        detail: Detail,
        segment: &Segment,
        mut keeps: impl FnMut(&Run, &Node) -> bool,
    ) {
        let mut import = Import::new(segment);
        for run in segment.runs.list() {
            let mut group = None;
            for (node, count) in segment.runs.samples_of(run, segment.nodes.len()) {
                if keeps(run, &segment.nodes[node as usize]) {
                    let group =
                        *group.get_or_insert_with(|| self.group(detail, segment, run, &mut import));
                    let key = group << 32 | u64::from(import.node(node, &mut self.tables));
                    let sum = self.counts.entry(key).or_default();
                    *sum = sum.saturating_add(count);
                }
            }
        }
    }

    fn group(
        &mut self,
        detail: Detail,
        segment: &Segment,
        run: &Run,
        import: &mut Import<'_>,
    ) -> u64 {
        let Origin {
            series,
            cpu,
            thread,
        } = run.origin;
        let of = &segment.series[series as usize];
        let origin = Origin {
            series: import.series(series, &mut self.tables),
            cpu: cpu.filter(|_| detail.keeps_cpus || of.separates_cpus),
            thread: match detail.keeps_ids || of.separates_threads {
                true => import.thread(thread, &mut self.tables),
                false => {
                    let named = Thread {
                        pid: 0,
                        tid: 0,
                        birth: 0,
                        ..segment.threads[thread as usize].clone()
                    };
                    self.tables.thread(&named)
                }
            },
        };
        let time = match run.time.middle().checked_div(detail.step) {
            Some(steps) => Span {
                begin: steps * detail.step,
                end: (steps + 1) * detail.step,
            },
            None => run.time,
        };
        self.span = Some(self.span.map_or(run.time, |span| span.join(run.time)));
        self.groups.insert_full((time, origin)).0 as u64
    }

    /// The memory that all this takes, as a number of distinct samples.
    pub(super) fn weight(&self) -> usize {
        let threads = 16 * self.tables.threads.len() + self.tables.path_bytes / 16;
        self.counts.len() + 2 * self.tables.nodes.len() + threads
    }

    /// The segment, with its runs in the order of their times.
    pub fn finish(self) -> Segment {
        let mut order = Vec::from_iter(0..self.groups.len());
        order.sort_unstable_by_key(|index| self.groups[*index]);
        let mut samples = vec![Vec::new(); order.len()];
        for (key, count) in self.counts {
            samples[(key >> 32) as usize].push((key as u32, count));
        }
        let (mut runs, all) = (Runs::default(), self.span.unwrap_or_default());
        for index in order {
            let (time, origin) = self.groups[index];
            // The first and the last step may be longer than the time that has samples.
            let [begin, end] = [time.begin, time.end].map(|it| it.clamp(all.begin, all.end));
            runs.begin(origin, Span { begin, end });
            samples[index].sort_unstable();
            runs.extend(std::mem::take(&mut samples[index]).into_iter());
        }
        Segment {
            series: self.tables.series.into_iter().collect(),
            places: self.tables.places.into_iter().collect(),
            threads: self.tables.threads.into_iter().collect(),
            nodes: self.tables.nodes.into_iter().collect(),
            runs,
        }
    }
}
