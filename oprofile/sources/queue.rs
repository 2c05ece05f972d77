// SPDX-License-Identifier: GPL-2.0

//! A queue of samples with one writer, in an interrupt or an NMI, and one reader.

use kernel::{
    bitfield,
    num::Bounded,
    prelude::*,
    sync::{
        atomic::{
            Acquire,
            Atomic,
            Relaxed,
            Release, //
        },
        Arc, //
    }, //
};
use kext::{
    irq::{
        Frame,
        Interrupted, //
    },
    stack::{
        self,
        UserStack, //
    }, //
};
use sample_source::{
    Caller,
    DrainStats,
    Mode,
    ProcessFilter,
    Request,
    Sample,
    Sink,
    TIME_STEP_NS, //
};

/// The modes, in the order of their declaration.
const MODES: [Mode; 8] = [
    Mode::User,
    Mode::Kernel,
    Mode::Idle,
    Mode::GuestUser,
    Mode::GuestKernel,
    Mode::Filtered,
    Mode::Invalid,
    Mode::Invalid,
];

bitfield! {
    /// All of a slot but its address.
    struct Tag(u64) {
        31:0 tid;
        47:32 event;
        /// An index into [`MODES`].
        50:48 mode;
        /// Whether the callers are followed by the number of slots of a stack, and by those slots.
        51:51 has_stack => bool;
        /// Whether the slot has no sample, but the time at which a step of samples begins.
        52:52 is_time => bool;
        /// The slots after a sample's that hold its callers.
        63:55 callers;
    }
}

/// A time, a sample, one of its callers, or two words of its stack.
#[derive(Clone, Copy)]
struct QueueSlot<'a>([&'a Atomic<u64>; SLOT_WORDS]);

const SLOT_WORDS: usize = 2;

impl QueueSlot<'_> {
    fn store_words(self, words: [u64; SLOT_WORDS]) {
        self.0[0].store(words[0], Relaxed);
        self.0[1].store(words[1], Relaxed);
    }

    fn words(self) -> [u64; SLOT_WORDS] {
        [self.0[0].load(Relaxed), self.0[1].load(Relaxed)]
    }

    fn store(self, sample: Sample, callers: usize, has_stack: bool) {
        let tag = Tag::zeroed()
            .with_tid(sample.tid)
            .with_event(sample.event)
            .with_has_stack(has_stack)
            .with_mode(Bounded::from_expr(sample.mode as u64 & 7))
            .with_callers(Bounded::from_expr(callers as u64 & 0x1ff));
        self.store_words([sample.address, tag.into()]);
    }

    fn store_time(self, time: u64) {
        self.store_words([time, Tag::zeroed().with_is_time(true).into()]);
    }

    fn time(self) -> Option<u64> {
        let [time, tag] = self.words();
        Tag::from(tag).is_time().then_some(time)
    }

    /// The slot's sample, the number of its callers, and whether it has a stack.
    fn load(self) -> (Sample, u64, bool) {
        let [address, tag] = self.words();
        let tag = Tag::from(tag);
        let sample = Sample {
            address,
            tid: tag.tid().into(),
            event: tag.event().into(),
            mode: MODES[u64::from(tag.mode()) as usize % MODES.len()],
        };
        (sample, tag.callers().into(), tag.has_stack())
    }
}

/// The sample of the code that has been interrupted.
#[inline]
pub(crate) fn sample_of(frame: Option<&Frame>, event: u16) -> Sample {
    let (mode, address) = match frame.map(Frame::interrupted) {
        Some(Interrupted::User(address)) => (Mode::User, address),
        Some(Interrupted::Kernel(address)) => (Mode::Kernel, address),
        Some(Interrupted::GuestUser(address)) => (Mode::GuestUser, address),
        Some(Interrupted::GuestKernel(address)) => (Mode::GuestKernel, address),
        Some(Interrupted::Idle) => (Mode::Idle, 0),
        None => (Mode::Invalid, 0),
    };
    Sample {
        address,
        tid: current!().pid() as u32,
        event,
        mode,
    }
}

/// The numbers of samples and of traces that a queue has had no room for.
pub(crate) struct DropCounts {
    samples: Atomic<u64>,
    traces: Atomic<u64>,
}

impl DropCounts {
    pub(crate) fn new() -> Self {
        Self {
            samples: Atomic::new(0),
            traces: Atomic::new(0),
        }
    }

    pub(crate) fn lose_sample(&self) {
        self.samples.add(1, Relaxed);
    }

    pub(crate) fn take(&self, stats: &mut DrainStats) {
        stats.overflow = self.samples.xchg(0, Relaxed);
        stats.cut_traces = self.traces.xchg(0, Relaxed);
    }
}

/// A ring of slots. Its positions count slots, so a sample with callers takes several.
pub(crate) struct Queue {
    /// The slots, and then room for a stack that would wrap around, so that each is in one piece.
    words: KVVec<Atomic<u64>>,
    length: usize,
    written: Atomic<u64>,
    read: Atomic<u64>,
    /// When the writer's step of time ends.
    step_end: Atomic<u64>,
    /// When the step began that the reader has reached.
    read_step: Atomic<u64>,
}

impl Queue {
    /// The slots of the longest stack.
    fn stack_slots(request: &Request) -> usize {
        match request.stack_bytes {
            0 => 0,
            bytes => (stack::HEAD_WORDS + bytes / 8) / SLOT_WORDS,
        }
    }

    /// The length at which a queue that is half full still has room for some of the longest stacks.
    pub(crate) fn length_for_stacks(request: &Request) -> usize {
        8 * (Self::stack_slots(request) + request.depth)
    }

    fn words_for(request: &Request) -> usize {
        // A sample may need a slot for its time too.
        (request.queue_length.max(2) + Self::stack_slots(request)) * SLOT_WORDS
    }

    /// Fails with `ENOMEM` unless so many `cpus` can each have a queue.
    pub(crate) fn check_room(request: &Request, cpus: usize) -> Result {
        kext_base::memory::check_room(Self::words_for(request) * size_of::<u64>() * cpus)
    }

    pub(crate) fn new(request: &Request) -> Result<Self> {
        if request.queue_length == 0 {
            return Err(EINVAL);
        }
        Ok(Self {
            words: kext::words::zeroed(Self::words_for(request))?,
            length: request.queue_length.max(2),
            written: Atomic::new(0),
            read: Atomic::new(0),
            step_end: Atomic::new(0),
            read_step: Atomic::new(0),
        })
    }

    fn index(&self, position: u64) -> usize {
        // The queue is never of length 0. objtool does not know the panic that `%` would call.
        let index = (position as usize).checked_rem(self.length);
        index.unwrap_or(0)
    }

    /// So many words from the slot at `position` on.
    fn words_at(&self, position: u64, words: usize) -> &[Atomic<u64>] {
        let rest = self.words.get(self.index(position) * SLOT_WORDS..);
        rest.and_then(|rest| rest.get(..words)).unwrap_or_default()
    }

    fn slot(&self, position: u64) -> QueueSlot<'_> {
        let first = self.index(position).wrapping_mul(SLOT_WORDS);
        QueueSlot([&self.words[first], &self.words[first | 1]])
    }

    pub(crate) fn position(&self) -> u64 {
        self.written.load(Acquire)
    }

    fn queued(&self) -> usize {
        (self.written.load(Relaxed) - self.read.load(Acquire)) as usize
    }

    /// Whether it is time to drain, as it is whenever a sample and its time would not fit. Only the
    /// writer asks.
    pub(crate) fn is_filling(&self) -> bool {
        self.queued() >= self.length / 2
    }

    /// Queues `sample` with what `request` wants of its callers, which the reader gets all at once.
    #[inline]
    pub(crate) fn push(
        &self,
        sample: Sample,
        now_ns: u64,
        frame: Option<&Frame>,
        request: &Request,
        dropped: &DropCounts,
    ) {
        let (depth, bytes) = (request.depth, request.stack_bytes);
        let mut position = self.written.load(Relaxed);
        let queued = (position - self.read.load(Acquire)) as usize;
        let now = (sample.mode != Mode::Idle).then_some(now_ns);
        let new_step = now.filter(|now| *now >= self.step_end.load(Relaxed));
        let needed = 1 + usize::from(new_step.is_some());
        let Some(room) = (self.length - queued).checked_sub(needed) else {
            return dropped.lose_sample();
        };
        if let Some(now) = new_step {
            self.step_end.store(now + TIME_STEP_NS, Relaxed);
            self.slot(position).store_time(now);
            position += 1;
        }
        let is_wanted = |filter: &Arc<dyn ProcessFilter>| filter.wants(current!().tgid() as u32);
        let frame = frame.filter(|_| {
            depth > 0
                && matches!(sample.mode, Mode::User | Mode::Kernel)
                && request.filter.as_ref().is_none_or(is_wanted)
        });
        let program = frame.filter(|_| bytes > 0).and_then(UserStack::of);
        // Few programs have IBM Z's back chain, and to look for it costs as much as the copy.
        let is_copied = |it: &UserStack| {
            let is_whole =
                it.length() <= bytes as u64 && self.has_room(it, bytes, room.saturating_sub(depth));
            cfg!(CONFIG_S390) && request.copy_replaces_chain && is_whole
        };
        let follows_program = !program.as_ref().is_some_and(is_copied);
        let (callers, has_all_callers) = frame.map_or((0, true), |frame| {
            self.push_callers(frame, follows_program, position + 1, depth, room)
        });
        let next = position + 1 + callers as u64;
        let stack = program.as_ref().map_or(Some(0), |program| {
            self.push_stack(program, next, bytes, room - callers)
        });
        // A trace counts once, even if both its callers and its stack are cut.
        if !has_all_callers || stack.is_none() {
            dropped.traces.add(1, Relaxed);
        }
        let stack = stack.unwrap_or(0);
        self.slot(position).store(sample, callers, stack > 0);
        self.written.store(next + stack, Release);
    }

    /// The last eighth of the queue is for samples, which matter more than their stacks.
    fn has_room(&self, stack: &UserStack, bytes: usize, room: usize) -> bool {
        stack.words(bytes) / SLOT_WORDS + self.length / 8 < room
    }

    /// Queues the program's registers and stack. Returns the number of slots that they take, or
    /// `None` if there is no room.
    fn push_stack(
        &self,
        stack: &UserStack,
        position: u64,
        bytes: usize,
        room: usize,
    ) -> Option<u64> {
        let words = self
            .has_room(stack, bytes, room)
            .then(|| stack.words(bytes))?;
        let slots = (stack.copy(self.words_at(position + 1, words)) / SLOT_WORDS) as u64;
        self.slot(position).store_words([slots, 0]);
        Some(1 + slots)
    }

    /// Queues the callers, and returns their number and whether none was left out.
    fn push_callers(
        &self,
        frame: &Frame,
        follows_program: bool,
        position: u64,
        depth: usize,
        room: usize,
    ) -> (usize, bool) {
        let (mut callers, mut has_room) = (0, true);
        let is_whole = stack::visit_callers(frame, follows_program, &mut |caller| {
            if callers == room {
                has_room = false;
                return false;
            }
            let (address, mode) = match caller {
                stack::CallSite::Kernel(address) => (address, Mode::Kernel),
                stack::CallSite::User(address) => (address, Mode::User),
            };
            let caller = Sample {
                address,
                mode,
                ..Sample::default()
            };
            self.slot(position + callers as u64).store(caller, 0, false);
            callers += 1;
            callers < depth
        });
        (callers, is_whole && has_room)
    }

    pub(crate) fn drain(&self, sink: &mut dyn Sink) {
        let (mut next, end) = (self.read.load(Relaxed), self.position());
        while next < end {
            if let Some(time) = self.slot(next).time() {
                self.read_step.store(time, Relaxed);
                next += 1;
            }
            let step = self.read_step.load(Relaxed);
            sink.set_time(step..step + TIME_STEP_NS);

            let (start, mut trace) = (next, None);
            let plain = (start..end).map_while(|position| {
                let slot = Some(self.slot(position)).filter(|slot| slot.time().is_none())?;
                let (sample, callers, has_stack) = slot.load();
                next = position + 1 + callers;
                trace = (callers > 0 || has_stack).then_some((position, sample, has_stack));
                trace.is_none().then_some(sample)
            });
            sample_source::feed(sink, start, plain);

            if let Some((position, sample, has_stack)) = trace {
                let callers = (position + 1..next).map(|position| self.slot(position).load().0);
                let mut callers = callers.map(|caller| Caller {
                    address: caller.address,
                    kernel: caller.mode == Mode::Kernel,
                });
                let first = next + 1;
                if has_stack {
                    next = first + self.slot(next).words()[0];
                }
                let stack = self.words_at(first, next.saturating_sub(first) as usize * SLOT_WORDS);
                sink.receive_trace(position, sample, &mut callers, stack);
            }
        }
        self.read.store(end, Release);
    }
}
