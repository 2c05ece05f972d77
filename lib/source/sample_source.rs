// SPDX-License-Identifier: GPL-2.0

//! The contract between a profiler and whatever takes its samples.
//!
//! At each start, the profiler gives a [`Source`] a [`Request`], and gets [`Queues`]: a queue of
//! [`Sample`]s for each CPU. The source tells a [`Listener`] when one is worth
//! draining. The profiler drains it into a [`Sink`], in a context that may sleep. Users configure a
//! source through its [`Knob`]s.

use core::ops::Range;
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        atomic::Atomic,
        Arc, //
    }, //
};

/// What a CPU was doing when it was sampled.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Running a user program.
    User,
    /// Running the kernel.
    Kernel,
    /// Waiting.
    Idle,
    /// Running a program in a virtual machine. The thread is the virtual CPU.
    GuestUser,
    /// Running that machine's kernel.
    GuestKernel,
    /// Running code of a kind that the user has not asked for.
    Filtered,
    /// The source does not know.
    #[default]
    Invalid,
}

/// One sample.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    /// The address of the instruction.
    pub address: u64,
    /// The running thread's id in the initial pid namespace.
    pub tid: u32,
    /// The event that has taken the sample, as an index into [`Queues::intervals`].
    pub event: u16,
    /// What the CPU was doing, which also says what `address` and `tid` mean.
    pub mode: Mode,
}

/// An instruction whose call has led to a sample.
#[derive(Clone, Copy)]
pub struct Caller {
    /// The address of the call.
    pub address: u64,
    /// Whether the call lies in the kernel, and not in the sampled thread's program.
    pub kernel: bool,
}

/// The time from one sample to the next. Its variant tells the reader which source has taken them.
#[derive(Clone, Copy, PartialEq)]
pub enum Interval {
    /// The timer, with its mean nanoseconds.
    Timer(u64),
    /// The timer beside a source that sees no callers. Its samples serve only for their stacks.
    StackTimer(u64),
    /// IBM Z's sampling facility, which counts cycles.
    Facility {
        /// The number of cycles.
        count: u64,
        /// The cycles that make a microsecond.
        per_us: u64,
    },
    /// A performance counter, which counts events.
    Counter(CounterInfo),
}

/// A performance counter, as it has been set up.
#[derive(Clone, Copy, PartialEq)]
pub struct CounterInfo {
    /// The number of the counter's group, from 1; or 0 if there are no groups.
    pub group: u16,
    /// The counter's number, as in its oprofilefs directory.
    pub number: u16,
    /// perf's type of the event.
    pub kind: u32,
    /// perf's code for the event.
    pub config: u64,
    /// The number of events from one sample to the next.
    pub count: u64,
}

/// How far a drain must go.
#[derive(Clone, Copy)]
pub enum Reach {
    /// As far as is cheap.
    Ready,
    /// To the last sample taken.
    Everything,
}

/// Why an unknown number of samples is missing. After all but the first, the CPU has stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Gap {
    /// The machine has dropped them.
    Dropped,
    /// The hardware has rejected its buffer.
    BrokenRing,
    /// The right to sample has been withdrawn.
    Unauthorized,
    /// Another user has taken the hardware.
    TakenOver,
    /// The CPU could not be set up.
    Refused,
    /// The CPU could not be set up, for lack of memory.
    NoMemory,
}

/// What has happened to one event since the drain before, apart from its samples in the queue.
#[derive(Clone, Copy, Default)]
pub struct DrainStats {
    /// Samples that found the queue full.
    pub overflow: u64,
    /// Occasions on which an unknown number of samples went missing.
    pub gaps: u64,
    /// The cause of the last gap.
    pub last_gap: Option<Gap>,
    /// Samples that were queued, but not with all their callers.
    pub cut_traces: u64,
    /// Samples that came in an NMI. This and the rest are of counters only.
    pub in_nmi: u64,
    /// Occasions on which perf stopped the counter, because it overflowed too often.
    pub throttled: u64,
    /// Occasions on which others had taken all counters.
    pub unavailable: u64,
    /// Occasions on which the counter was put on the PMU.
    pub turns: u64,
    /// The events that the counter has counted.
    pub events: u64,
    /// For how long the counter has been on the PMU.
    pub running_ns: u64,
    /// For how long the counter would have been on the PMU, had it not had to share.
    pub enabled_ns: u64,
}

impl DrainStats {
    /// The statistics of a drain that has found one gap, and nothing else.
    pub fn of_gap(gap: Gap) -> Self {
        Self {
            gaps: 1,
            last_gap: Some(gap),
            ..Self::default()
        }
    }
}

/// A listener is told when it is time to drain.
pub trait Listener: Send + Sync {
    /// Runs on `cpu`, perhaps in an interrupt.
    fn needs_draining(&self, cpu: CpuId);
}

/// Samples need not be told apart by less time than this, in nanoseconds.
pub const TIME_STEP_NS: u64 = 10_000_000;

/// Receives drained samples.
pub trait Sink {
    /// Says between which times the samples from here on were taken, in nanoseconds by
    /// `CLOCK_MONOTONIC`. Each drain says so before its first sample. May sleep.
    fn set_time(&mut self, time: Range<u64>);

    /// Takes consecutive samples from `position` on, which are as `like` but for their `addresses`.
    /// May sleep.
    fn receive(&mut self, position: u64, like: Sample, addresses: &[u64]);

    /// Takes the sample at `position`, and its callers from the innermost on. May sleep.
    ///
    /// `stack` has the registers and the stack of its program, if those were asked for.
    fn receive_trace(
        &mut self,
        position: u64,
        sample: Sample,
        callers: &mut dyn Iterator<Item = Caller>,
        stack: &[Atomic<u64>],
    );

    /// Takes the statistics of an event. Does not sleep.
    fn add_stats(&mut self, event: u16, stats: &DrainStats);
}

/// Feeds `samples`, of which the first is at `position`, to `sink` a few at a time.
#[inline]
pub fn feed(sink: &mut dyn Sink, mut position: u64, samples: impl Iterator<Item = Sample>) {
    let (mut like, mut addresses, mut length) = (Sample::default(), [0; 64], 0);
    for sample in samples {
        let is_like = (sample.tid, sample.event, sample.mode) == (like.tid, like.event, like.mode);
        if length == addresses.len() || !is_like && length > 0 {
            sink.receive(position, like, &addresses[..length]);
            position += core::mem::take(&mut length) as u64;
        }
        (like, addresses[length]) = (sample, sample.address);
        length += 1;
    }
    if length > 0 {
        sink.receive(position, like, &addresses[..length]);
    }
}

/// The queues of one profiling run. They keep their samples after sampling has stopped.
pub trait Queues: Send + Sync {
    /// For each event, the interval that is really used. There is at least one.
    fn intervals(&self) -> &[Interval];

    /// Starts sampling on all CPUs, until the result is dropped.
    fn start(self: Arc<Self>, listener: Arc<dyn Listener>) -> Result<KBox<dyn Send>>;

    /// The position of `cpu`'s next sample, which is greater than that of all before.
    ///
    /// Any CPU may ask. It does not sleep, but needs interrupts on.
    fn position(&self, cpu: CpuId) -> u64;

    /// Notes that `cpu` has reached its position by now, if samples have no time of their own.
    ///
    /// It has the demands of [`Queues::position`].
    fn mark(&self, _cpu: CpuId) {}

    /// Hands `cpu`'s new samples to `sink`, oldest first. The caller serialises this for each CPU.
    ///
    /// Every sample was taken before the sink is first called.
    fn drain(&self, cpu: CpuId, reach: Reach, sink: &mut dyn Sink);
}

/// All the queues of one run. Those of a CPU have consecutive numbers.
#[derive(Clone)]
pub struct QueueSet {
    /// The queues of the selected source.
    pub main: Arc<dyn Queues>,
    /// The queues of a timer that takes stacks for the selected source.
    pub stacks: Option<Arc<dyn Queues>>,
}

impl QueueSet {
    /// The most queues that one CPU has.
    pub const MOST_PER_CPU: usize = 2;

    /// The queues of each source.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Queues>> {
        Iterator::chain(core::iter::once(&self.main), &self.stacks)
    }

    /// The number of queues that each CPU has.
    #[inline]
    pub fn per_cpu(&self) -> usize {
        1 + usize::from(self.stacks.is_some())
    }

    /// The [`Queues::position`] of the queue with this number, or 0 if there is none.
    #[inline]
    pub fn position(&self, number: usize) -> u64 {
        let (queues, cpu) = match &self.stacks {
            None => (&self.main, number),
            Some(stacks) => ([&self.main, stacks][number % 2], number / 2),
        };
        CpuId::from_u32(cpu as u32).map_or(0, |cpu| queues.position(cpu))
    }
}

/// A number that users can read, and perhaps set.
#[derive(Clone, Copy)]
pub struct Knob {
    /// The name of the knob's file.
    pub name: &'static str,
    /// Returns the knob's value.
    pub read: fn() -> u64,
    /// When and how the knob can be set.
    pub write: Write,
}

/// When and how a [`Knob`] is set. A function that fails leaves the value as it was.
#[derive(Clone, Copy)]
pub enum Write {
    /// The knob is read-only.
    Never,
    /// The knob can be set only while the profiler is stopped.
    WhileStopped(fn(u64) -> Result),
    /// The knob can be set at any time, for the next run.
    Always(fn(u64) -> Result),
}

/// Parses a value that has been written to a knob that takes only 0 and 1.
pub fn flag(value: u64) -> Result<bool> {
    match value {
        0 | 1 => Ok(value == 1),
        _ => Err(EINVAL),
    }
}

/// A directory of knobs.
#[derive(Clone, Copy)]
pub struct Knobs {
    /// The directory's name in the root of oprofilefs.
    pub directory: &'static str,
    /// The directory's files.
    pub knobs: &'static [Knob],
}

/// The set of processes whose samples the profiler keeps.
pub trait ProcessFilter: Send + Sync {
    /// Whether the process with this id in the initial namespace is in the set. Safe in an NMI.
    fn wants(&self, tgid: u32) -> bool;
}

/// What the profiler asks of any source.
#[derive(Clone)]
pub struct Request {
    /// The samples and callers that each queue holds, unless the source has a knob for that.
    pub queue_length: usize,
    /// The most callers to take with each sample.
    pub depth: usize,
    /// The most of the program's stack to copy with each sample, in bytes.
    pub stack_bytes: usize,
    /// Whether a copy of a whole stack makes a chain of the program's callers needless.
    pub copy_replaces_chain: bool,
    /// If there is a filter, other processes get neither callers nor a stack, which would only take
    /// room.
    pub filter: Option<Arc<dyn ProcessFilter>>,
}

/// A way of taking samples. The profiler never sets a knob while it is in [`Source::prepare`].
pub trait Source: Sync {
    /// The directories that hold the source's settings.
    fn knobs(&self) -> &'static [Knobs];

    /// Allocates queues for the current settings. May sleep.
    ///
    /// Fails with `EOPNOTSUPP` if it is asked for callers, and cannot see them.
    fn prepare(&self, request: Request) -> Result<Arc<dyn Queues>>;
}
