// SPDX-License-Identifier: GPL-2.0

//! One CPU's counters, of which one group is on the PMU. Every method may sleep.

use super::{
    overflow_queue::{
        OverflowHandler, //
        OverflowQueue,
    },
    plan::{
        refuse,
        Plan, //
    },
    schedule::Pace, //
};
use core::{
    mem,
    ops::Range, //
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::Arc, //
};
use kext::{
    irq,
    perf::{
        Counter,
        Reading, //
    }, //
};
use sample_source::{
    DrainStats,
    Gap,
    Sink, //
};

/// What is known of one event.
#[derive(Clone, Default)]
struct EventState {
    last: Reading,
    /// What the profiler has yet to be told.
    stats: DrainStats,
}

pub(super) struct CpuCounters {
    cpu: CpuId,
    plan: Arc<Plan>,
    overflows: Arc<OverflowQueue>,
    /// A counter for each of the plan's events, or none while the counters are closed.
    counters: KVVec<Counter<OverflowHandler>>,
    events: KVVec<EventState>,
    /// The index of the group whose turn it is.
    current: usize,
    /// For each group, the overflows of its next turn.
    allowances: KVVec<i64>,
    pace: Pace,
    last_reading_ns: u64,
}

impl CpuCounters {
    pub(super) fn new(cpu: CpuId, plan: Arc<Plan>, overflows: Arc<OverflowQueue>) -> Result<Self> {
        let mut allowances = KVVec::with_capacity(plan.groups.len(), GFP_KERNEL)?;
        for group in &plan.groups {
            allowances.push(group.overflows as i64, GFP_KERNEL)?;
        }
        Ok(Self {
            cpu,
            counters: KVVec::new(),
            events: KVVec::from_elem(EventState::default(), plan.events.len(), GFP_KERNEL)?,
            current: 0,
            allowances,
            pace: Pace::default(),
            last_reading_ns: 0,
            plan,
            overflows,
        })
    }

    /// Makes the counters, and starts a group. Fails with `ENOSPC` if the PMU cannot hold one.
    pub(super) fn open(&mut self) -> Result {
        self.counters = self.make_counters()?;
        for (event_state, counter) in self.events.iter_mut().zip(&self.counters) {
            event_state.last = counter.read();
        }
        self.overflows.set_open(true);
        self.last_reading_ns = irq::now_ns();
        self.begin_turn();
        Ok(())
    }

    /// Each group is tried, so that none fails only when its turn comes.
    fn make_counters(&self) -> Result<KVVec<Counter<OverflowHandler>>> {
        let mut counters = KVVec::with_capacity(self.plan.events.len(), GFP_KERNEL)?;
        for group in &self.plan.groups {
            for index in group.events.clone() {
                let event = &self.plan.events[index];
                let refuse =
                    |why, error| refuse(event.counter.group, event.counter.number, why, error);
                let handler = OverflowHandler::new(self.overflows.clone(), index as u16, event);
                let counter = Counter::new(self.cpu, event.perf, event.counter.count, handler)
                    .map_err(|error| refuse("perf cannot sample this event", error))?;
                if !counter.enable() {
                    return Err(refuse("no counter is free for it", ENOSPC));
                }
                counters.push(counter, GFP_KERNEL)?;
            }
            counters[group.events.clone()]
                .iter()
                .for_each(Counter::disable);
        }
        Ok(counters)
    }

    pub(super) fn close(&mut self) {
        for index in self.current_events() {
            self.note_if_pushed_off(index);
        }
        self.counters.iter().for_each(Counter::disable);
        self.overflows.set_open(false);
        self.read();
        self.counters = KVVec::new();
    }

    /// Notes that this CPU goes without counters.
    pub(super) fn note_gap(&mut self, gap: Gap) {
        for event_state in &mut self.events {
            event_state.stats.gaps += 1;
            event_state.stats.last_gap = Some(gap);
        }
    }

    /// The events of the group whose turn it is, or none while the counters are closed.
    fn current_events(&self) -> Range<usize> {
        let group = self.plan.groups.get(self.current);
        let group = group.filter(|_| !self.counters.is_empty());
        group.map_or(0..0, |group| group.events.clone())
    }

    fn begin_turn(&mut self) {
        self.overflows.begin_turn(self.allowances[self.current]);
        for index in self.current_events() {
            let stats = &mut self.events[index].stats;
            match self.counters[index].enable() {
                true => stats.turns += 1,
                false => stats.unavailable += 1,
            }
        }
    }

    /// Moves on to the next group if it is time. Returns the milliseconds until it may next be.
    pub(super) fn follow_schedule(&mut self) -> Option<u32> {
        let (groups, timeout_ms) = (self.plan.groups.len(), self.plan.timeout_ms);
        if groups == 1 {
            return None;
        }
        self.overflows.progress().timeout(timeout_ms).or_else(|| {
            self.switch();
            Some(timeout_ms)
        })
    }

    fn switch(&mut self) {
        let began = irq::now_ns();
        for index in self.current_events() {
            self.note_if_pushed_off(index);
            self.counters[index].disable();
        }
        let weight = self.plan.groups[self.current].overflows as i64;
        let progress = self.overflows.progress();
        self.allowances[self.current] = progress.next_allowance(self.pace.stretch(weight));
        self.current += 1;
        if self.current == self.plan.groups.len() {
            self.current = 0;
        }
        self.begin_turn();

        let now = irq::now_ns();
        self.pace.add_switch(now.saturating_sub(began));
        if self.current == 0 {
            self.pace.end_round(now);
        }
    }

    fn note_if_pushed_off(&mut self, index: usize) -> bool {
        let is_off = !self.counters[index].is_counting();
        let unavailable = &mut self.events[index].stats.unavailable;
        *unavailable = (*unavailable).max(is_off.into());
        is_off
    }

    fn read(&mut self) {
        let now = irq::now_ns();
        let elapsed = now.saturating_sub(mem::replace(&mut self.last_reading_ns, now));
        for (EventState { last, stats }, counter) in self.events.iter_mut().zip(&self.counters) {
            let before = mem::replace(last, counter.read());
            let add = |sum: &mut u64, more| *sum = sum.saturating_add(more);
            add(&mut stats.events, last.events.saturating_sub(before.events));
            add(
                &mut stats.running_ns,
                last.running_ns.saturating_sub(before.running_ns),
            );
            add(&mut stats.enabled_ns, elapsed);
        }
    }

    /// Tells `sink` what has happened to each event since the last time.
    pub(super) fn report(&mut self, sink: &mut dyn Sink) {
        for index in self.current_events() {
            // Without groups, nothing else would ever put the counter back on the PMU.
            if self.note_if_pushed_off(index) {
                self.counters[index].enable();
            }
        }
        self.read();
        for (index, event_state) in self.events.iter_mut().enumerate() {
            self.overflows.take_stats(index, &mut event_state.stats);
            sink.add_stats(index as u16, &mem::take(&mut event_state.stats));
        }
    }
}
