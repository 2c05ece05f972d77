// SPDX-License-Identifier: GPL-2.0

//! The contract between a profiler and whatever takes its samples.
//!
//! A source keeps a queue of samples for each CPU, and tells a [`Listener`] when one is worth
//! draining. The profiler drains it into a [`Sink`], in a context that may sleep.

use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::Arc, //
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
    /// What has taken it: an index into [`Queues::intervals`].
    pub event: u16,
    /// What the other fields mean.
    pub mode: Mode,
}

/// An instruction whose call has led to a sample.
#[derive(Clone, Copy)]
pub struct Caller {
    /// Its address.
    pub address: u64,
    /// Whether that lies in the kernel, or in the sampled thread's program.
    pub kernel: bool,
}

/// The time from one sample to the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Interval {
    /// Nanoseconds on average, on a timer.
    Nanoseconds(u64),
    /// Cycles, counted by the sampling hardware.
    Cycles {
        /// The number of cycles.
        count: u64,
        /// The number that make a microsecond.
        per_us: u64,
    },
    /// Events, counted by a performance counter.
    Events(CounterInfo),
}

/// A performance counter, as it has been set up.
#[derive(Clone, Copy, PartialEq)]
pub struct CounterInfo {
    /// From 1; or 0 if there are no groups.
    pub group: u16,
    /// That of its directory.
    pub number: u16,
    /// perf's type of the event.
    pub kind: u32,
    /// perf's code for it.
    pub config: u64,
    /// The number of events.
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
    /// The same, for lack of memory.
    NoMemory,
}

/// What has happened to one event since the drain before, apart from its samples in the queue.
#[derive(Clone, Copy, Default)]
pub struct DrainStats {
    /// Samples that found the queue full.
    pub overflow: u64,
    /// Occasions on which an unknown number of samples went missing.
    pub gaps: u64,
    /// The cause of the last of those.
    pub last_gap: Option<Gap>,
    /// Samples that were queued, but not with all their callers.
    pub cut_traces: u64,
    /// Samples that came in an NMI. This and the rest are of counters only.
    pub in_nmi: u64,
    /// Occasions on which perf stopped the counter, because it overflowed too often.
    pub throttled: u64,
    /// Occasions on which others had taken all counters.
    pub unavailable: u64,
    /// Occasions on which it was put on the PMU.
    pub turns: u64,
    /// The events that it has counted.
    pub events: u64,
    /// For how long it has been on the PMU.
    pub running_ns: u64,
    /// For how long it would have been, had it not had to share.
    pub enabled_ns: u64,
}

impl DrainStats {
    /// Tells of one gap, and of nothing else.
    pub fn of_gap(gap: Gap) -> Self {
        Self {
            gaps: 1,
            last_gap: Some(gap),
            ..Self::default()
        }
    }
}

/// Is told when it is time to drain.
pub trait Listener: Send + Sync {
    /// Runs on `cpu`, perhaps in an interrupt.
    fn needs_draining(&self, cpu: CpuId);
}

/// Receives drained samples.
pub trait Sink {
    /// Takes consecutive samples, of which the first is at `position`. May sleep.
    fn receive(&mut self, position: u64, samples: &[Sample]);

    /// Takes the sample at `position`, and its callers from the innermost on. May sleep.
    ///
    /// `stack` has the registers and the stack of its program, if those were asked for.
    fn receive_trace(
        &mut self,
        position: u64,
        sample: Sample,
        callers: &mut dyn Iterator<Item = Caller>,
        stack: &mut dyn Iterator<Item = [u64; 2]>,
    );

    /// Takes what else there is to say of an event. Does not sleep.
    fn add_stats(&mut self, event: u16, stats: &DrainStats);
}

/// Feeds `samples`, of which the first is at `position`, to `sink` a few at a time.
#[inline]
pub fn feed(sink: &mut dyn Sink, mut position: u64, mut samples: impl Iterator<Item = Sample>) {
    let mut chunk = [Sample::default(); 42];
    loop {
        let slots = chunk.iter_mut().zip(&mut samples);
        let length = slots.map(|(slot, sample)| *slot = sample).count();
        if length == 0 {
            return;
        }
        sink.receive(position, &chunk[..length]);
        position += length as u64;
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

    /// Hands `cpu`'s new samples to `sink`, oldest first. The caller serialises this for each CPU.
    ///
    /// Every sample was taken before the sink is first called.
    fn drain(&self, cpu: CpuId, reach: Reach, sink: &mut dyn Sink);
}

/// A number that users can read, and perhaps set.
#[derive(Clone, Copy)]
pub struct Knob {
    /// The name of its file.
    pub name: &'static str,
    /// Returns its value.
    pub read: fn() -> u64,
    /// How it is set.
    pub write: Write,
}

/// When and how a [`Knob`] is set. A function that fails leaves the value as it was.
#[derive(Clone, Copy)]
pub enum Write {
    /// It is read-only.
    Never,
    /// Only while the profiler is stopped.
    WhileStopped(fn(u64) -> Result),
    /// At any time, for the next run.
    Always(fn(u64) -> Result),
}

/// What has been written to a knob that takes only 0 and 1.
pub fn flag(value: u64) -> Result<bool> {
    match value {
        0 | 1 => Ok(value == 1),
        _ => Err(EINVAL),
    }
}

/// A directory of knobs.
#[derive(Clone, Copy)]
pub struct Knobs {
    /// Its name.
    pub directory: &'static str,
    /// Its files.
    pub knobs: &'static [Knob],
}

/// Says whose samples the profiler keeps.
pub trait ProcessFilter: Send + Sync {
    /// Whether it keeps those of this process, by its id in the initial namespace. Safe in an NMI.
    fn wants(&self, tgid: u32) -> bool;
}

/// What the profiler asks of any source.
#[derive(Clone)]
pub struct Request {
    /// The samples and callers that each queue holds, unless the source has a knob for that.
    pub queue_length: usize,
    /// The most callers to take with each sample.
    pub depth: usize,
    /// The most of the program's stack to copy along with them.
    pub stack_bytes: usize,
    /// If there is one, other processes get neither callers nor a stack, which would only take room.
    pub filter: Option<Arc<dyn ProcessFilter>>,
}

/// A way of taking samples. The profiler never sets a knob while it is in [`Source::prepare`].
pub trait Source: Sync {
    /// Its settings.
    fn knobs(&self) -> &'static [Knobs];

    /// Allocates queues for the current settings. May sleep.
    ///
    /// Fails with `EOPNOTSUPP` if it is asked for callers, and cannot see them.
    fn prepare(&self, request: Request) -> Result<Arc<dyn Queues>>;
}
