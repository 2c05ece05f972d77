// SPDX-License-Identifier: MIT OR Apache-2.0

//! Asking the modules which sources this machine has.

use crate::{
    files::read,
    uapi::{OPROFILE_MAX_TIMER_NS, OPROFILE_MIN_TIMER_NS},
};
use anyhow::Result;
use oprofile_plan::{counter_probe, Capabilities, Facility, Platform, Support};
use rustix::io::Errno;

/// What the machine offers at this moment. oprofilefs must be mounted.
pub fn capabilities() -> Result<Capabilities> {
    let (hardware, counters) = match Platform::current() {
        Platform::IbmZ => (facility()?, Support::NotOnPlatform),
        Platform::Other if counter_probe::are_available() => {
            (Support::NotOnPlatform, Support::Available(()))
        }
        Platform::Other => (
            Support::NotOnPlatform,
            Support::Unavailable("not available to this user, or on this machine"),
        ),
    };
    Ok(Capabilities {
        hardware,
        counters,
        timer_intervals: OPROFILE_MIN_TIMER_NS.into()..=OPROFILE_MAX_TIMER_NS.into(),
        timer_varies: true,
    })
}

fn facility() -> Result<Support<Facility>> {
    let facility = Facility {
        intervals: read("hwsampling/hw_min_interval")?..=read("hwsampling/hw_max_interval")?,
        cycles_per_second: read("hwsampling/hw_cycles_per_us")? * 1_000_000,
    };
    if *facility.intervals.start() > 0 {
        return Ok(Support::Available(facility));
    }
    let errno = read("hwsampling/hw_unavailable")?;
    let is = |known: Errno| errno == known.raw_os_error() as u64;
    Ok(Support::Unavailable(if is(Errno::NODEV) {
        "there is no sampling facility; only a logical partition has one"
    } else if is(Errno::ACCESS) {
        "this partition may not sample; authorize basic sampling in its activation profile"
    } else if is(Errno::AGAIN) || errno == 0 {
        "the sampling facility is temporarily unavailable; try again later"
    } else {
        "the sampling facility has an unknown entry size or no interval; a newer driver is needed"
    }))
}
