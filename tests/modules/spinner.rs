// SPDX-License-Identifier: GPL-2.0

//! Spins while it loads, and so has samples as soon as it is there.

use kernel::prelude::*;

module! {
    type: Spinner,
    name: "spinner",
    description: "Spins while it loads",
    license: "GPL",
}

struct Spinner;

#[inline(never)]
fn spin() {
    for iteration in 0..10_000_000u64 {
        core::hint::black_box(iteration);
    }
}

impl kernel::Module for Spinner {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        spin();
        Ok(Self)
    }
}
