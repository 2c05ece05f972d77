// SPDX-License-Identifier: GPL-2.0

//! The settings, and their knobs in `hwsampling/`. They keep their values while this module is
//! loaded.

use crate::queues::ModeFilter;
use hwsampler::{
    capabilities,
    capabilities_for_user,
    Capabilities,
    Config,
    BLOCKS_PER_TABLE,
    RING_LENGTHS, //
};
use kernel::{
    prelude::*,
    sync::atomic::{
        Atomic,
        Relaxed, //
    }, //
};
use sample_source::{
    flag,
    Knob,
    Knobs,
    Write, //
};

/// OProfile's traditional default, in cycles.
const DEFAULT_INTERVAL: u64 = 4_127_518;

static SELECTED: Atomic<bool> = Atomic::new(false);
static INTERVAL: Atomic<u64> = Atomic::new(DEFAULT_INTERVAL);
static BLOCKS: Atomic<usize> = Atomic::new(BLOCKS_PER_TABLE);
static KERNEL: Atomic<bool> = Atomic::new(true);
static USER: Atomic<bool> = Atomic::new(true);

pub(crate) const DIRECTORY: Knobs = Knobs {
    directory: "hwsampling",
    knobs: &[
        selection("hwsampler"),
        interval("hw_interval"),
        TABLES_KNOB,
        Knob {
            name: "hw_blocks",
            read: || BLOCKS.load(Relaxed) as u64,
            write: Write::WhileStopped(set_blocks),
        },
        reading("hw_min_interval", || {
            capability(|machine| machine.min_interval)
        }),
        reading("hw_max_interval", || {
            capability(|machine| machine.max_interval)
        }),
        reading("hw_cycles_per_us", || {
            capability(|machine| machine.cycles_per_us)
        }),
        reading("hw_unavailable", unavailable_errno),
    ],
};

pub(crate) const KERNEL_KNOB: Knob = Knob {
    name: "kernel",
    read: || KERNEL.load(Relaxed).into(),
    write: Write::Always(|value| flag(value).map(|on| KERNEL.store(on, Relaxed))),
};

pub(crate) const USER_KNOB: Knob = Knob {
    name: "user",
    read: || USER.load(Relaxed).into(),
    write: Write::Always(|value| flag(value).map(|on| USER.store(on, Relaxed))),
};

pub(crate) const TABLES_KNOB: Knob = Knob {
    name: "hw_sdbt_blocks",
    read: || BLOCKS.load(Relaxed).div_ceil(BLOCKS_PER_TABLE) as u64,
    write: Write::WhileStopped(|tables| set_blocks(tables.saturating_mul(BLOCKS_PER_TABLE as u64))),
};

fn set_blocks(blocks: u64) -> Result {
    if !RING_LENGTHS.contains(&(blocks as usize)) {
        return Err(EINVAL);
    }
    BLOCKS.store(blocks as usize, Relaxed);
    Ok(())
}

pub(crate) const fn selection(name: &'static str) -> Knob {
    Knob {
        name,
        read: || is_selected().into(),
        write: Write::WhileStopped(|value| select(flag(value)?)),
    }
}

pub(crate) const fn interval(name: &'static str) -> Knob {
    Knob {
        name,
        read: || {
            capabilities_for_user()
                .map_or(INTERVAL.load(Relaxed), |machine| config(&machine).interval)
        },
        write: Write::Always(|cycles| {
            INTERVAL.store(cycles, Relaxed);
            Ok(())
        }),
    }
}

const fn reading(name: &'static str, read: fn() -> u64) -> Knob {
    Knob {
        name,
        read,
        write: Write::Never,
    }
}

fn capability(figure: fn(Capabilities) -> u64) -> u64 {
    capabilities_for_user().map_or(0, figure)
}

/// The error that a start would get, as a positive number; or 0.
fn unavailable_errno() -> u64 {
    let errno = |why| Error::from(why).to_errno().unsigned_abs().into();
    capabilities_for_user().err().map_or(0, errno)
}

/// Whether the next run is to use the hardware.
pub fn is_selected() -> bool {
    SELECTED.load(Relaxed)
}

/// Chooses the hardware or not. Fails with `EINVAL`, and logs why, if it cannot be had.
pub fn select(hardware: bool) -> Result {
    if hardware {
        capabilities().map_err(|why| {
            pr_notice!("hardware sampling cannot be selected: {}\n", why.describe());
            EINVAL
        })?;
    }
    SELECTED.store(hardware, Relaxed);
    Ok(())
}

pub(crate) fn config(machine: &Capabilities) -> Config {
    Config {
        interval: machine.clamp(INTERVAL.load(Relaxed)),
        blocks: BLOCKS.load(Relaxed),
    }
}

pub(crate) fn filter() -> ModeFilter {
    ModeFilter {
        kernel: KERNEL.load(Relaxed),
        user: USER.load(Relaxed),
    }
}
