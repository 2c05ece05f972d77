// SPDX-License-Identifier: GPL-2.0

//! What a token stands for: an event that all CPUs count all the time, and a stopwatch on that.
//!
//! Only a CPU itself can read its counter without waiting. So each adds what it has counted to a
//! sum that all can read: at each call, each switch of tasks and each timer interrupt.

use super::stopwatch::Stopwatch;
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        atomic::{
            Acquire,
            Atomic,
            Full,
            Relaxed, //
        },
        Arc, //
    },
    task::Pid, //
};
use kext::{
    cpu::{
        self,
        PerCpu, //
    },
    irq::Frame,
    perf::{
        self,
        Counter,
        Overflow, //
    },
    rcu::Slot,
    ticks, //
};

/// No task has this id.
const NOBODY: Pid = -1;

/// What to count.
pub(super) struct Wish {
    pub(super) event: perf::Event,
    pub(super) follows_task: bool,
    /// A period, and who is told of its ends.
    pub(super) overflow: Option<(u64, KBox<dyn Overflow>)>,
}

/// Says which events are wanted at this moment.
struct Gate {
    wish: Wish,
    stopwatch: Atomic<u64>,
    followed: Atomic<Pid>,
    /// Whether perf has held a counter back since the last reset.
    was_throttled: Atomic<bool>,
}

impl Gate {
    fn wants_current_task(&self) -> bool {
        !self.wish.follows_task || self.followed.load(Relaxed) == current!().pid()
    }
}

struct Relay(Arc<Gate>);

impl Overflow for Relay {
    fn overflow(&self, frame: &Frame, is_throttled: bool) {
        let gate = &self.0;
        let is_running = Stopwatch(gate.stopwatch.load(Relaxed)).is_running();
        if is_running && is_throttled {
            gate.was_throttled.store(true, Relaxed);
        }
        let is_wanted = is_running && gate.wants_current_task();
        if let Some((_, handler)) = gate.wish.overflow.as_ref().filter(|_| is_wanted) {
            handler.overflow(frame, is_throttled);
        }
    }
}

/// One CPU's counter, and how much of its count has been looked at.
struct Source {
    counter: Counter<Relay>,
    seen: Atomic<u64>,
    /// It counts only in this one.
    epoch: u64,
}

struct Share {
    source: Slot<Source>,
    /// How often the CPU has come or gone. It is odd while the CPU is online.
    epoch: Atomic<u64>,
    sum: Atomic<u64>,
    /// Keeps the sums of two CPUs out of one cache line.
    _padding: [u64; 29],
}

pub(super) struct Tally {
    gate: Arc<Gate>,
    shares: PerCpu<Share>,
    /// Whether some CPU has been without its counter.
    has_gap: Atomic<bool>,
}

impl Tally {
    pub(super) fn new(wish: Wish) -> Result<Arc<Self>> {
        let gate = Gate {
            wish,
            stopwatch: Atomic::new(Stopwatch::default().0),
            followed: Atomic::new(NOBODY),
            was_throttled: Atomic::new(false),
        };
        let share = |_| {
            Ok(Share {
                source: Slot::new(),
                epoch: Atomic::new(0),
                sum: Atomic::new(0),
                _padding: [0; 29],
            })
        };
        let tally = Self {
            gate: Arc::new(gate, GFP_KERNEL)?,
            shares: PerCpu::new(GFP_KERNEL, share)?,
            has_gap: Atomic::new(false),
        };
        Ok(Arc::new(tally, GFP_KERNEL)?)
    }

    /// Brings this CPU's sum up to date. Safe in an NMI, like all that follows it.
    fn publish(&self) {
        cpu::with_interrupts_off(|cpu| {
            let share = &self.shares[cpu];
            share.source.with(|source| {
                let Source { counter, seen, .. } = source;
                if source.epoch != share.epoch.load(Relaxed) {
                    return;
                }
                if !counter.is_counting() {
                    self.has_gap.store(true, Relaxed);
                }
                let (before, now) = (seen.load(Relaxed), counter.read_here());
                // If an NMI has got in between, it has seen all this and more.
                if seen.cmpxchg(before, now, Relaxed).is_ok() && self.gate.wants_current_task() {
                    share.sum.add(now.wrapping_sub(before), Relaxed);
                }
            })
        });
    }

    /// The stopwatch, and a total that is no older.
    fn look(&self) -> (Stopwatch, u64) {
        let stopwatch = Stopwatch(self.gate.stopwatch.load(Acquire));
        self.publish();
        let sums = self
            .shares
            .values()
            .iter()
            .map(|share| share.sum.load(Relaxed));
        (stopwatch, sums.fold(0, u64::wrapping_add))
    }

    fn check_for_gap(&self) -> Result {
        match self.has_gap.load(Relaxed) {
            true => Err(ENOSPC),
            false => Ok(()),
        }
    }

    /// It works in spite of a gap, or nothing could stop the calls from other CPUs.
    fn press(&self, button: fn(Stopwatch, u64) -> Stopwatch) -> Result {
        loop {
            let (before, total) = self.look();
            let after = button(before, total);
            if self.gate.stopwatch.cmpxchg(before.0, after.0, Full).is_ok() {
                return self.check_for_gap();
            }
        }
    }

    pub(super) fn start(&self) -> Result {
        if self.gate.wish.follows_task {
            // What this CPU has counted so far is not of the task to be followed.
            self.publish();
            let task = current!().pid();
            if self
                .gate
                .followed
                .cmpxchg(NOBODY, task, Full)
                .is_err_and(|other| other != task)
            {
                return Err(EBUSY);
            }
        }
        self.press(Stopwatch::start)
    }

    pub(super) fn stop(&self) -> Result {
        let stopped = self.press(Stopwatch::stop);
        self.gate.followed.store(NOBODY, Relaxed);
        stopped
    }

    pub(super) fn reset(&self) -> Result {
        self.gate.was_throttled.store(false, Relaxed);
        self.press(Stopwatch::reset)
    }

    pub(super) fn query(&self) -> Result<u64> {
        let (stopwatch, total) = self.look();
        self.check_for_gap()?;
        match self.gate.was_throttled.load(Relaxed) {
            true => Err(EOVERFLOW),
            false => Ok(stopwatch.read(total)),
        }
    }

    /// Runs on `cpu`, each time that it comes or goes.
    pub(super) fn note_hotplug(&self, cpu: CpuId) {
        self.publish();
        self.shares[cpu].epoch.fetch_add(1, Full);
    }

    /// Gives each online CPU a counter, and frees the others. One caller at a time; may sleep.
    pub(super) fn refit(&self) -> Result {
        for cpu in cpu::ids() {
            let share = &self.shares[cpu];
            let epoch = share.epoch.load(Acquire);
            if share.source.with(|source| source.epoch) == Some(epoch) {
                continue;
            }
            share.source.replace(None);
            let opened = match epoch % 2 {
                1 => self.open(cpu, epoch),
                _ => Ok(()),
            };
            // A CPU that has gone meanwhile needs none.
            if opened.is_err() && share.epoch.load(Acquire) == epoch {
                self.has_gap.store(true, Relaxed);
                return opened;
            }
        }
        Ok(())
    }

    fn open(&self, cpu: CpuId, epoch: u64) -> Result {
        let wish = &self.gate.wish;
        let period = wish.overflow.as_ref().map_or(0, |(period, _)| *period);
        let counter = Counter::new(cpu, wish.event, period, Relay(self.gate.clone()))?;
        if !counter.enable() {
            return Err(ENOSPC);
        }
        let source = Source {
            counter,
            seen: Atomic::new(0),
            epoch,
        };
        let source = KBox::new(source, GFP_KERNEL)?;
        self.shares[cpu].source.replace(Some(source));
        Ok(())
    }
}

impl ticks::Observer for Tally {
    fn tick(&self) {
        self.publish();
    }
}
