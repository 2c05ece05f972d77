// SPDX-License-Identifier: GPL-2.0

//! For how long each CPU has been profiled, which says how many samples are due.

use kernel::{
    cpu::{
        nr_cpu_ids,
        CpuId, //
    },
    prelude::*,
    sync::{
        new_mutex,
        Mutex,
        MutexGuard, //
    }, //
};
use kext::time::{
    cpu_clocks,
    Clocks, //
};
use kext_base::cpu;

/// A stretch of one CPU's time, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    /// When the span began, counted from 1970.
    pub(crate) begin: u64,
    pub(crate) end: u64,
    pub(crate) sampled: u64,
    pub(crate) stolen: u64,
    pub(crate) waited: u64,
}

/// The kernel accounts stolen time at its ticks, so that can reach into an earlier span this far.
const LATEST_STEAL_NS: u64 = 1_000_000_000;

impl Span {
    fn between(since: Clocks, now: Clocks) -> Self {
        let sampled = now.monotonic.saturating_sub(since.monotonic);
        // s390 can account an absurd amount of stolen time to a CPU that has just come online.
        let stolen = Some(now.stolen.wrapping_sub(since.stolen))
            .filter(|stolen| *stolen <= sampled.saturating_add(LATEST_STEAL_NS));
        Self {
            begin: since.real,
            end: now.real,
            sampled,
            stolen: stolen.unwrap_or(0).min(sampled),
            waited: now.waited.saturating_sub(since.waited).min(sampled),
        }
    }

    /// The sum of two, of which either may be missing.
    pub(crate) fn join(earlier: Option<Self>, later: Option<Self>) -> Option<Self> {
        let (Some(earlier), Some(later)) = (earlier, later) else {
            return earlier.or(later);
        };
        Some(Self {
            begin: earlier.begin,
            end: later.end,
            sampled: earlier.sampled.saturating_add(later.sampled),
            stolen: earlier.stolen.saturating_add(later.stolen),
            waited: earlier.waited.saturating_add(later.waited),
        })
    }
}

#[derive(Clone, Copy, Default)]
struct CpuTime {
    is_online: bool,
    is_sampling: bool,
    /// Where the stretch began that is being measured, if one is.
    since: Option<Clocks>,
    /// The time that has been measured, and not yet read.
    unread: Option<Span>,
}

impl CpuTime {
    /// Ends the present stretch, and begins another if the CPU is online and sampled.
    fn update(&mut self, cpu: CpuId) {
        let now = cpu_clocks(cpu);
        let ended = (self.since.zip(now)).map(|(since, now)| Span::between(since, now));
        self.unread = Span::join(self.unread, ended);
        self.since = now.filter(|_| self.is_online && self.is_sampling);
    }
}

#[pin_data]
struct LockedTime {
    #[pin]
    time: Mutex<CpuTime>,
}

/// Has an entry for each CPU id, so that no drain waits for another CPU's.
pub(crate) struct CpuTimeMeter(Pin<KVBox<[LockedTime]>>);

impl CpuTimeMeter {
    pub(crate) fn new() -> Result<Self> {
        let time = |_| try_pin_init!(LockedTime { time <- new_mutex!(CpuTime::default()) });
        KVBox::pin_slice(time, nr_cpu_ids() as usize, GFP_KERNEL).map(Self)
    }

    fn lock(&self, cpu: CpuId) -> MutexGuard<'_, CpuTime> {
        self.0[cpu.as_u32() as usize].time.lock()
    }

    pub(crate) fn set_sampling(&self, is_sampling: bool) {
        for cpu in cpu::ids() {
            let mut time = self.lock(cpu);
            time.is_sampling = is_sampling;
            if time.is_online {
                time.update(cpu);
            }
        }
    }

    pub(crate) fn set_online(&self, cpu: CpuId, is_online: bool) {
        let mut time = self.lock(cpu);
        time.is_online = is_online;
        time.update(cpu);
    }

    /// The time since the last reading in which `cpu` was online and sampled.
    pub(crate) fn read(&self, cpu: CpuId) -> Option<Span> {
        let mut time = self.lock(cpu);
        time.update(cpu);
        time.unread.take()
    }
}
