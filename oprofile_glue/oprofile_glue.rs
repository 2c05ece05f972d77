// SPDX-License-Identifier: GPL-2.0

//! Presents the `hwsampler` driver to OProfile as a sample source.
//!
//! [`Facility`] is that source. Its `settings` are the knobs in oprofilefs, and at each start it
//! makes `queues` that hand out the entries of the driver's rings as samples. `oprofile.ko` asks
//! [`is_selected`] whether to use it or the timer.

mod legacy;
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
    Knobs,
    Queues,
    Request,
    Source, //
};

module! {
    type: Glue,
    name: "oprofile_glue",
    description: "Facility sampling for OProfile",
    license: "GPL",
    imports_ns: ["HWSAMPLER"],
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
pub struct Facility;

impl Source for Facility {
    fn knobs(&self) -> &'static [Knobs] {
        &[settings::DIRECTORY, legacy::DIRECTORY]
    }

    fn prepare(&self, request: Request) -> Result<Arc<dyn Queues>> {
        if request.depth > 0 {
            pr_warn!(
                "cannot start: this reader cannot give hardware samples callers; \
                 write 0 to hwsampling/hwsampler for the timer, or to backtrace_depth\n"
            );
            return Err(EOPNOTSUPP);
        }
        let machine = hwsampler::capabilities()
            .inspect_err(|why| pr_warn!("cannot start: {}\n", why.describe()))?;
        let config = settings::config(&machine);
        let rings = queues::Rings::new(config, machine.cycles_per_us, settings::filter())?;
        Ok(Arc::new(rings, GFP_KERNEL)?)
    }
}
