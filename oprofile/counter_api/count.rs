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
    irq::Frame,
    perf::{
        self,
        Counter,
        Overflow, //
    },
    rcu::Slot,
    ticks, //
};
use kext_base::cpu::{
    self,
    PerCpu, //
};

/// No task has this id.
const NO_TASK: Pid = -1;

/// What to count.
pub(super) struct CountConfig {
    pub(super) event: perf::EventAttr,
    pub(super) follows_task: bool,
    /// A period, and who is told of its ends.
    pub(super) overflow: Option<(u64, KBox<dyn Overflow>)>,
}

/// The state that decides whether the events of this moment are wanted.
struct Filter {
    config: CountConfig,
    stopwatch: Atomic<u64>,
    followed: Atomic<Pid>,
    /// Whether perf has held a counter back since the last reset.
    was_throttled: Atomic<bool>,
}

impl Filter {
    fn wants_current_task(&self) -> bool {
        !self.config.follows_task || self.followed.load(Relaxed) == current!().pid()
    }
}

struct FilteredOverflow(Arc<Filter>);

impl Overflow for FilteredOverflow {
    fn overflow(&self, frame: &Frame, is_throttled: bool) {
        let filter = &self.0;
        let is_running = Stopwatch(filter.stopwatch.load(Relaxed)).is_running();
        if is_running && is_throttled {
            filter.was_throttled.store(true, Relaxed);
        }
        let is_wanted = is_running && filter.wants_current_task();
        if let Some((_, handler)) = filter.config.overflow.as_ref().filter(|_| is_wanted) {
            handler.overflow(frame, is_throttled);
        }
    }
}

/// One CPU's counter, and how much of its count has been looked at.
struct OpenCounter {
    counter: Counter<FilteredOverflow>,
    seen: Atomic<u64>,
    /// The epoch of its CPU in which this counter is valid.
    epoch: u64,
}

struct CpuCount {
    open: Slot<OpenCounter>,
    /// How often the CPU has come or gone. It is odd while the CPU is online.
    epoch: Atomic<u64>,
    sum: Atomic<u64>,
    /// Keeps the sums of two CPUs out of one cache line.
    _padding: [u64; 29],
}

/// The count of one event on all CPUs, which any context can start, stop and read.
pub(super) struct SharedCount {
    filter: Arc<Filter>,
    cpus: PerCpu<CpuCount>,
    /// Whether some CPU has been without its counter.
    has_gap: Atomic<bool>,
}

impl SharedCount {
    pub(super) fn new(config: CountConfig) -> Result<Arc<Self>> {
        let filter = Filter {
            config,
            stopwatch: Atomic::new(Stopwatch::default().0),
            followed: Atomic::new(NO_TASK),
            was_throttled: Atomic::new(false),
        };
        let own = |_| {
            Ok(CpuCount {
                open: Slot::new(),
                epoch: Atomic::new(0),
                sum: Atomic::new(0),
                _padding: [0; 29],
            })
        };
        let count = Self {
            filter: Arc::new(filter, GFP_KERNEL)?,
            cpus: PerCpu::new(GFP_KERNEL, own)?,
            has_gap: Atomic::new(false),
        };
        Ok(Arc::new(count, GFP_KERNEL)?)
    }

    /// Brings this CPU's sum up to date. Safe in an NMI, like all that follows it.
    fn publish(&self) {
        kext::irq::with_interrupts_off(|cpu| {
            let own = &self.cpus[cpu];
            own.open.with(|open| {
                let OpenCounter { counter, seen, .. } = open;
                if open.epoch != own.epoch.load(Relaxed) {
                    return;
                }
                if !counter.is_counting() {
                    self.has_gap.store(true, Relaxed);
                }
                let (before, now) = (seen.load(Relaxed), counter.read_here());
                // If an NMI has got in between, it has seen all this and more.
                if seen.cmpxchg(before, now, Relaxed).is_ok() && self.filter.wants_current_task() {
                    own.sum.add(now.wrapping_sub(before), Relaxed);
                }
            })
        });
    }

    /// The stopwatch, and a total that is no older.
    fn snapshot(&self) -> (Stopwatch, u64) {
        let stopwatch = Stopwatch(self.filter.stopwatch.load(Acquire));
        self.publish();
        let sums = self.cpus.values().iter().map(|own| own.sum.load(Relaxed));
        (stopwatch, sums.fold(0, u64::wrapping_add))
    }

    fn check_for_gap(&self) -> Result {
        match self.has_gap.load(Relaxed) {
            true => Err(ENOSPC),
            false => Ok(()),
        }
    }

    /// Applies `change` even after a gap, or nothing could stop the overflow calls from other CPUs.
    fn change_stopwatch(&self, change: fn(Stopwatch, u64) -> Stopwatch) -> Result {
        loop {
            let (before, total) = self.snapshot();
            let after = change(before, total);
            if self
                .filter
                .stopwatch
                .cmpxchg(before.0, after.0, Full)
                .is_ok()
            {
                return self.check_for_gap();
            }
        }
    }

    pub(super) fn start(&self) -> Result {
        if self.filter.config.follows_task {
            // What this CPU has counted so far is not of the task to be followed.
            self.publish();
            let task = current!().pid();
            if self
                .filter
                .followed
                .cmpxchg(NO_TASK, task, Full)
                .is_err_and(|other| other != task)
            {
                return Err(EBUSY);
            }
        }
        self.change_stopwatch(Stopwatch::start)
    }

    pub(super) fn stop(&self) -> Result {
        let stopped = self.change_stopwatch(Stopwatch::stop);
        self.filter.followed.store(NO_TASK, Relaxed);
        stopped
    }

    pub(super) fn reset(&self) -> Result {
        self.filter.was_throttled.store(false, Relaxed);
        self.change_stopwatch(Stopwatch::reset)
    }

    pub(super) fn query(&self) -> Result<u64> {
        let (stopwatch, total) = self.snapshot();
        self.check_for_gap()?;
        match self.filter.was_throttled.load(Relaxed) {
            true => Err(EOVERFLOW),
            false => Ok(stopwatch.read(total)),
        }
    }

    /// Runs on `cpu`, each time that it comes or goes.
    pub(super) fn note_hotplug(&self, cpu: CpuId) {
        self.publish();
        self.cpus[cpu].epoch.fetch_add(1, Full);
    }

    /// Gives each online CPU a counter, and frees the others. One caller at a time; may sleep.
    pub(super) fn sync_counters(&self) -> Result {
        for cpu in cpu::ids() {
            let own = &self.cpus[cpu];
            let epoch = own.epoch.load(Acquire);
            if own.open.with(|open| open.epoch) == Some(epoch) {
                continue;
            }
            own.open.replace(None);
            let opened = match epoch % 2 {
                1 => self.open(cpu, epoch),
                _ => Ok(()),
            };
            // A CPU that has gone meanwhile needs none.
            if opened.is_err() && own.epoch.load(Acquire) == epoch {
                self.has_gap.store(true, Relaxed);
                return opened;
            }
        }
        Ok(())
    }

    fn open(&self, cpu: CpuId, epoch: u64) -> Result {
        let config = &self.filter.config;
        let period = config.overflow.as_ref().map_or(0, |(period, _)| *period);
        let counter = Counter::new(
            cpu,
            config.event,
            period,
            FilteredOverflow(self.filter.clone()),
        )?;
        if !counter.enable() {
            return Err(ENOSPC);
        }
        let open = OpenCounter {
            counter,
            seen: Atomic::new(0),
            epoch,
        };
        let open = KBox::new(open, GFP_KERNEL)?;
        self.cpus[cpu].open.replace(Some(open));
        Ok(())
    }
}

impl ticks::TickObserver for SharedCount {
    fn tick(&self) {
        self.publish();
    }
}
