// SPDX-License-Identifier: GPL-2.0

//! Presents the `hwsampler` driver to OProfile as a sample source.

mod queues;
mod settings;

pub use settings::{
    is_selected,
    select, //
};

use kernel::{
    prelude::*,
    sync::Arc, //
};
use sample_source::{
    Knob,
    Queues,
    Source, //
};

module! {
    type: Glue,
    name: "oprofile_glue",
    description: "Hardware sampling for OProfile",
    license: "GPL",
}

struct Glue;

impl kernel::Module for Glue {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        match select(true) {
            Ok(()) => pr_info!("using hardware sampling\n"),
            Err(_) => pr_info!("using the timer\n"),
        }
        Ok(Self)
    }
}

/// The sampling facility.
pub struct Hardware;

impl Source for Hardware {
    fn name(&self) -> &'static str {
        "hwsampling"
    }

    fn knobs(&self) -> &'static [Knob] {
        &settings::KNOBS
    }

    fn prepare(&self, _queue_length: usize) -> Result<Arc<dyn Queues>> {
        let offer = hwsampler::capabilities()
            .inspect_err(|why| pr_warn!("cannot start: {}\n", why.describe()))?;
        let rings = queues::Rings::new(settings::config(&offer), offer.cycles_per_us)?;
        Ok(Arc::new(rings, GFP_KERNEL)?)
    }
}
