// SPDX-License-Identifier: GPL-2.0

//! For how long each CPU has been profiled, which says how many samples are due.

use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        new_mutex,
        Mutex, //
    }, //
};
use kext::cpu::{
    self,
    Clocks,
    PerCpu, //
};

/// A stretch of one CPU's time, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    /// Since 1970.
    pub(crate) begin: u64,
    pub(crate) end: u64,
    pub(crate) sampled: u64,
    pub(crate) stolen: u64,
}

impl Span {
    /// Adds a later one.
    pub(crate) fn extend(&mut self, later: Self) {
        self.end = later.end;
        self.sampled = self.sampled.saturating_add(later.sampled);
        self.stolen = self.stolen.saturating_add(later.stolen);
    }
}

#[derive(Clone, Copy, Default)]
struct Marks {
    /// The start, or the last reading.
    since: Option<Clocks>,
    stop: Option<Clocks>,
}

#[pin_data]
pub(crate) struct Meter {
    #[pin]
    marks: Mutex<PerCpu<Marks>>,
}

impl Meter {
    pub(crate) fn new() -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            marks <- new_mutex!(PerCpu::new(GFP_KERNEL, |_| Ok(Marks::default()))?),
        })
    }

    pub(crate) fn start(&self) {
        let mut marks = self.marks.lock();
        cpu::ids().for_each(|cpu| marks[cpu].since = cpu::clocks(cpu));
    }

    pub(crate) fn stop(&self) {
        let mut marks = self.marks.lock();
        cpu::ids().for_each(|cpu| marks[cpu].stop = cpu::clocks(cpu));
    }

    /// The time since the last reading. A CPU counts as online for all of that, or for none.
    pub(crate) fn read(&self, cpu: CpuId) -> Option<Span> {
        let marks = &mut self.marks.lock()[cpu];
        let (since, now) = (marks.since?, marks.stop.or_else(|| cpu::clocks(cpu))?);
        marks.since = Some(now);
        cpu::is_online(cpu).then_some(Span {
            begin: since.real,
            end: now.real,
            sampled: now.monotonic.saturating_sub(since.monotonic),
            stolen: now.stolen.saturating_sub(since.stolen),
        })
    }
}
