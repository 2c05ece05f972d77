// SPDX-License-Identifier: GPL-2.0

//! Driver for the CPU-measurement sampling facility of IBM Z.
//!
//! Each CPU stores samples of itself into a ring of blocks. This module owns the rings, and hands
//! the samples to one other module at a time. It touches the facility only between
//! [`Sampler::start`] and the drop of the [`Sampling`] that returns.
//!
//! A [`Sampler`] holds the rings, for a [`Config`] within the machine's [`Capabilities`]. While it
//! samples, it tells a [`Listener`] when to drain. A drain hands out a [`Batch`] of [`Entry`]s at a
//! time. A module that uses this crate imports the symbol namespace `HWSAMPLER`.
//!
//! # Examples
//!
//! ```ignore
//! let interval = hwsampler::capabilities()?.clamp(1_000_000);
//! let sampler = Sampler::new(Config { interval, blocks: BLOCKS_PER_TABLE })?;
//! let sampling = sampler.clone().start(listener)?;
//!
//! // In a worker that the listener wakes:
//! sampler.drain(cpu, Reach::FullBlocks, &mut |batch| batch.for_each(consume));
//!
//! // Stop, and then collect the rest.
//! drop(sampling);
//! sampler.drain(cpu, Reach::Everything, &mut |batch| batch.for_each(consume));
//! ```

mod block;
mod capabilities;
mod control;
mod entry;
mod facility;
mod fault;
mod position;
mod ring;
mod sampler;
mod sampling;
mod table;
mod timing;
mod visibility;

pub use block::Batch;
pub use capabilities::{
    capabilities,
    capabilities_for_user,
    Capabilities,
    Unavailable, //
};
pub use entry::{
    Entry,
    Kind, //
};
pub use fault::Fault;
pub use sampler::{
    Config,
    Drained,
    Reach,
    Sampler,
    RING_LENGTHS, //
};
pub use sampling::{
    Listener,
    Sampling, //
};
pub use table::BLOCKS_PER_TABLE;

use kernel::prelude::*;

module! {
    type: HwSampler,
    name: "hwsampler",
    description: "IBM Z CPU-measurement sampling facility",
    license: "GPL",
}

struct HwSampler;

impl kernel::Module for HwSampler {
    // Loads without the facility too, because modules with a fallback link against it.
    fn init(_module: &'static ThisModule) -> Result<Self> {
        match capabilities() {
            Ok(machine) => pr_info!(
                "intervals of {} to {} cycles, at {} cycles per microsecond\n",
                machine.min_interval,
                machine.max_interval,
                machine.cycles_per_us
            ),
            Err(why) => pr_info!("{}\n", why.describe()),
        }
        Ok(Self)
    }
}
