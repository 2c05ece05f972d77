// SPDX-License-Identifier: GPL-2.0

//! While it loads, it spends as long with interrupts off as with them on.

use core::hint::black_box;
use kernel::{
    interrupt::local_interrupt_disable,
    prelude::*, //
};

module! {
    type: Masker,
    name: "masker",
    description: "Spins with interrupts off and on while it loads",
    license: "GPL",
}

struct Masker;

/// `TAG` differs for each caller, or the compiler would fold the two into one.
#[inline(always)]
fn spin<const TAG: u8>() {
    black_box(TAG);
    for iteration in 0..200_000u64 {
        black_box(iteration);
    }
}

#[inline(never)]
#[no_mangle]
extern "C" fn with_interrupts_off() {
    spin::<0>();
}

#[inline(never)]
#[no_mangle]
extern "C" fn with_interrupts_on() {
    spin::<1>();
}

impl kernel::Module for Masker {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        for _ in 0..50 {
            let masked = local_interrupt_disable();
            with_interrupts_off();
            drop(masked);
            with_interrupts_on();
        }
        Ok(Self)
    }
}
