// SPDX-License-Identifier: GPL-2.0

//! Moving one CPU's samples from their queue to the event buffer.

use super::{
    image::image_of,
    merge::{
        self,
        Key,
        KeyCount,
        Table, //
    },
    moves::Moves,
    stack_copy::StackCopy, //
};
use crate::{
    buffer::{
        stream::{
            self,
            Image, //
        },
        EventBuffer,
        Writer, //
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
    uapi::OPROFILE_SOURCE_COUNTER, //
};
use core::ops::Range;
use kernel::{
    bitfield,
    cpu::CpuId,
    prelude::*, //
};
use sample_source::{
    Caller,
    DrainStats,
    Interval,
    Mode,
    Queues,
    Reach,
    Sample,
    Sink,
    TIME_STEP_NS, //
};

const MAX_CONTEXTS: usize = 64;
/// Once all snapshots take this much, contexts let go of theirs, which would crowd out the
/// history's records.
const MAX_SPACE_BYTES: usize = 16 << 20;

bitfield! {
    /// All about a sample but its address.
    struct Origin(u32) {
        /// An index into the drain's contexts.
        7:0 context;
        8:8 kernel => bool;
        9:9 guest => bool;
        /// An index into the drain's sources.
        31:16 event;
    }
}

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
    slots: KVec<u16>,
    entries: KVVec<KeyCount>,
    contexts: KVec<Context>,
    stack: StackCopy,
    /// The counts of the present drain, for each source.
    counts: KVVec<Counts>,
    /// No sample in the queue is older than this, in nanoseconds since the boot.
    oldest: u64,
    /// When the last drain began.
    last_drain: u64,
}

impl Workspace {
    /// The run `began` at this time since the boot.
    pub(crate) fn new(sources: usize, stack_bytes: usize, began: u64) -> Result<Self> {
        Ok(Self {
            stack: StackCopy::new(stack_bytes)?,
            slots: KVec::from_elem(0, merge::SLOTS, GFP_KERNEL)?,
            entries: KVVec::from_elem(KeyCount::default(), merge::CAPACITY, GFP_KERNEL)?,
            contexts: KVec::with_capacity(MAX_CONTEXTS, GFP_KERNEL)?,
            counts: KVVec::from_elem(Counts::default(), sources, GFP_KERNEL)?,
            oldest: began,
            last_drain: began,
        })
    }

    /// Drains `cpu`'s queue, and returns what became of the samples of each source.
    pub(super) fn drain(
        &mut self,
        cpu: CpuId,
        reach: Reach,
        queues: &dyn Queues,
        stages: Stages<'_>,
    ) -> &[Counts] {
        let (Some(slots), Some(entries)) =
            (self.slots.first_chunk_mut(), self.entries.first_chunk_mut())
        else {
            // `new` gave both their length.
            return &[];
        };
        self.counts.fill(Counts::default());
        let began = kext::time::boot_ns();
        let mut drain = Drain {
            cpu,
            // The times of files are those of a clock that lags by up to a tick.
            oldest: self.oldest.saturating_sub(2 * kext::time::TICK_NS),
            has_samples: false,
            sources: stages.sources,
            group: 0,
            time: 0..0,
            history: stages.history,
            moves: stages.moves,
            buffer: stages.buffer,
            table: Table::new(slots, entries),
            contexts: &mut self.contexts,
            stack: &mut self.stack,
            counts: SourceCounts(&mut self.counts),
        };
        queues.drain(cpu, reach, &mut drain);
        drain.flush();
        drain.contexts.clear();
        match reach {
            Reach::Everything => self.oldest = began,
            // A source that hands out any samples begins with all that it held back last time.
            Reach::Ready if drain.has_samples => self.oldest = self.last_drain,
            Reach::Ready => {}
        }
        self.last_drain = began;
        &self.counts
    }
}

/// The description of a source in the stream.
pub(crate) fn describe(interval: Interval) -> stream::SourceInfo {
    match interval {
        Interval::Timer(nanoseconds) => stream::SourceInfo::timer(nanoseconds),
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

/// One drain of one CPU, which is the sink for that CPU's queue.
struct Drain<'a> {
    cpu: CpuId,
    /// No sample is older than this time, in nanoseconds since the boot.
    oldest: u64,
    has_samples: bool,
    sources: &'a [stream::SourceInfo],
    /// The counter group of the samples in the table.
    group: u16,
    /// The times between which they were taken.
    time: Range<u64>,
    history: &'a History,
    moves: &'a Moves,
    buffer: &'a EventBuffer,
    table: Table<'a>,
    /// The contexts that the table's keys refer to.
    contexts: &'a mut KVec<Context>,
    stack: &'a mut StackCopy,
    counts: SourceCounts<'a>,
}

impl Sink for Drain<'_> {
    fn set_time(&mut self, time: Range<u64>) {
        let both = self.time.start.min(time.start)..self.time.end.max(time.end);
        if both.end - both.start <= TIME_STEP_NS {
            self.time = both;
        } else {
            self.flush();
            self.time = time;
        }
    }

    fn receive(&mut self, mut position: u64, mut samples: &[Sample]) {
        self.has_samples = true;
        while let Some(first) = samples.first() {
            let length = match outcome_without_code(first) {
                None => self.count_run(first, samples, position),
                Some(outcome) => {
                    let length = run_without_code(first, samples);
                    self.counts.add(first.event, outcome, length as u64);
                    length
                }
            };
            samples = &samples[length..];
            position += length as u64;
        }
    }

    fn receive_trace(
        &mut self,
        position: u64,
        sample: Sample,
        callers: &mut dyn Iterator<Item = Caller>,
        stack: &mut dyn Iterator<Item = [u64; 2]>,
    ) {
        if outcome_without_code(&sample).is_some() {
            return self.receive(position, &[sample]);
        }
        self.has_samples = true;
        let (origin, _) = self.origin(&sample, position);
        let mut writer = self.buffer.writer();
        let outcome = match self.resolve(&mut writer, origin, sample.address) {
            Ok((sample, _)) if writer.begin_trace(&sample) => Outcome::Recorded,
            Ok(_) => Outcome::BufferFull,
            Err(outcome) => outcome,
        };
        self.counts.add(sample.event, outcome, 1);
        if !matches!(outcome, Outcome::Recorded) {
            return;
        }
        // A trace ends at a hole, or the next caller would seem to have called the one before.
        for Caller { address, kernel } in callers {
            match self.resolve(&mut writer, origin.with_kernel(kernel), address) {
                Ok((caller, _)) if writer.add_caller(&caller) => {}
                Ok(_) => return self.counts.increment(sample.event, Metric::TraceCut),
                Err(_) => {
                    self.counts.increment(sample.event, Metric::TraceUnmapped);
                    break;
                }
            }
        }
        let context = self.contexts.get(usize::from(u8::from(origin.context())));
        let pass_on = |context| self.stack.pass_on(stack, context, self.oldest, &mut writer);
        if context.map(pass_on) == Some(false) {
            self.counts.increment(sample.event, Metric::TraceCut);
        }
    }

    fn add_stats(&mut self, event: u16, stats: &DrainStats) {
        if let Some(counts) = self.counts.0.get_mut(usize::from(event)) {
            counts.add_drain_stats(stats);
            if let Some(gap) = stats.last_gap {
                let now = kext::time::cpu_clocks(self.cpu).map_or(0, |clocks| clocks.real);
                counts.last_gap = Some(GapRecord::new(gap, now));
            }
        }
    }
}

fn outcome_without_code(sample: &Sample) -> Option<Outcome> {
    match sample.mode {
        Mode::Idle => Some(Outcome::Idle),
        Mode::Filtered => Some(Outcome::Filtered),
        Mode::Invalid => Some(Outcome::Invalid),
        _ => (sample.address == stream::ESCAPE).then_some(Outcome::Invalid),
    }
}

/// How many of `samples` share the outcome of the `first`. A waiting CPU gives nothing else.
fn run_without_code(first: &Sample, samples: &[Sample]) -> usize {
    if !matches!(first.mode, Mode::Idle | Mode::Filtered) {
        return 1;
    }
    samples
        .iter()
        .take_while(|next| (next.event, next.mode) == (first.event, first.mode))
        .count()
}

impl<'a> Drain<'a> {
    /// Counts `first`, and those of `samples` after it that have its origin. Returns how many.
    ///
    /// Nearly every sample passes through this loop, and no other.
    fn count_run(&mut self, first: &Sample, samples: &[Sample], position: u64) -> usize {
        let (origin, until) = self.origin(first, position);
        let most = until
            .saturating_sub(position)
            .max(1)
            .min(samples.len() as u64) as usize;
        for (index, sample) in samples[..most].iter().enumerate() {
            let address = sample.address;
            if (sample.tid, sample.event, sample.mode) != (first.tid, first.event, first.mode)
                || address == stream::ESCAPE
            {
                return index;
            }
            if self.table.add(Key {
                address,
                origin: origin.into(),
            }) {
                self.flush();
                return index + 1;
            }
        }
        most
    }

    /// The origin of a sample, and the position at which its thread's context ends.
    fn origin(&mut self, sample: &Sample, position: u64) -> (Origin, u64) {
        let source = self.sources.get(usize::from(sample.event));
        if let Some(source) = source.filter(|source| source.group != self.group) {
            // The stream has the switch between the last sample of a turn and the first of the
            // next.
            self.flush();
            self.group = source.group;
        }
        let fits = |context: &Context| context.tid == sample.tid && position < context.until;
        let index = match self.contexts.iter().rposition(fits) {
            Some(index) => index,
            None => self.add_context(sample.tid, position),
        };
        let origin = Origin::zeroed()
            .with_context(index as u8)
            .with_event(sample.event)
            .with_kernel(matches!(sample.mode, Mode::Kernel | Mode::GuestKernel))
            .with_guest(matches!(sample.mode, Mode::GuestUser | Mode::GuestKernel));
        (
            origin,
            self.contexts.get(index).map_or(0, |context| context.until),
        )
    }

    fn add_context(&mut self, tid: u32, position: u64) -> usize {
        if self.contexts.len() == MAX_CONTEXTS || Snapshot::total_bytes() >= MAX_SPACE_BYTES {
            self.flush();
            self.contexts.clear();
        }
        let index = self.contexts.len();
        // There is room now; and a key without a context would be counted as lost.
        let _ = self.contexts.push_within_capacity(self.history.context(
            tid,
            self.cpu.as_u32() as usize,
            position,
        ));
        index
    }

    fn flush(&mut self) {
        let mut entries = self.table.entries();
        if entries.is_empty() {
            return;
        }
        let mut writer = self.buffer.writer();
        while let [KeyCount { key, count }, rest @ ..] = entries {
            entries = rest;
            let origin = Origin::from(key.origin);
            let event = origin.event().into();
            let (sample, range) = match self.resolve(&mut writer, origin, key.address) {
                Ok(resolved) => resolved,
                Err(outcome) => {
                    self.counts.add(event, outcome, (*count).into());
                    continue;
                }
            };
            // What follows mostly lies in the same mapping. If nothing has fitted, nothing will.
            let mut samples = u64::from(*count);
            let length = rest
                .iter()
                .take_while(|next| {
                    next.key.origin == key.origin && range.contains(&next.key.address)
                })
                .inspect(|next| samples = samples.wrapping_add(next.count.into()))
                .count();
            let similar;
            (similar, entries) = rest.split_at(length);
            let shift = sample.address.wrapping_sub(key.address);
            let shifted = |next: &KeyCount| (next.key.address.wrapping_add(shift), next.count);
            let written = u64::from(writer.write(&sample, *count))
                + writer.write_similar(similar.iter().map(shifted));
            self.counts.add(event, Outcome::Recorded, written);
            self.counts
                .add(event, Outcome::BufferFull, samples - written);
        }
        self.table.clear();
    }

    /// Finds the image that an address lies in and the range of that, or why the sample is lost.
    fn resolve(
        &self,
        writer: &mut Writer<'_>,
        origin: Origin,
        address: u64,
    ) -> Result<(stream::ResolvedSample<'a>, Range<u64>), Outcome> {
        let context = self.contexts.get(usize::from(u8::from(origin.context())));
        let context = context.ok_or(Outcome::NoSpace)?;
        if !context.is_wanted.ok_or(Outcome::NoSpace)? {
            return Err(Outcome::Filtered);
        }
        let space = context.space.as_ref();
        let mut range = Snapshot::WHOLE;
        let (image, address) = if origin.guest() {
            // OProfile's own daemon would take its address for the host's.
            if !writer.is_extended() {
                return Err(Outcome::Guest);
            }
            (
                Image::Guest {
                    user: !origin.kernel(),
                },
                address,
            )
        } else if origin.kernel() {
            (Image::Kernel, address)
        } else {
            let mapping = space.ok_or(Outcome::NoSpace)?.mapping_at(address);
            let mapping = mapping.ok_or(Outcome::NoMapping)?;
            range = space.map_or(0..0, |space| space.extent_of(mapping, address));
            let (image, first) = image_of(mapping, context, self.oldest, writer)?;
            (image, first.wrapping_add(address - mapping.range.start))
        };
        let executable = space.and_then(|space| space.executable());
        let names = &context.names;
        let middle = self.time.start + (self.time.end - self.time.start) / 2;
        let sample = stream::ResolvedSample {
            source: (self.sources.get(usize::from(u16::from(origin.event()))))
                .ok_or(Outcome::Invalid)?,
            cpu: self.cpu.as_u32(),
            task: stream::TaskInfo {
                tid: context.tid,
                tgid: context.process.tgid,
                executable: executable
                    .and_then(|file| writer.cookie(file, false))
                    .unwrap_or(0),
            },
            names: stream::TaskNames {
                birth: context.process.birth,
                cgroup: names.cgroup.as_ref().map_or(0, |it| writer.cgroup(it)),
                is_before_move: (self.moves).has_moved(context.process.tgid, middle, names.time_ns),
                thread: names.thread,
                process: names.process,
            },
            time: [self.time.start, self.time.end],
            image,
            address,
        };
        Ok((sample, range))
    }
}
