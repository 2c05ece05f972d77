// SPDX-License-Identifier: GPL-2.0

//! Starting and stopping a count that never stops. This file needs no kernel, and is tested on the
//! host.

/// A stopwatch is one word, so that an NMI can never find it half changed. Counts have 63 bits.
///
/// Each method takes the `total` of the events so far, whether wanted or not.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Stopwatch(pub(crate) u64);

impl Stopwatch {
    /// A stopped one holds its reading. A running one holds the total at which that was zero.
    fn new(is_running: bool, reading: u64, total: u64) -> Self {
        let held = if is_running {
            total.wrapping_sub(reading)
        } else {
            reading
        };
        Self(held << 1 | u64::from(is_running))
    }

    pub(crate) fn is_running(self) -> bool {
        self.0 & 1 != 0
    }

    pub(crate) fn read(self, total: u64) -> u64 {
        match self.is_running() {
            true => total.wrapping_sub(self.0 >> 1) & (u64::MAX >> 1),
            false => self.0 >> 1,
        }
    }

    pub(crate) fn start(self, total: u64) -> Self {
        Self::new(true, self.read(total), total)
    }

    pub(crate) fn stop(self, total: u64) -> Self {
        Self::new(false, self.read(total), total)
    }

    pub(crate) fn reset(self, total: u64) -> Self {
        Self::new(self.is_running(), 0, total)
    }
}
