// SPDX-License-Identifier: GPL-2.0

//! One experiment for each assumption in `Documentation/emulator.rst`.

use crate::{
    facility,
    raw_sampler::{
        RawSampler,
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
pub(crate) enum Behaviour {
    Model,
    /// Something else that the driver allows for.
    Other,
    Neither,
}

impl Behaviour {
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

/// An experiment begins with the sampler disabled and the blocks empty.
pub(crate) type Experiment = fn(&RawSampler<'_>) -> Result<Behaviour>;

/// Most experiments are named after the model's property that selects the other behaviour.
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

fn late_full(sampler: &RawSampler<'_>) -> Result<Behaviour> {
    sampler.start(false)?;
    sampler.wait_for(BLOCK_TIME, || sampler.has_no_room());
    let filled = Instant::<Monotonic>::now();
    let is_marked = sampler.wait_for(4, || sampler.is_full(0));
    let is_prompt = filled.elapsed().as_nanos() < sampler.period.as_nanos() / 2;
    Ok(Behaviour::of(is_marked && is_prompt, is_marked))
}

fn late_entries(sampler: &RawSampler<'_>) -> Result<Behaviour> {
    sampler.start(false)?;
    sampler.wait(40);
    let looked = Instant::now();
    let seen = sampler.stored(0);
    sampler.pause()?;
    let meanwhile = sampler.periods_since(looked);
    let all = sampler.stored(0);
    Ok(Behaviour::of(
        all >= 20 && seen + meanwhile + 1 >= all,
        all >= 20,
    ))
}

fn overflow_in_last(sampler: &RawSampler<'_>) -> Result<Behaviour> {
    sampler.start(false)?;
    sampler.wait_for(2 * BLOCK_TIME, || sampler.is_full(1));
    sampler.wait(20);
    sampler.pause()?;
    let [first, last] = [0, 1].map(|block| sampler.memory.blocks[block].read(TRAILER + 1));
    let is_counted = (15..=25).contains(&first.saturating_add(last));
    Ok(Behaviour::of(is_counted && last == 0, is_counted))
}

fn reload_active(sampler: &RawSampler<'_>) -> Result<Behaviour> {
    sampler.start(false)?;
    sampler.wait(5);
    let is_taken = sampler.start(true).is_ok();
    sampler.wait(20);
    sampler.pause()?;
    Ok(Behaviour::of(
        is_taken && sampler.stored(0) > 15 && sampler.stored(1) == 0,
        true,
    ))
}

fn restart_interval(sampler: &RawSampler<'_>) -> Result<Behaviour> {
    let half = RawSampler {
        period: Delta::from_nanos(sampler.period.as_nanos() / 2),
        ..*sampler
    };
    let start = Instant::now();
    sampler.start(false)?;
    for _ in 0..100 {
        half.wait(1);
        sampler.pause()?;
        sampler.resume()?;
    }
    sampler.pause()?;
    // More than are due would make the driver's pauses show in a profile.
    let (stored, most) = (sampler.stored(0), sampler.periods_since(start) + 10);
    Ok(Behaviour::of((30..=most).contains(&stored), stored < 30))
}

fn refusal_traps(sampler: &RawSampler<'_>) -> Result<Behaviour> {
    let code = sampler.load(ACTIVATE, sampler.interval, 0);
    let is_off = !facility::query(sampler.here)?.state.active();
    Ok(Behaviour::of(is_off && code == Some(3), is_off))
}

fn old_trailer(sampler: &RawSampler<'_>) -> Result<Behaviour> {
    sampler.start(false)?;
    let is_full = sampler.wait_for(BLOCK_TIME, || sampler.is_full(0));
    let size = (sampler.memory.blocks[0].read(TRAILER) >> 16) as u16;
    Ok(Behaviour::of(is_full && size == 32, is_full && size == 0))
}

fn stale_cursor(sampler: &RawSampler<'_>) -> Result<Behaviour> {
    sampler.start(false)?;
    let loaded = facility::query(sampler.here)?.cursor.data_entry;
    sampler.wait(20);
    let while_active = facility::query(sampler.here)?.cursor.data_entry;
    sampler.pause()?;
    let has_moved = facility::query(sampler.here)?.cursor.data_entry > loaded;
    Ok(Behaviour::of(has_moved && while_active > loaded, has_moved))
}

fn reserved_bits(sampler: &RawSampler<'_>) -> Result<Behaviour> {
    Ok(Behaviour::of(
        sampler.load(ENABLE, sampler.interval, 1).is_none(),
        true,
    ))
}

fn bad_interval(sampler: &RawSampler<'_>) -> Result<Behaviour> {
    let too_long = facility::query(sampler.here)?
        .max_interval
        .saturating_add(1);
    Ok(Behaviour::of(
        sampler.load(ENABLE | ACTIVATE, too_long, 0).is_none(),
        true,
    ))
}
