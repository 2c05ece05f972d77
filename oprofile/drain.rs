// SPDX-License-Identifier: GPL-2.0

//! Moving one CPU's samples from their queue to the event buffer.

use crate::{
    event_buffer::{
        EventBuffer,
        Writer, //
    },
    history::{
        Context,
        History, //
    },
    merge::{
        self,
        Key,
        Table,
        Tally, //
    },
    space::Space,
    stats::{
        Counts,
        Event,
        Fate, //
    },
    stream::{
        self,
        Image, //
    }, //
};
use core::ops::Range;
use kernel::{
    bitfield,
    cpu::CpuId,
    prelude::*, //
};
use kext::mm::Backing;
use sample_source::{
    Caller,
    Interval,
    Mode,
    Queues,
    Reach,
    Sample,
    Sink, //
};

const MAX_CONTEXTS: usize = 64;

bitfield! {
    /// All about a sample but its address.
    struct Origin(u32) {
        /// An index into the drain's contexts.
        15:0 context;
        16:16 kernel => bool;
        17:17 guest => bool;
    }
}

/// The memory that a drain works in, so that it never fails for lack of it.
pub(crate) struct Workspace {
    slots: KVec<u16>,
    tallies: KVVec<Tally>,
    contexts: KVec<Context>,
}

impl Workspace {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            slots: KVec::from_elem(0, merge::SLOTS, GFP_KERNEL)?,
            tallies: KVVec::from_elem(Tally::default(), merge::CAPACITY, GFP_KERNEL)?,
            contexts: KVec::with_capacity(MAX_CONTEXTS, GFP_KERNEL)?,
        })
    }

    /// Drains `cpu`'s queue, and returns what became of its samples.
    pub(crate) fn drain(
        &mut self,
        cpu: CpuId,
        reach: Reach,
        queues: &dyn Queues,
        history: &History,
        buffer: &EventBuffer,
    ) -> Counts {
        let (Some(slots), Some(tallies)) =
            (self.slots.first_chunk_mut(), self.tallies.first_chunk_mut())
        else {
            // `new` gave both their length.
            return Counts::default();
        };
        let mut drain = Drain {
            cpu,
            source: describe(queues.interval()),
            history,
            buffer,
            table: Table::new(slots, tallies),
            contexts: &mut self.contexts,
            counts: Counts::default(),
        };
        let losses = queues.drain(cpu, reach, &mut drain);
        drain.flush();
        drain.contexts.clear();
        drain.counts.add(Fate::Overflow, losses.overflow);
        drain.counts.note(Event::Gap, losses.gaps);
        drain.counts.note(Event::TraceCut, losses.cut_traces);
        drain.counts
    }
}

pub(crate) fn describe(interval: Interval) -> stream::Source {
    match interval {
        Interval::Nanoseconds(nanoseconds) => stream::Source::timer(nanoseconds),
        Interval::Cycles { count, per_us } => stream::Source::hardware(count, per_us),
    }
}

struct Drain<'a> {
    cpu: CpuId,
    source: stream::Source,
    history: &'a History,
    buffer: &'a EventBuffer,
    table: Table<'a>,
    /// What the table's keys refer to.
    contexts: &'a mut KVec<Context>,
    counts: Counts,
}

impl Sink for Drain<'_> {
    fn receive(&mut self, mut position: u64, mut samples: &[Sample]) {
        while let Some(first) = samples.first() {
            let length = match fate_without_code(first) {
                None => self.count_run(first, samples, position),
                Some(fate) => {
                    self.counts.add(fate, 1);
                    1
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
    ) {
        if fate_without_code(&sample).is_some() {
            return self.receive(position, &[sample]);
        }
        let (origin, _) = self.origin(&sample, position);
        let mut writer = self.buffer.writer();
        let fate = match self.place(&mut writer, origin, sample.address) {
            Ok((sample, _)) if writer.begin_trace(&sample) => Fate::Recorded,
            Ok(_) => Fate::BufferFull,
            Err(fate) => fate,
        };
        self.counts.add(fate, 1);
        if !matches!(fate, Fate::Recorded) {
            return;
        }
        // A trace ends at a hole, or the next caller would seem to have called the one before.
        for Caller { address, kernel } in callers {
            match self.place(&mut writer, origin.with_kernel(kernel), address) {
                Ok((caller, _)) if writer.add_caller(&caller) => {}
                Ok(_) => return self.counts.note(Event::TraceCut, 1),
                Err(_) => return self.counts.note(Event::TraceUnmapped, 1),
            }
        }
    }
}

fn fate_without_code(sample: &Sample) -> Option<Fate> {
    match sample.mode {
        Mode::Idle => Some(Fate::Idle),
        Mode::Filtered => Some(Fate::Filtered),
        Mode::Invalid => Some(Fate::Invalid),
        _ => (sample.address == stream::ESCAPE).then_some(Fate::Invalid),
    }
}

impl Drain<'_> {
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
            let Sample { address, tid, mode } = *sample;
            if tid != first.tid || mode != first.mode || address == stream::ESCAPE {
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

    /// Also returns the position at which its thread's context ends.
    fn origin(&mut self, sample: &Sample, position: u64) -> (Origin, u64) {
        let fits = |context: &Context| context.tid == sample.tid && position < context.until;
        let index = match self.contexts.iter().rposition(fits) {
            Some(index) => index,
            None => self.add_context(sample.tid, position),
        };
        let origin = Origin::zeroed()
            .with_context(index as u16)
            .with_kernel(matches!(sample.mode, Mode::Kernel | Mode::GuestKernel))
            .with_guest(matches!(sample.mode, Mode::GuestUser | Mode::GuestKernel));
        (
            origin,
            self.contexts.get(index).map_or(0, |context| context.until),
        )
    }

    fn add_context(&mut self, tid: u32, position: u64) -> usize {
        if self.contexts.len() == MAX_CONTEXTS {
            self.flush();
            self.contexts.clear();
        }
        let index = self.contexts.len();
        // There is room now; and a key without a context would be counted as lost.
        let _ = self
            .contexts
            .push_within_capacity(self.history.context(tid, self.cpu, position));
        index
    }

    fn flush(&mut self) {
        let mut tallies = self.table.tallies();
        if tallies.is_empty() {
            return;
        }
        let mut writer = self.buffer.writer();
        while let [Tally { key, count }, rest @ ..] = tallies {
            tallies = rest;
            let (sample, range) = match self.place(&mut writer, key.origin.into(), key.address) {
                Ok(placed) => placed,
                Err(fate) => {
                    self.counts.add(fate, (*count).into());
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
            (similar, tallies) = rest.split_at(length);
            let shift = sample.address.wrapping_sub(key.address);
            let shifted = |next: &Tally| (next.key.address.wrapping_add(shift), next.count);
            let written = u64::from(writer.write(&sample, *count))
                + writer.write_similar(similar.iter().map(shifted));
            self.counts.add(Fate::Recorded, written);
            self.counts.add(Fate::BufferFull, samples - written);
        }
        self.table.clear();
    }

    /// Finds the image that an address lies in and the range of that, or why the sample is lost.
    fn place(
        &self,
        writer: &mut Writer<'_>,
        origin: Origin,
        address: u64,
    ) -> Result<(stream::Sample, Range<u64>), Fate> {
        let context = self.contexts.get(usize::from(u16::from(origin.context())));
        let context = context.ok_or(Fate::NoSpace)?;
        let space = context.space.as_ref();
        let mut range = Space::WHOLE;
        let (image, address) = if origin.guest() {
            // OProfile's own daemon would take its address for the host's.
            if !writer.is_extended() {
                return Err(Fate::Guest);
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
            let mapping = space.ok_or(Fate::NoSpace)?.mapping_at(address);
            let mapping = mapping.ok_or(Fate::NoMapping)?;
            let (start, end) = (mapping.range.start, mapping.range.end);
            range = space.map_or(0..0, |space| space.extent_of(mapping, address));
            match &mapping.backing {
                Backing::File(file, offset) => (
                    Image::File(writer.cookie(file).ok_or(Fate::NoCookie)?),
                    offset.wrapping_add(address - start),
                ),
                backing => {
                    let image = Image::Anonymous {
                        start,
                        end,
                        vdso: *backing == Backing::Vdso,
                        birth: context.process.birth,
                    };
                    (image, address)
                }
            }
        };
        let executable = space.and_then(|space| space.executable());
        let sample = stream::Sample {
            source: self.source,
            cpu: self.cpu.as_u32(),
            task: stream::Task {
                tid: context.tid,
                tgid: context.process.tgid,
                executable: executable.and_then(|file| writer.cookie(file)).unwrap_or(0),
            },
            image,
            address,
        };
        Ok((sample, range))
    }
}
