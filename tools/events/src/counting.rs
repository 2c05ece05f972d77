// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counting events through perf, as ocount does.
//!
//! [`OpenCounters`] has one counter for each [`CountedEvent`] in each [`CountTarget`]. Each
//! reading gives an [`EventCount`] for each event.

mod events;
mod refusals;
mod targets;

pub use events::{CountSpec, CountedEvent};
pub use targets::{parse_cpus, CountTarget};

use crate::perf::{Attributes, Flag, PerfCounter, Reading};
use anyhow::{ensure, Context, Result};
use refusals::{counter_sets, explain, is_absent};
use rustix::io::Errno;
use std::{collections::BTreeSet, io::ErrorKind, mem};

const IS_Z: bool = cfg!(target_arch = "s390x");

/// The count of one event, in one target or in all.
pub struct EventCount {
    /// The event that was counted.
    pub event: CountedEvent,
    /// Where it was counted, or `None` for the sum of all targets.
    pub target: Option<CountTarget>,
    /// The count, scaled up for the time in which the event had no hardware counter.
    pub reading: Reading,
}

struct OpenCounter {
    event: usize,
    target: CountTarget,
    counter: PerfCounter,
    last: Reading,
}

/// The open counters of one measurement. Dropping it closes them.
pub struct OpenCounters {
    events: Vec<CountedEvent>,
    /// The counters, sorted by target and then by event.
    open: Vec<OpenCounter>,
}

impl OpenCounters {
    /// Opens a counter for each event in each target. With `inherit`, a thread's new threads and
    /// children count too. Where the user may not count the kernel, programs alone are counted, and
    /// each event's label says so.
    pub fn open(
        mut events: Vec<CountedEvent>,
        targets: &BTreeSet<CountTarget>,
        inherit: bool,
    ) -> Result<Self> {
        let mut open = Vec::new();
        for &target in targets {
            let (task, cpu) = match target {
                CountTarget::Children => (0, -1),
                CountTarget::Cpu(cpu) => (-1, cpu),
                CountTarget::Thread(thread) => (thread, -1),
            };
            let is_first = open.is_empty();
            for (event, wanted) in events.iter_mut().enumerate() {
                // For children, the counter starts at their exec, and so never counts in this
                // process.
                let try_to_open = |wanted: &CountedEvent| {
                    let attributes =
                        Attributes::new(wanted.event.encoding, 0, wanted.kernel, wanted.user)
                            .with(Flag::Disabled, target == CountTarget::Children)
                            .with(Flag::EnableOnExec, target == CountTarget::Children)
                            .with(Flag::Inherit, inherit && task >= 0);
                    PerfCounter::open(&attributes, task, cpu, None)
                };
                let (last, mut opened) = (Reading::default(), try_to_open(wanted));
                let is_refused =
                    matches!(&opened, Err(it) if it.kind() == ErrorKind::PermissionDenied);
                if let Some(narrower) = wanted.without_kernel().filter(|_| is_refused && is_first) {
                    if let Ok(counter) = try_to_open(&narrower) {
                        (*wanted, opened) = (narrower, Ok(counter));
                    }
                }
                match opened {
                    Ok(counter) => open.push(OpenCounter {
                        event,
                        target,
                        counter,
                        last,
                    }),
                    // One of a process's threads has ended since we listed them.
                    Err(error) if inherit && Errno::from_io_error(&error) == Some(Errno::SRCH) => {}
                    Err(error) if wanted.is_optional && is_absent(&error) => {}
                    Err(error) => return Err(explain(&error, wanted, task, IS_Z)),
                }
            }
        }
        ensure!(!open.is_empty(), "the processes have ended");
        Ok(Self { events, open })
    }

    /// A sentence for the user, if the machine lacks events that only metrics need.
    pub fn missing_metrics(&self) -> Option<String> {
        let is_missing = |index: &usize| self.open.iter().all(|open| open.event != *index);
        let missing = (0..self.events.len()).filter(is_missing);
        let missing = Vec::from_iter(missing.map(|index| &self.events[index]));
        (!missing.is_empty()).then(|| {
            let remedy = IS_Z.then(|| format!(" Authorize {}.", counter_sets(&missing)));
            format!(
                "some metrics are left out, because {} of their events cannot be counted here.{}",
                missing.len(),
                remedy.unwrap_or_default()
            )
        })
    }

    /// Returns the counts since the previous call: one for each event and, `by_target`, each
    /// target.
    pub fn read(&mut self, by_target: bool) -> Result<Vec<EventCount>> {
        let mut rows: Vec<EventCount> = Vec::new();
        let mut row_of_event = vec![None; self.events.len()];
        for OpenCounter {
            event,
            target,
            counter,
            last,
        } in &mut self.open
        {
            let now = counter.read().context("cannot read a counter")?;
            let reading = now.since(&mem::replace(last, now));
            match row_of_event[*event].filter(|_| !by_target) {
                Some(index) => EventCount::add(&mut rows[index], &reading),
                None => {
                    row_of_event[*event] = Some(rows.len());
                    rows.push(EventCount {
                        event: self.events[*event].clone(),
                        target: by_target.then_some(*target),
                        reading: reading.scaled(),
                    });
                }
            }
        }
        Ok(rows)
    }
}

impl EventCount {
    /// Adds one target's reading, scaled by that target's own share of the time.
    fn add(&mut self, more: &Reading) {
        self.reading.events = self.reading.events.saturating_add(more.scaled().events);
        self.reading.enabled_ns = self.reading.enabled_ns.saturating_add(more.enabled_ns);
        self.reading.running_ns = self.reading.running_ns.saturating_add(more.running_ns);
    }
}
