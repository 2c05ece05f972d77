// SPDX-License-Identifier: MIT OR Apache-2.0

//! Making one segment of the samples of others, and adding up those that have become equal.

use super::{Import, Node, Origin, Run, Runs, Segment, Span, Tables, Thread};
use foldhash::{fast::RandomState, HashMap};
use indexmap::IndexSet;
use std::{iter, mem};

/// The counts that wait in a table, where each takes ten times the memory that it does when packed.
const MOST_UNPACKED: usize = 400_000;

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
    /// The earlier counts: a run for each group, by rising node.
    packed: Runs,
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
            if self.counts.len() >= MOST_UNPACKED {
                self.pack();
            }
        }
    }

    fn pack(&mut self) {
        let mut counts = Vec::from_iter(self.counts.drain());
        counts.sort_unstable_by_key(|(key, _)| *key);
        let mut counts = counts.into_iter().peekable();
        let (earlier, mut samples) = (mem::take(&mut self.packed), Vec::new());
        for (index, &(time, origin)) in self.groups.iter().enumerate() {
            if let Some(run) = earlier.list().get(index) {
                samples.extend(earlier.samples_of(run, usize::MAX));
            }
            let own = iter::from_fn(|| counts.next_if(|(key, _)| key >> 32 == index as u64));
            samples.extend(own.map(|(key, count)| (key as u32, count)));
            // This sort merges two sorted parts in linear time.
            samples.sort_by_key(|(node, _)| *node);
            samples.dedup_by(|(node, count), (kept, sum)| {
                *sum = sum.saturating_add(*count * u64::from(node == kept));
                node == kept
            });
            self.packed.begin(origin, time);
            self.packed.extend(samples.drain(..));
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

    /// Whether it is time to finish. The merger takes some 40 MiB then, and its frame up to 6.
    pub(super) fn is_full(&self) -> bool {
        let (tables, packed) = (
            &self.tables,
            self.packed.bytes.len() + 2 * self.counts.len(),
        );
        let threads = 512 * tables.threads.len() + 2 * tables.path_bytes;
        5 * packed + 256 * self.groups.len() + 64 * tables.nodes.len() + threads >= 30 << 20
    }

    /// The segment, with its runs in the order of their times.
    pub fn finish(mut self) -> Segment {
        self.pack();
        let mut order = Vec::from_iter(self.packed.list());
        order.sort_unstable_by_key(|run| (run.time, run.origin));
        let (mut runs, all) = (Runs::default(), self.span.unwrap_or_default());
        for run @ Run { origin, time, .. } in order {
            // The first and the last step may be longer than the time that has samples.
            let [begin, end] = [time.begin, time.end].map(|it| it.clamp(all.begin, all.end));
            runs.begin(*origin, Span { begin, end });
            runs.extend(self.packed.samples_of(run, usize::MAX));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        log::{Place, Series},
        Event, Image,
    };

    /// Were the merger full before their second turn, no level could make such samples smaller.
    #[test]
    fn many_threads_in_a_large_program_add_up() {
        let event = Event {
            name: Event::TIMER.into(),
            group: None,
            count: 1,
            unit_mask: 0,
        };
        let thread = |tid| Thread {
            tid,
            ..Thread::default()
        };
        let node = |key| Node {
            caller: None,
            place: 0,
            key,
        };
        let with_counts = |factor: u64| {
            let mut runs = Runs::default();
            for thread in 0..64 {
                let (series, cpu) = (0, Some(0));
                runs.begin(
                    Origin {
                        series,
                        cpu,
                        thread,
                    },
                    Span::default(),
                );
                runs.extend(
                    (0..20_000).map(|node| (node, factor * u64::from(1 + (node + thread) % 9))),
                );
            }
            Segment {
                series: vec![Series {
                    event: event.clone(),
                    separates_threads: false,
                    separates_cpus: false,
                }],
                places: vec![Place {
                    application: Image::UnknownKernel,
                    image: Image::UnknownKernel,
                    is_kernel: true,
                    mtime: 0,
                }],
                threads: (0..64).map(thread).collect(),
                nodes: (0..20_000).map(node).collect(),
                runs,
            }
        };
        let mut merger = Merger::default();
        for factor in [1, 2] {
            merger.add(&with_counts(factor), |_, _| true);
            assert!(!merger.is_full());
        }
        assert!(merger.finish() == with_counts(3));
    }
}
