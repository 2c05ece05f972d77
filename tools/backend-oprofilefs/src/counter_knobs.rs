// SPDX-License-Identifier: MIT OR Apache-2.0

//! The counters' settings in oprofilefs: a numbered directory for each, and `groups`.

use crate::{
    files::{self, set},
    knobs::Knob,
    uapi::{OPROFILE_DEFAULT_GROUP_TIMEOUT_MS, OPROFILE_MAX_COUNTERS},
};
use anyhow::Result;
use oprofile_plan::{CounterChoice, CounterPlan, ResolvedCounter};
use std::io;

/// The files of a numbered directory, in the order of writing.
const COUNTER_FILES: [&str; 8] = [
    "type",
    "event",
    "unit_mask",
    "extra",
    "count",
    "kernel",
    "user",
    "enabled",
];

/// Selects these counters as the source, or the timer if there are none.
pub fn apply(counters: Option<&CounterPlan>) -> Result<()> {
    let Some(CounterPlan {
        choice,
        groups,
        timeout_ms,
    }) = counters
    else {
        return Knob::Timer.set(1);
    };
    let specs = match choice {
        CounterChoice::Events(_) => &[][..],
        CounterChoice::Groups(specs) => specs,
    };
    // A count of 0 forgets all groups but the first.
    set("groups/count", 0)?;
    (0..OPROFILE_MAX_COUNTERS).try_for_each(|number| set(&format!("{number}/enabled"), 0))?;
    set("groups/count", specs.len() as u64)?;
    set(
        "groups/timeout_ms",
        timeout_ms.unwrap_or(OPROFILE_DEFAULT_GROUP_TIMEOUT_MS.into()),
    )?;
    for (index, group) in groups.iter().enumerate().rev() {
        set("groups/selected", index as u64 + 1)?;
        if let Some(spec) = specs.get(index) {
            set("groups/trigger", spec.trigger as u64)?;
            set("groups/overflows", spec.overflows)?;
        }
        group.iter().try_for_each(apply_counter)?;
    }
    Ok(())
}

fn apply_counter(
    ResolvedCounter {
        number,
        spec,
        event,
        ..
    }: &ResolvedCounter,
) -> Result<()> {
    let values: [u64; COUNTER_FILES.len()] = [
        event.encoding.kind.into(),
        event.encoding.config,
        // The event's code holds the unit mask already.
        0,
        event.encoding.config1,
        spec.count,
        spec.kernel.into(),
        spec.user.into(),
        1,
    ];
    let mut files = COUNTER_FILES.iter().zip(values);
    files.try_for_each(|(file, value)| set(&format!("{number}/{file}"), value))
}

/// The writes that would bring back the present settings of every group, in order.
pub(crate) fn snapshot() -> Result<Vec<(String, u64)>> {
    let present = |knob: &str| files::read(knob).map(|value| (knob.to_owned(), value));
    let (count, selected) = (present("groups/count")?, present("groups/selected")?);
    let mut writes = vec![count.clone(), present("groups/timeout_ms")?];
    // The files show one group at a time.
    for group in 1..=count.1.max(1) {
        set("groups/selected", group)?;
        for knob in ["selected", "trigger", "overflows"] {
            writes.push(present(&format!("groups/{knob}"))?);
        }
        for number in 0..OPROFILE_MAX_COUNTERS {
            for file in COUNTER_FILES {
                writes.push(present(&format!("{number}/{file}"))?);
            }
        }
    }
    writes.extend([selected, present(Knob::Timer.name())?]);
    Ok(writes)
}

/// Why a start has failed, and the remedy, if the kernel blames a counter.
pub(crate) fn explain(
    counters: Option<&CounterPlan>,
    error: &io::Error,
) -> Option<(String, &'static str)> {
    let group = files::read("counters/refused_group").ok()?.checked_sub(1)?;
    let number = files::read("counters/refused_counter").ok()?;
    let title = counters
        .and_then(|counters| counters.groups.get(group as usize)?.get(number as usize))
        .map_or(format!("counter {number}"), ResolvedCounter::title);
    Some(match error.kind() {
        io::ErrorKind::StorageFull => (
            format!("no counter is free for {title}"),
            "Others have pinned theirs, as perf's :D and the NMI watchdog do. End those, or sample \
             fewer events at once with --group",
        ),
        _ => (format!("{title} cannot be sampled: {error}"), "The kernel log says why"),
    })
}

/// How the counters' samples have come since the last start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// All came in an NMI.
    Nmi,
    /// All came in an ordinary interrupt.
    Irq,
    /// Some came in each way.
    Mixed,
    /// There has been no sample yet.
    Unknown,
}

/// Asks the module how the samples have come.
pub fn delivery() -> Delivery {
    match files::read_text("counters/delivery")
        .unwrap_or_default()
        .trim()
    {
        "nmi" => Delivery::Nmi,
        "irq" => Delivery::Irq,
        "mixed" => Delivery::Mixed,
        _ => Delivery::Unknown,
    }
}
