// SPDX-License-Identifier: GPL-2.0

//! Takes the place of `spinner`, and spins while it is unloaded.

use kernel::prelude::*;

module! {
    type: Twirler,
    name: "twirler",
    description: "Spins while it is unloaded",
    license: "GPL",
}

struct Twirler;

#[inline(never)]
fn twirl() {
    for iteration in 0..10_000_000u64 {
        core::hint::black_box(iteration);
    }
}

impl kernel::Module for Twirler {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        Ok(Self)
    }
}

impl Drop for Twirler {
    fn drop(&mut self) {
        twirl();
    }
}
