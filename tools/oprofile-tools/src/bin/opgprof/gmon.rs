// SPDX-License-Identifier: MIT OR Apache-2.0

//! gprof's file format, version 1.

use anyhow::{Context, Result};
use oprofile_symbols::Target;
use std::{
    collections::BTreeMap,
    io::{self, Write},
};

const VERSION: u64 = 1;
const HISTOGRAM_TAG: u8 = 0;
const ARC_TAG: u8 = 1;
/// With one tick to the unit, gprof's "seconds" are samples.
const RATE: u64 = 1;
/// The unit's name in 15 bytes, and its abbreviation.
const UNIT: &[u8; 16] = b"samples\0\0\0\0\0\0\0\x001";

/// Counts by the addresses of caller and callee.
pub type Arcs = BTreeMap<(u64, u64), u64>;

/// Samples in bins of equal width.
pub struct Histogram {
    start: u64,
    end: u64,
    length: u32,
    /// Those that are used, by their index.
    bins: BTreeMap<u64, u64>,
}

impl Histogram {
    /// Covers `samples`, which are addresses and counts, with bins as wide as OProfile's.
    pub fn new(samples: &[(u64, u64)]) -> Result<Self> {
        let addresses = || samples.iter().map(|&(address, _)| address);
        let width = if addresses().all(|address| address % 4 == 0) {
            8
        } else {
            2
        };
        let first = addresses().min().map_or(0, |address| address / width);
        let after = addresses().max().map_or(0, |address| address / width + 1);
        let (end, length) = (after.checked_mul(width))
            .zip(u32::try_from(after - first).ok())
            .context("the image's code lies too far apart for gprof's histogram; use opreport")?;
        let mut bins = BTreeMap::new();
        for (address, count) in samples {
            *bins.entry(address / width - first).or_default() += count;
        }
        Ok(Self {
            start: first * width,
            end,
            length,
            bins,
        })
    }
}

/// gprof reads the file in the byte order of the image, whatever its own.
pub fn write(
    out: &mut impl Write,
    target: Target,
    histogram: &Histogram,
    arcs: &Arcs,
) -> io::Result<()> {
    let address_size = if target.is_64_bit { 8 } else { 4 };
    let number = |out: &mut dyn Write, value: u64, size: usize| {
        if target.is_little_endian {
            out.write_all(&value.to_le_bytes()[..size])
        } else {
            out.write_all(&value.to_be_bytes()[8 - size..])
        }
    };
    let mut excess = 0;
    let mut capped = |count: u64, limit: u64| {
        excess += count.saturating_sub(limit);
        count.min(limit)
    };

    out.write_all(b"gmon")?;
    number(out, VERSION, 4)?;
    out.write_all(&[0; 12])?;

    out.write_all(&[HISTOGRAM_TAG])?;
    number(out, histogram.start, address_size)?;
    number(out, histogram.end, address_size)?;
    number(out, histogram.length.into(), 4)?;
    number(out, RATE, 4)?;
    out.write_all(UNIT)?;
    for index in 0..histogram.length.into() {
        let count = histogram.bins.get(&index).copied().unwrap_or(0);
        number(out, capped(count, u16::MAX.into()), 2)?;
    }

    for (&(caller, callee), &count) in arcs {
        out.write_all(&[ARC_TAG])?;
        number(out, caller, address_size)?;
        number(out, callee, address_size)?;
        number(out, capped(count, u32::MAX.into()), 4)?;
    }
    if excess > 0 {
        log::warn!(
            "{excess} samples do not fit gprof's counters, and are left out; opreport shows them"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Histogram;
    use proptest::prelude::*;

    #[test]
    fn a_range_that_the_format_cannot_hold_is_refused() {
        assert!(Histogram::new(&[(2, 1), (1 << 40, 1)]).is_err());
        assert!(Histogram::new(&[(u64::MAX, 1)]).is_err());
    }

    proptest! {
        #[test]
        fn each_sample_is_in_the_bin_of_its_address(
            base in 0..u64::MAX / 2,
            offsets in prop::collection::vec(0..64u64, 1..6),
        ) {
            let samples = Vec::from_iter(offsets.iter().map(|offset| (base + offset, 1)));
            let Histogram { start, end, length, bins } = Histogram::new(&samples).unwrap();
            let width = (end - start) / u64::from(length);
            for index in 0..length.into() {
                let bin = start + index * width..start + (index + 1) * width;
                let inside = samples.iter().filter(|(address, _)| bin.contains(address));
                prop_assert_eq!(bins.get(&index).copied().unwrap_or(0), inside.count() as u64);
            }
            let total: u64 = bins.range(..u64::from(length)).map(|(_, count)| count).sum();
            prop_assert_eq!(total, samples.len() as u64);
        }
    }
}
