// SPDX-License-Identifier: MIT OR Apache-2.0

//! The sampling facility, as oprofilefs describes it.

use crate::{counters::CAN_OVERFLOW, oprofilefs::read};
use anyhow::Result;
use rustix::io::Errno;
use std::ops::RangeInclusive;

/// What the sampling facility offers.
#[derive(Clone, Debug)]
pub struct Facility {
    /// The cycles that can lie between two samples.
    pub intervals: RangeInclusive<u64>,
    /// The CPUs' speed.
    pub cycles_per_second: u64,
}

impl Facility {
    /// Why an IBM Z cannot sample by hardware, and the remedy.
    pub fn obstacle() -> Option<&'static str> {
        let errno = read("hwsampling/hw_unavailable")
            .ok()
            .filter(|errno| (1..4096).contains(errno))?;
        Some(match Errno::from_raw_os_error(errno as i32) {
            Errno::NODEV => "there is no sampling facility; only a logical partition has one",
            Errno::ACCESS => "this partition may not sample; authorize basic sampling in its activation profile",
            Errno::AGAIN => "the sampling facility is temporarily unavailable; try again later",
            _ => "the sampling facility has an unknown entry size or no interval; a newer driver is needed",
        })
    }

    /// `None` if this machine has none, or may not use it.
    pub fn query() -> Result<Option<Self>> {
        if CAN_OVERFLOW {
            return Ok(None);
        }
        let facility = Self {
            intervals: read("hwsampling/hw_min_interval")?..=read("hwsampling/hw_max_interval")?,
            cycles_per_second: read("hwsampling/hw_cycles_per_us")? * 1_000_000,
        };
        Ok((*facility.intervals.start() > 0).then_some(facility))
    }
}
