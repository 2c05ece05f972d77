// SPDX-License-Identifier: GPL-2.0

//! The statistics that the reader has yet to take with `OPROFILE_IOC_TAKE_BOOKS`.
//!
//! Those in oprofilefs begin anew at each start. These reach the reader whole, however late it
//! asks.

use super::stream::SourceInfo;
use crate::{
    stats::{
        Counts,
        Metric,
        Outcome,
        Span, //
    },
    uapi::oprofile_books, //
};
use core::num::NonZero;
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        new_mutex,
        Mutex, //
    }, //
};

const MAX_RUNS: usize = 64;

#[derive(Clone, Default)]
struct CpuStats {
    counts: Counts,
    time: Option<Span>,
}

/// The statistics of the runs that have had the same sources.
struct RunStats {
    sources: KVVec<SourceInfo>,
    /// For each of the lane's CPUs up to the last that has been online, an entry for each source.
    entries: KVVec<Option<CpuStats>>,
    /// Where to look first for the next entry.
    cursor: usize,
}

impl RunStats {
    /// Makes room for the entries of the lane's `nth` CPU, and returns the index of the first.
    fn reserve(&mut self, nth: usize) -> Result<usize> {
        let first = nth * self.sources.len();
        if let Some(more @ 1..) = (first + self.sources.len()).checked_sub(self.entries.len()) {
            kext_base::memory::check_room(more * size_of::<Option<CpuStats>>())?;
            self.entries
                .extend_with(more, None, GFP_KERNEL | __GFP_NOWARN)?;
        }
        Ok(first)
    }

    /// Removes the next entry, and also returns its index.
    fn take(&mut self) -> Option<(usize, CpuStats)> {
        let mut indices = Iterator::chain(self.cursor..self.entries.len(), 0..self.cursor);
        self.cursor = indices.find(|index| self.entries[*index].is_some())?;
        Some((self.cursor, self.entries[self.cursor].take()?))
    }
}

/// The statistics of one lane's CPUs.
#[pin_data]
struct LaneStats {
    #[pin]
    runs: Mutex<KVec<RunStats>>,
}

pub(crate) struct UnreadStats {
    lanes: Pin<KBox<[LaneStats]>>,
    count: NonZero<usize>,
    /// The lane in which to look first for the next entry.
    cursor: Atomic<usize>,
}

impl UnreadStats {
    pub(crate) fn new(count: NonZero<usize>) -> Result<Self> {
        let lane = |_| try_pin_init!(LaneStats { runs <- new_mutex!(KVec::new()) });
        Ok(Self {
            lanes: KBox::pin_slice(lane, count.get(), GFP_KERNEL)?,
            count,
            cursor: Atomic::new(0),
        })
    }

    /// The lane of `cpu`, and its place among that lane's CPUs.
    fn place_of(&self, cpu: CpuId) -> (&LaneStats, usize) {
        let cpu = cpu.as_u32() as usize;
        (&self.lanes[cpu % self.count], cpu / self.count)
    }

    /// Makes room for a run. Fails with `ENOBUFS` if the reader is too many runs behind.
    pub(crate) fn open(&self, sources: &[SourceInfo]) -> Result {
        for lane in self.lanes.iter() {
            let mut runs = lane.runs.lock();
            runs.retain(|run| run.entries.iter().any(Option::is_some));
            if !runs.iter().any(|run| run.sources == sources) {
                if runs.len() == MAX_RUNS {
                    return Err(ENOBUFS);
                }
                let mut run = RunStats {
                    sources: KVVec::new(),
                    entries: KVVec::new(),
                    cursor: 0,
                };
                run.sources.extend_from_slice(sources, GFP_KERNEL)?;
                runs.push(run, GFP_KERNEL)?;
            }
        }
        kext_base::cpu::online().try_for_each(|cpu| self.reserve(sources, cpu))
    }

    /// Makes sure that [`UnreadStats::add`] has room for `cpu`.
    pub(crate) fn reserve(&self, sources: &[SourceInfo], cpu: CpuId) -> Result {
        let (lane, nth) = self.place_of(cpu);
        let mut runs = lane.runs.lock();
        let run = (runs.iter_mut()).find(|run| run.sources == sources);
        run.map_or(Ok(()), |run| run.reserve(nth).map(drop))
    }

    /// Adds what a drain has found of each source. Does nothing unless those have been opened.
    pub(crate) fn add(
        &self,
        sources: &[SourceInfo],
        cpu: CpuId,
        counts: &[Counts],
        time: Option<Span>,
    ) {
        let (lane, nth) = self.place_of(cpu);
        let mut runs = lane.runs.lock();
        let Some(run) = runs.iter_mut().find(|run| run.sources == sources) else {
            return;
        };
        let Ok(first) = run.reserve(nth) else {
            return;
        };
        for (entry, counts) in run.entries[first..].iter_mut().zip(counts) {
            if time.is_some() || !counts.is_empty() {
                entry.get_or_insert_default().add(counts, time);
            }
        }
    }

    /// Offers the next entry to `deliver`, and drops it if that succeeds.
    ///
    /// No lock is held meanwhile, because a copy to user space can take for ever.
    pub(crate) fn take(&self, deliver: impl FnOnce(oprofile_books) -> Result) -> Result {
        let cursor = self.cursor.load(Relaxed);
        let taken = Iterator::chain(cursor..self.count.get(), 0..cursor).find_map(|lane| {
            self.lanes[lane].runs.lock().iter_mut().find_map(|run| {
                let count = NonZero::new(run.sources.len())?;
                let (index, entry) = run.take()?;
                Some((lane, index, entry, run.sources[index % count], count))
            })
        });
        let (lane, index, mut entry, source, count) = taken.ok_or(ENOENT)?;
        self.cursor.store(lane, Relaxed);
        let cpu = index / count * self.count.get() + lane;
        deliver(entry.describe(&source, cpu)).inspect_err(|_| {
            let mut runs = self.lanes[lane].runs.lock();
            let is_its = |run: &&mut RunStats| {
                run.sources.len() == count.get() && run.sources[index % count] == source
            };
            let run = runs.iter_mut().find(is_its);
            if let Some(place) = run.and_then(|run| run.entries.get_mut(index)) {
                if let Some(later) = place {
                    entry.add(&later.counts, later.time);
                }
                *place = Some(entry);
            }
        })
    }
}

impl CpuStats {
    fn add(&mut self, counts: &Counts, time: Option<Span>) {
        self.counts.add_all(counts);
        self.time = Span::join(self.time, time);
    }

    fn describe(&self, source: &SourceInfo, cpu: usize) -> oprofile_books {
        let (counts, time) = (&self.counts, self.time.unwrap_or_default());
        let gap = counts.last_gap.unwrap_or_default();
        oprofile_books {
            source: source.kind.into(),
            interval: source.interval,
            units_per_us: source.units_per_us,
            cpu: cpu as u64,
            begin: time.begin,
            end: time.end,
            sampled: time.sampled,
            stolen: time.stolen,
            sample_idle: counts.samples(Outcome::Idle),
            sample_filtered: counts.samples(Outcome::Filtered),
            sample_invalid_eip: counts.samples(Outcome::Invalid),
            sample_lost_overflow: counts.samples(Outcome::Overflow),
            event_lost_overflow: counts.samples(Outcome::BufferFull),
            sample_lost_no_mm: counts.samples(Outcome::NoSpace),
            sample_lost_no_mapping: counts.samples(Outcome::NoMapping),
            sample_lost_no_cookie: counts.samples(Outcome::NoCookie),
            sampling_gaps: counts.metric(Metric::Gap),
            backtrace_aborted: counts.metric(Metric::TraceCut),
            bt_lost_no_mapping: counts.metric(Metric::TraceUnmapped),
            group: source.group.into(),
            counter: source.counter.into(),
            perf_type: source.perf_type.into(),
            perf_config: source.perf_config,
            sample_in_nmi: counts.metric(Metric::InNmi),
            counter_throttled: counts.metric(Metric::Throttled),
            counter_unavailable: counts.metric(Metric::Unavailable),
            counter_turns: counts.metric(Metric::Turn),
            events: counts.metric(Metric::Counted),
            running_ns: counts.metric(Metric::RunningNs),
            enabled_ns: counts.metric(Metric::EnabledNs),
            gap_cause: gap.cause,
            gap_time: gap.time,
            waited: time.waited,
        }
    }
}
