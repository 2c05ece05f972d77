// SPDX-License-Identifier: GPL-2.0

//! One experiment for each assumption in `Documentation/emulator.rst`.

use crate::{
    facility,
    rig::{
        Rig,
        ACTIVATE,
        ENABLE,
        ENTRIES,
        TRAILER, //
    }, //
};
use kernel::{
    prelude::*,
    time::{
        Delta,
        Instant,
        Monotonic, //
    }, //
};

/// What the machine does.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    Model,
    /// Something else that the driver allows for.
    Other,
    Neither,
}

impl Reading {
    pub(crate) fn of(is_model: bool, is_other: bool) -> Self {
        match (is_model, is_other) {
            (true, _) => Self::Model,
            (_, true) => Self::Other,
            _ => Self::Neither,
        }
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Other => "other",
            Self::Neither => "neither",
        }
    }
}

/// It finds the sampler disabled and the blocks empty.
pub(crate) type Experiment = fn(&Rig<'_>) -> Result<Reading>;

/// Most are named after the model's property that selects the other reading.
pub(crate) const ALL: [(&str, Experiment); 10] = [
    ("late-full", late_full),
    ("late-entries", late_entries),
    ("overflow-in-last", overflow_in_last),
    ("reload-active", reload_active),
    ("restart-interval", restart_interval),
    ("refusal-traps", refusal_traps),
    ("old-trailer", old_trailer),
    ("stale-cursor", stale_cursor),
    ("reserved-bits", reserved_bits),
    ("bad-interval", bad_interval),
];

/// Periods in which a block is sure to fill.
pub(crate) const BLOCK_TIME: i64 = 2 * ENTRIES as i64;

fn late_full(rig: &Rig<'_>) -> Result<Reading> {
    rig.start(false)?;
    rig.wait_for(BLOCK_TIME, || rig.has_no_room());
    let filled = Instant::<Monotonic>::now();
    let is_marked = rig.wait_for(4, || rig.is_full(0));
    let is_prompt = filled.elapsed().as_nanos() < rig.period.as_nanos() / 2;
    Ok(Reading::of(is_marked && is_prompt, is_marked))
}

fn late_entries(rig: &Rig<'_>) -> Result<Reading> {
    rig.start(false)?;
    rig.wait(40);
    let looked = Instant::now();
    let seen = rig.stored(0);
    rig.pause()?;
    let meanwhile = rig.periods_since(looked);
    let all = rig.stored(0);
    Ok(Reading::of(
        all >= 20 && seen + meanwhile + 1 >= all,
        all >= 20,
    ))
}

fn overflow_in_last(rig: &Rig<'_>) -> Result<Reading> {
    rig.start(false)?;
    rig.wait_for(2 * BLOCK_TIME, || rig.is_full(1));
    rig.wait(20);
    rig.pause()?;
    let [first, last] = [0, 1].map(|block| rig.memory.blocks[block].read(TRAILER + 1));
    let is_counted = (15..=25).contains(&first.saturating_add(last));
    Ok(Reading::of(is_counted && last == 0, is_counted))
}

fn reload_active(rig: &Rig<'_>) -> Result<Reading> {
    rig.start(false)?;
    rig.wait(5);
    let is_taken = rig.start(true).is_ok();
    rig.wait(20);
    rig.pause()?;
    Ok(Reading::of(
        is_taken && rig.stored(0) > 15 && rig.stored(1) == 0,
        true,
    ))
}

fn restart_interval(rig: &Rig<'_>) -> Result<Reading> {
    let half = Rig {
        period: Delta::from_nanos(rig.period.as_nanos() / 2),
        ..*rig
    };
    let start = Instant::now();
    rig.start(false)?;
    for _ in 0..100 {
        half.wait(1);
        rig.pause()?;
        rig.resume()?;
    }
    rig.pause()?;
    // More than are due would make the driver's pauses show in a profile.
    let (stored, most) = (rig.stored(0), rig.periods_since(start) + 10);
    Ok(Reading::of((30..=most).contains(&stored), stored < 30))
}

fn refusal_traps(rig: &Rig<'_>) -> Result<Reading> {
    let code = rig.load(ACTIVATE, rig.interval, 0);
    let is_off = !facility::query(rig.here)?.state.active();
    Ok(Reading::of(is_off && code == Some(3), is_off))
}

fn old_trailer(rig: &Rig<'_>) -> Result<Reading> {
    rig.start(false)?;
    let is_full = rig.wait_for(BLOCK_TIME, || rig.is_full(0));
    let size = (rig.memory.blocks[0].read(TRAILER) >> 16) as u16;
    Ok(Reading::of(is_full && size == 32, is_full && size == 0))
}

fn stale_cursor(rig: &Rig<'_>) -> Result<Reading> {
    rig.start(false)?;
    let loaded = facility::query(rig.here)?.cursor.data_entry;
    rig.wait(20);
    let while_active = facility::query(rig.here)?.cursor.data_entry;
    rig.pause()?;
    let has_moved = facility::query(rig.here)?.cursor.data_entry > loaded;
    Ok(Reading::of(has_moved && while_active > loaded, has_moved))
}

fn reserved_bits(rig: &Rig<'_>) -> Result<Reading> {
    Ok(Reading::of(
        rig.load(ENABLE, rig.interval, 1).is_none(),
        true,
    ))
}

fn bad_interval(rig: &Rig<'_>) -> Result<Reading> {
    let too_long = facility::query(rig.here)?.max_interval.saturating_add(1);
    Ok(Reading::of(
        rig.load(ENABLE | ACTIVATE, too_long, 0).is_none(),
        true,
    ))
}
