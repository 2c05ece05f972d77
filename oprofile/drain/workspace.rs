// SPDX-License-Identifier: GPL-2.0

//! Moving one CPU's samples from their queue to the event buffer.

use super::{
    merge::{
        self,
        Entry,
        Table, //
    },
    moves::Moves,
    resolver::{
        Origin,
        Resolver, //
    },
    stack_copy, //
};
use crate::{
    buffer::{
        stream,
        EventBuffer, //
    },
    history::{
        Context,
        History,
        Snapshot, //
    },
    stats::{
        Counts,
        GapRecord,
        Metric,
        Outcome, //
    },
    uapi::{
        OPROFILE_SOURCE_COUNTER,
        OPROFILE_SOURCE_STACK_TIMER, //
    }, //
};
use core::ops::Range;
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::atomic::Atomic, //
};
use sample_source::{
    Caller,
    DrainStats,
    Interval,
    Mode,
    QueueSet,
    Reach,
    Sample,
    Sink,
    TIME_STEP_NS, //
};

const MAX_CONTEXTS: usize = 64;
/// Once all snapshots take this much, contexts let go of theirs, which would crowd out the
/// history's records.
const MAX_SPACE_BYTES: usize = 16 << 20;

/// What a drain consults and writes to.
#[derive(Clone, Copy)]
pub(super) struct Stages<'a> {
    pub(super) sources: &'a [stream::SourceInfo],
    pub(super) history: &'a History,
    pub(super) moves: &'a Moves,
    pub(super) buffer: &'a EventBuffer,
}

/// The memory that a drain works in, so that it never fails for lack of it.
pub(crate) struct Workspace {
    slots: KVVec<Entry>,
    order: KVec<u16>,
    contexts: KVec<Context>,
    /// The counts of the present drain, for each source.
    counts: KVVec<Counts>,
    /// For each queue, a time that none of its samples is older than, in nanoseconds since the boot.
    oldest: [u64; QueueSet::MOST_PER_CPU],
    /// When the last drain began.
    last_drain: u64,
}

impl Workspace {
    /// The run `began` at this time since the boot.
    pub(crate) fn new(sources: usize, began: u64) -> Result<Self> {
        Ok(Self {
            slots: KVVec::from_elem(Entry::default(), merge::SLOTS, GFP_KERNEL)?,
            order: KVec::from_elem(0, merge::CAPACITY, GFP_KERNEL)?,
            contexts: KVec::with_capacity(MAX_CONTEXTS, GFP_KERNEL)?,
            counts: KVVec::from_elem(Counts::default(), sources, GFP_KERNEL)?,
            oldest: [began; QueueSet::MOST_PER_CPU],
            last_drain: began,
        })
    }

    /// Drains `cpu`'s queues, and returns what became of the samples of each source.
    pub(super) fn drain(
        &mut self,
        cpu: CpuId,
        reach: Reach,
        set: &QueueSet,
        stages: Stages<'_>,
    ) -> &[Counts] {
        let (Some(slots), Some(order)) =
            (self.slots.first_chunk_mut(), self.order.first_chunk_mut())
        else {
            // `new` gave both their length.
            return &[];
        };
        self.counts.fill(Counts::default());
        let (began, mut first_source) = (kext::time::boot_ns(), 0);
        for ((queues, oldest), index) in set.iter().zip(&mut self.oldest).zip(0..) {
            let mut drain = Drain {
                queue: cpu.as_u32() as usize * set.per_cpu() + index,
                has_samples: false,
                group: 0,
                resolver: Resolver {
                    cpu,
                    // The times of files are those of a clock that lags by up to a tick.
                    oldest: oldest.saturating_sub(2 * kext::time::TICK_NS),
                    sources: &stages.sources[first_source..],
                    time: 0..0,
                    moves: stages.moves,
                    contexts: &mut self.contexts,
                },
                history: stages.history,
                buffer: stages.buffer,
                table: Table::new(slots, order),
                counts: SourceCounts(&mut self.counts[first_source..]),
            };
            queues.drain(cpu, reach, &mut drain);
            drain.flush();
            drain.resolver.contexts.clear();
            match reach {
                Reach::Everything => *oldest = began,
                // A source that hands out any samples begins with all that it held back last time.
                Reach::Ready if drain.has_samples => *oldest = self.last_drain,
                Reach::Ready => {}
            }
            first_source += queues.intervals().len();
        }
        self.last_drain = began;
        &self.counts
    }
}

/// The description of a source in the stream.
pub(crate) fn describe(interval: Interval) -> stream::SourceInfo {
    match interval {
        Interval::Timer(nanoseconds) => stream::SourceInfo::timer(nanoseconds),
        Interval::StackTimer(nanoseconds) => stream::SourceInfo {
            kind: OPROFILE_SOURCE_STACK_TIMER,
            ..stream::SourceInfo::timer(nanoseconds)
        },
        Interval::Facility { count, per_us } => stream::SourceInfo::hardware(count, per_us),
        Interval::Counter(counter) => stream::SourceInfo {
            kind: OPROFILE_SOURCE_COUNTER,
            interval: counter.count,
            units_per_us: 0,
            group: counter.group,
            counter: counter.number,
            perf_type: counter.kind,
            perf_config: counter.config,
        },
    }
}

/// The counts of a drain, by the index of their source.
struct SourceCounts<'a>(&'a mut [Counts]);

impl SourceCounts<'_> {
    #[inline]
    fn add(&mut self, event: u16, outcome: Outcome, samples: u64) {
        if let Some(counts) = self.0.get_mut(usize::from(event)) {
            counts.add(outcome, samples);
        }
    }

    fn increment(&mut self, event: u16, metric: Metric) {
        if let Some(counts) = self.0.get_mut(usize::from(event)) {
            counts.add_metric(metric, 1);
        }
    }
}

/// One drain of one queue, which is the sink for that.
struct Drain<'a> {
    queue: usize,
    has_samples: bool,
    /// The counter group of the samples in the table.
    group: u16,
    resolver: Resolver<'a>,
    history: &'a History,
    buffer: &'a EventBuffer,
    table: Table<'a>,
    counts: SourceCounts<'a>,
}

impl Sink for Drain<'_> {
    fn set_time(&mut self, time: Range<u64>) {
        let known = &self.resolver.time;
        let both = known.start.min(time.start)..known.end.max(time.end);
        if both.end - both.start <= TIME_STEP_NS {
            self.resolver.time = both;
        } else {
            self.flush();
            self.resolver.time = time;
        }
    }

    fn receive(&mut self, mut position: u64, like: Sample, mut addresses: &[u64]) {
        self.has_samples = true;
        if let Some(outcome) = outcome_without_code(like.mode) {
            return self.counts.add(like.event, outcome, addresses.len() as u64);
        }
        while !addresses.is_empty() {
            let (origin, until) = self.origin(&like, position);
            let most = (until.saturating_sub(position).max(1)).min(addresses.len() as u64);
            let length = self.table.add(origin.into(), &addresses[..most as usize]);
            if self.table.is_full() {
                self.flush();
            }
            addresses = &addresses[length..];
            position += length as u64;
        }
    }

    fn receive_trace(
        &mut self,
        position: u64,
        sample: Sample,
        callers: &mut dyn Iterator<Item = Caller>,
        stack: &[Atomic<u64>],
    ) {
        if outcome_without_code(sample.mode).is_some() {
            return self.receive(position, sample, &[sample.address]);
        }
        self.has_samples = true;
        let (origin, _) = self.origin(&sample, position);
        let (resolver, mut writer) = (&self.resolver, self.buffer.writer(self.resolver.cpu));
        let outcome = match resolver.resolve(&mut writer, origin, sample.address) {
            Ok((sample, _)) if writer.begin_trace(&sample) => Outcome::Recorded,
            Ok(_) => Outcome::BufferFull,
            Err(outcome) => outcome,
        };
        self.counts.add(sample.event, outcome, 1);
        if !matches!(outcome, Outcome::Recorded) {
            return;
        }
        // A trace ends at a hole, or the next caller would seem to have called the one before.
        let mut is_in_kernel = origin.kernel();
        for Caller { address, kernel } in callers {
            is_in_kernel &= kernel && address != stream::ESCAPE;
            let has_fitted = match is_in_kernel {
                true => Ok(writer.add_kernel_caller(address)),
                false => (resolver.resolve(&mut writer, origin.with_kernel(kernel), address))
                    .map(|(caller, _)| writer.add_caller(&caller)),
            };
            match has_fitted {
                Ok(true) => {}
                Ok(false) => return self.counts.increment(sample.event, Metric::TraceCut),
                Err(_) => {
                    self.counts.increment(sample.event, Metric::TraceUnmapped);
                    break;
                }
            }
        }
        let pass_on = |context| stack_copy::pass_on(stack, context, resolver.oldest, &mut writer);
        if resolver.context(origin).map(pass_on) == Some(false) {
            self.counts.increment(sample.event, Metric::TraceCut);
        }
    }

    fn add_stats(&mut self, event: u16, stats: &DrainStats) {
        if let Some(counts) = self.counts.0.get_mut(usize::from(event)) {
            counts.add_drain_stats(stats);
            if let Some(gap) = stats.last_gap {
                let now = kext::time::cpu_clocks(self.resolver.cpu).map_or(0, |clocks| clocks.real);
                counts.last_gap = Some(GapRecord::new(gap, now));
            }
        }
    }
}

fn outcome_without_code(mode: Mode) -> Option<Outcome> {
    match mode {
        Mode::Idle => Some(Outcome::Idle),
        Mode::Filtered => Some(Outcome::Filtered),
        Mode::Invalid => Some(Outcome::Invalid),
        _ => None,
    }
}

impl Drain<'_> {
    /// The origin of a sample, and the position at which its thread's context ends.
    fn origin(&mut self, sample: &Sample, position: u64) -> (Origin, u64) {
        let source = self.resolver.sources.get(usize::from(sample.event));
        if let Some(source) = source.filter(|source| source.group != self.group) {
            // The stream has the switch between the last sample of a turn and the first of the
            // next.
            self.flush();
            self.group = source.group;
        }
        let fits = |context: &Context| context.tid == sample.tid && position < context.until;
        let index = match self.resolver.contexts.iter().rposition(fits) {
            Some(index) => index,
            None => self.add_context(sample.tid, position),
        };
        let origin = Origin::zeroed()
            .with_present(true)
            .with_context(index as u8)
            .with_event(sample.event)
            .with_kernel(matches!(sample.mode, Mode::Kernel | Mode::GuestKernel))
            .with_guest(matches!(sample.mode, Mode::GuestUser | Mode::GuestKernel));
        (
            origin,
            self.resolver
                .context(origin)
                .map_or(0, |context| context.until),
        )
    }

    fn add_context(&mut self, tid: u32, position: u64) -> usize {
        if self.resolver.contexts.len() == MAX_CONTEXTS
            || Snapshot::total_bytes() >= MAX_SPACE_BYTES
        {
            self.flush();
            self.resolver.contexts.clear();
        }
        let index = self.resolver.contexts.len();
        let context = self.history.context(tid, self.queue, position);
        // There is room now; and a key without a context would be counted as lost.
        let _ = self.resolver.contexts.push_within_capacity(context);
        index
    }

    fn flush(&mut self) {
        if self.table.is_empty() {
            return;
        }
        let (mut entries, mut writer) = (self.table.take(), self.buffer.writer(self.resolver.cpu));
        while let Some(first) = entries.take_next() {
            let origin = Origin::from(first.origin);
            let event = origin.event().into();
            let (sample, range) = match self.resolver.resolve(&mut writer, origin, first.address) {
                Ok(resolved) => resolved,
                Err(outcome) => {
                    self.counts.add(event, outcome, first.count.into());
                    continue;
                }
            };
            let mut written = u64::from(writer.write(&sample, first.count));
            let mut lost = u64::from(first.count) - written;
            let shift = sample.address.wrapping_sub(first.address);
            // What follows mostly lies in the same mapping. After that, more of it is sought.
            for is_sought in [false, true] {
                if lost == 0 && (!is_sought || entries.gather(first.origin, &range)) {
                    let similar = entries.take_similar(first.origin, &range, shift);
                    let (more, unfitted) = writer.write_similar(similar);
                    (written, lost) = (written + more, unfitted);
                }
            }
            self.counts.add(event, Outcome::Recorded, written);
            self.counts.add(event, Outcome::BufferFull, lost);
        }
    }
}
