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
use kernel::{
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
    fn receive(&mut self, position: u64, samples: &[Sample]) {
        for (sample, position) in samples.iter().zip(position..) {
            match sample.mode {
                Mode::User | Mode::Kernel | Mode::GuestUser | Mode::GuestKernel
                    if sample.address != stream::ESCAPE =>
                {
                    self.count(sample, position)
                }
                Mode::Idle => self.counts.add(Fate::Idle, 1),
                Mode::Filtered => self.counts.add(Fate::Filtered, 1),
                _ => self.counts.add(Fate::Invalid, 1),
            }
        }
    }

    fn receive_trace(
        &mut self,
        position: u64,
        sample: Sample,
        callers: &mut dyn Iterator<Item = Caller>,
    ) {
        if !matches!(sample.mode, Mode::User | Mode::Kernel) || sample.address == stream::ESCAPE {
            return self.receive(position, &[sample]);
        }
        let key = self.key(&sample, position);
        let mut writer = self.buffer.writer();
        let fate = match self.place(&mut writer, key) {
            Ok(sample) if writer.begin_trace(&sample) => Fate::Recorded,
            Ok(_) => Fate::BufferFull,
            Err(fate) => fate,
        };
        self.counts.add(fate, 1);
        if !matches!(fate, Fate::Recorded) {
            return;
        }
        // A trace ends at a hole, or the next caller would seem to have called the one before.
        for Caller { address, kernel } in callers {
            let key = Key {
                address,
                kernel,
                ..key
            };
            match self.place(&mut writer, key) {
                Ok(caller) if writer.add_caller(&caller) => {}
                Ok(_) => return self.counts.note(Event::TraceCut, 1),
                Err(_) => return self.counts.note(Event::TraceUnmapped, 1),
            }
        }
    }
}

impl Drain<'_> {
    #[inline]
    fn count(&mut self, sample: &Sample, position: u64) {
        let key = self.key(sample, position);
        if self.table.add(key) {
            self.flush();
        }
    }

    #[inline]
    fn key(&mut self, sample: &Sample, position: u64) -> Key {
        let fits = |context: &Context| context.tid == sample.tid && position < context.until;
        let context = match self.contexts.iter().rposition(fits) {
            Some(index) => index,
            None => self.add_context(sample.tid, position),
        };
        Key {
            address: sample.address,
            context: context as u16,
            kernel: matches!(sample.mode, Mode::Kernel | Mode::GuestKernel),
            guest: matches!(sample.mode, Mode::GuestUser | Mode::GuestKernel),
        }
    }

    fn add_context(&mut self, tid: u32, position: u64) -> usize {
        if self.contexts.len() == MAX_CONTEXTS {
            self.flush();
        }
        let index = self.contexts.len();
        // There is room now; and a key without a context would be counted as lost.
        let _ = self
            .contexts
            .push_within_capacity(self.history.context(tid, self.cpu, position));
        index
    }

    fn flush(&mut self) {
        if !self.table.tallies().is_empty() {
            let mut writer = self.buffer.writer();
            for tally in self.table.tallies() {
                let count = u64::from(tally.count);
                match self.place(&mut writer, tally.key) {
                    Ok(sample) => {
                        let written = u64::from(writer.write(&sample, tally.count));
                        self.counts.add(Fate::Recorded, written);
                        self.counts.add(Fate::BufferFull, count - written);
                    }
                    Err(fate) => self.counts.add(fate, count),
                }
            }
        }
        self.table.clear();
        self.contexts.clear();
    }

    /// Finds the image that an address lies in, or says why the sample is lost.
    fn place(&self, writer: &mut Writer<'_>, key: Key) -> Result<stream::Sample, Fate> {
        let context = self
            .contexts
            .get(usize::from(key.context))
            .ok_or(Fate::NoSpace)?;
        let space = context.space.as_deref();
        let (image, address) = if key.guest {
            // OProfile's own daemon would take its address for the host's.
            if !writer.is_extended() {
                return Err(Fate::Guest);
            }
            (Image::Guest { user: !key.kernel }, key.address)
        } else if key.kernel {
            (Image::Kernel, key.address)
        } else {
            let mapping = space.ok_or(Fate::NoSpace)?.mapping_at(key.address);
            let mapping = mapping.ok_or(Fate::NoMapping)?;
            let (start, end) = (mapping.range.start, mapping.range.end);
            match &mapping.backing {
                Backing::File(file, offset) => (
                    Image::File(writer.cookie(file).ok_or(Fate::NoCookie)?),
                    offset.wrapping_add(key.address - start),
                ),
                backing => {
                    let image = Image::Anonymous {
                        start,
                        end,
                        vdso: *backing == Backing::Vdso,
                        birth: context.process.birth,
                    };
                    (image, key.address)
                }
            }
        };
        let executable = space.and_then(|space| space.executable());
        Ok(stream::Sample {
            source: self.source,
            cpu: self.cpu.as_u32(),
            task: stream::Task {
                tid: context.tid,
                tgid: context.process.tgid,
                executable: executable.and_then(|file| writer.cookie(file)).unwrap_or(0),
            },
            image,
            address,
        })
    }
}
