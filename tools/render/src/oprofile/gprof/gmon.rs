// SPDX-License-Identifier: MIT OR Apache-2.0

//! gprof's file format, version 1.

use anyhow::{Context, Result};
use oprofile_symbols::ElfTarget;
use std::{
    collections::BTreeMap,
    io::{self, Write},
    ops::Range,
};

const VERSION: u64 = 1;
const HISTOGRAM_TAG: u8 = 0;
const ARC_TAG: u8 = 1;
/// With one tick to the unit, gprof's "seconds" are samples.
const RATE: u64 = 1;
/// The unit's name in 15 bytes, and its abbreviation.
const UNIT: &[u8; 16] = b"samples\0\0\0\0\0\0\0\x001";
/// The largest count of a bin in one record. gprof adds up records that cover the same bins.
const MOST_IN_RECORD: u64 = u16::MAX as u64;
/// The largest count of a bin in all records, because gprof's own sum is an `int`.
const MOST_IN_BIN: u64 = i32::MAX as u64;

/// Counts by the addresses of caller and callee.
pub type ArcCounts = BTreeMap<(u64, u64), u64>;

/// Samples in bins of equal width.
pub struct Histogram {
    start: u64,
    end: u64,
    length: u32,
    /// The counts of the bins that are used, by their index.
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

    /// The bins of each record, with the samples of each bin that earlier records have taken.
    ///
    /// gprof refuses records that partly overlap, so a bin that needs several gets them alone.
    fn records(&self) -> Vec<(Range<u64>, u64)> {
        let (mut records, mut next) = (Vec::new(), 0);
        for (&index, &count) in self
            .bins
            .iter()
            .filter(|(_, &count)| count > MOST_IN_RECORD)
        {
            records.extend((next < index).then_some((next..index, 0)));
            next = index + 1;
            let taken = (0..count.min(MOST_IN_BIN)).step_by(MOST_IN_RECORD as usize);
            records.extend(taken.map(|taken| (index..next, taken)));
        }
        if records.is_empty() || next < self.length.into() {
            records.push((next..self.length.into(), 0));
        }
        records
    }
}

/// Writes a gmon file in the byte order of the image, which is how gprof reads it on any machine.
pub fn write(
    out: &mut impl Write,
    target: ElfTarget,
    histogram: &Histogram,
    arcs: &ArcCounts,
) -> io::Result<()> {
    let address_size = if target.is_64_bit { 8 } else { 4 };
    let number = |out: &mut dyn Write, value: u64, size: usize| {
        if target.is_little_endian {
            out.write_all(&value.to_le_bytes()[..size])
        } else {
            out.write_all(&value.to_be_bytes()[8 - size..])
        }
    };

    out.write_all(b"gmon")?;
    number(out, VERSION, 4)?;
    out.write_all(&[0; 12])?;

    let width = (histogram.end - histogram.start) / u64::from(histogram.length.max(1));
    for (bins, taken) in histogram.records() {
        out.write_all(&[HISTOGRAM_TAG])?;
        number(out, histogram.start + bins.start * width, address_size)?;
        number(out, histogram.start + bins.end * width, address_size)?;
        number(out, bins.end - bins.start, 4)?;
        number(out, RATE, 4)?;
        out.write_all(UNIT)?;
        for index in bins {
            let count = histogram.bins.get(&index).copied().unwrap_or(0);
            number(out, (count.min(MOST_IN_BIN) - taken).min(MOST_IN_RECORD), 2)?;
        }
    }

    // gprof adds up the records of an arc too.
    for (&(caller, callee), &count) in arcs {
        for taken in (0..count).step_by(u32::MAX as usize) {
            out.write_all(&[ARC_TAG])?;
            number(out, caller, address_size)?;
            number(out, callee, address_size)?;
            number(out, (count - taken).min(u32::MAX.into()), 4)?;
        }
    }
    let counts = histogram.bins.values();
    let excess: u64 = counts.map(|count| count.saturating_sub(MOST_IN_BIN)).sum();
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
