// SPDX-License-Identifier: GPL-2.0

//! When the timer fires next. This file needs no kernel, and is tested on the host.
//!
//! A timer with a fixed period sees periodic work always or never. So time is cut into slices of
//! one interval, and each slice gets one sample at a random moment. Every instant is then equally
//! likely to be sampled, and the rate is still exact.

/// The state of one CPU's timer. Times are in nanoseconds.
#[derive(Clone, Copy)]
pub(crate) struct Jitter {
    /// How far into its slice the timer was last set to fire.
    pub(crate) offset: u64,
    /// The state of the random numbers.
    pub(crate) seed: u64,
}

impl Jitter {
    /// The time from the last expiry to the next, which is more than that one was handled `late`.
    ///
    /// `interval` must be from 1 to 2^32. Slices that have ended meanwhile get no sample.
    pub(crate) fn next(&mut self, interval: u64, late: u64) -> u64 {
        let earliest = (self.offset + late + 1).max(interval);
        let into_slice = earliest.checked_rem(interval).unwrap_or(0);
        let wait = (self.random() * (interval - into_slice)) >> 32;
        let delay = earliest + wait - self.offset;
        self.offset = into_slice + wait;
        delay
    }

    /// The upper 32 bits of a linear congruential generator, with the constants of Knuth's MMIX.
    fn random(&mut self) -> u64 {
        let product = self.seed.wrapping_mul(6_364_136_223_846_793_005);
        self.seed = product.wrapping_add(1_442_695_040_888_963_407);
        self.seed >> 32
    }
}
