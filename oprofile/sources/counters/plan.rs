// SPDX-License-Identifier: GPL-2.0

//! The events and groups of one run.

use super::settings::{
    self,
    Settings, //
};
use core::ops::Range;
use kernel::{
    prelude::*,
    sync::atomic::{
        Atomic,
        Relaxed, //
    }, //
};
use kext::perf;
use sample_source::{
    CounterInfo,
    Interval, //
};

/// Where x86 has its unit mask. Other PMUs have none.
const UNIT_MASK_SHIFT: u32 = 8;

/// The group, from 1, and the directory of the last event that could not be had; or zero.
static REFUSAL: Atomic<u64> = Atomic::new(0);

pub(super) fn refusal() -> (u64, u64) {
    let both = REFUSAL.load(Relaxed);
    (both >> u16::BITS, both & u64::from(u16::MAX))
}

pub(super) fn forget_refusal() {
    REFUSAL.store(0, Relaxed);
}

/// Tells the user which event has led to `error`.
pub(super) fn refuse(group: u16, number: u16, why: &str, error: Error) -> Error {
    let group = group.max(1);
    REFUSAL.store(u64::from(group) << u16::BITS | u64::from(number), Relaxed);
    pr_warn!("counter {} of group {}: {}\n", number, group, why);
    error
}

pub(super) struct PlannedEvent {
    pub(super) counter: CounterInfo,
    pub(super) perf: perf::EventAttr,
    /// Whether this event's overflows end its group's turn.
    pub(super) is_trigger: bool,
}

pub(super) struct PlannedGroup {
    /// Indices into the plan's events.
    pub(super) events: Range<usize>,
    pub(super) overflows: u64,
}

pub(super) struct Plan {
    pub(super) events: KVVec<PlannedEvent>,
    /// The interval of each event, as the profiler wants it.
    pub(super) intervals: KVVec<Interval>,
    /// There is at least one group, and none is empty.
    pub(super) groups: KVVec<PlannedGroup>,
    pub(super) timeout_ms: u32,
}

impl Plan {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let mut plan = Self {
            events: KVVec::new(),
            intervals: KVVec::new(),
            groups: KVVec::new(),
            timeout_ms: settings.timeout_ms,
        };
        for (group, ordinal) in settings.groups().zip(1..) {
            let ordinal = if settings.count == 0 { 0 } else { ordinal };
            plan.add_group(group, ordinal, settings.count > 1)?;
        }
        Ok(plan)
    }

    fn add_group(
        &mut self,
        group: &settings::GroupSettings,
        ordinal: u16,
        takes_turns: bool,
    ) -> Result {
        let first = self.events.len();
        for (wanted, number) in group.counters.iter().zip(0..) {
            let is_trigger = takes_turns && u64::from(number) == group.trigger;
            let refuse = |why| Err(refuse(ordinal, number, why, EINVAL));
            match wanted {
                settings::CounterSettings { enabled: 0, .. } if is_trigger => {
                    return refuse("it is the trigger, but is not enabled")
                }
                settings::CounterSettings { enabled: 0, .. } => continue,
                settings::CounterSettings { count: 0, .. } => return refuse("its count is 0"),
                settings::CounterSettings {
                    kernel: 0, user: 0, ..
                } => return refuse("both kernel and user are 0"),
                _ => {}
            }
            let perf = perf::EventAttr {
                kind: wanted.kind as u32,
                config: wanted.event | wanted.unit_mask << UNIT_MASK_SHIFT,
                config1: wanted.extra,
                kernel: wanted.kernel != 0,
                user: wanted.user != 0,
            };
            let counter = CounterInfo {
                group: ordinal,
                number,
                kind: perf.kind,
                config: perf.config,
                count: wanted.count,
            };
            self.intervals
                .push(Interval::Counter(counter), GFP_KERNEL)?;
            let event = PlannedEvent {
                counter,
                perf,
                is_trigger,
            };
            self.events.push(event, GFP_KERNEL)?;
        }
        let group = PlannedGroup {
            events: first..self.events.len(),
            overflows: group.overflows,
        };
        if group.events.is_empty() {
            return Err(EINVAL);
        }
        Ok(self.groups.push(group, GFP_KERNEL)?)
    }
}
