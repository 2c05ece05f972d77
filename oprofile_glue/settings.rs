// SPDX-License-Identifier: GPL-2.0

//! The knobs in `hwsampling/`. They keep their values for as long as this module is loaded.

use hwsampler::{
    capabilities,
    Capabilities,
    Config,
    BLOCKS_PER_TABLE,
    MAX_TABLES, //
};
use kernel::{
    prelude::*,
    sync::atomic::{
        Atomic,
        Relaxed, //
    }, //
};
use sample_source::{
    Knob,
    Write, //
};

/// OProfile's traditional default, in cycles.
const DEFAULT_INTERVAL: u64 = 4_127_518;

static SELECTED: Atomic<bool> = Atomic::new(false);
static INTERVAL: Atomic<u64> = Atomic::new(DEFAULT_INTERVAL);
static TABLES: Atomic<usize> = Atomic::new(1);

pub(crate) static KNOBS: [Knob; 5] = [
    Knob {
        name: "hwsampler",
        read: || is_selected().into(),
        write: Write::WhileStopped(|value| match value {
            0 | 1 => select(value == 1),
            _ => Err(EINVAL),
        }),
    },
    Knob {
        name: "hw_interval",
        read: || capabilities().map_or(INTERVAL.load(Relaxed), |offer| config(&offer).interval),
        write: Write::Always(|cycles| {
            INTERVAL.store(cycles, Relaxed);
            Ok(())
        }),
    },
    Knob {
        name: "hw_min_interval",
        read: || capabilities().map_or(0, |offer| offer.min_interval),
        write: Write::Never,
    },
    Knob {
        name: "hw_max_interval",
        read: || capabilities().map_or(0, |offer| offer.max_interval),
        write: Write::Never,
    },
    Knob {
        name: "hw_sdbt_blocks",
        read: || TABLES.load(Relaxed) as u64,
        write: Write::WhileStopped(|tables| {
            if !(1..=MAX_TABLES as u64).contains(&tables) {
                return Err(EINVAL);
            }
            TABLES.store(tables as usize, Relaxed);
            Ok(())
        }),
    },
];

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

pub(crate) fn config(offer: &Capabilities) -> Config {
    Config {
        interval: offer.clamp(INTERVAL.load(Relaxed)),
        blocks: TABLES.load(Relaxed) * BLOCKS_PER_TABLE,
    }
}
