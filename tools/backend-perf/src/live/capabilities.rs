// SPDX-License-Identifier: MIT OR Apache-2.0

//! Asking the kernel what this user can sample through perf.

use super::{
    hotplug::online_cpus,
    refusals::{self, is_forbidden, setting, Wish},
    setup::{CPU_CLOCK, FACILITY},
};
use anyhow::Result;
use oprofile_events::{
    perf::{Attributes, Flag, PerfCounter},
    Encoding,
};
use oprofile_plan::{Capabilities, Facility, Platform, Support};
use std::{fs, io};

const SECOND_NS: u64 = 1_000_000_000;
/// The kernel lengthens a shorter period of its clock.
const LEAST_TIMER_NS: u64 = 10_000;
const IN_USE: &str = "the sampling facility is in use by another profile";

/// Opens an event of this thread's that is switched off.
fn try_event(encoding: Encoding, kernel: bool, cpu: i32) -> io::Result<PerfCounter> {
    let attributes = Attributes::new(encoding, SECOND_NS, kernel, true).with(Flag::Disabled, true);
    PerfCounter::open(&attributes, 0, cpu, None)
}

/// Whether this user may sample the kernel too. Fails, with the remedy, if nothing can be sampled.
pub fn may_sample_kernel() -> Result<bool> {
    match try_event(CPU_CLOCK, true, -1).map(|_| true) {
        Err(error) if is_forbidden(&error) => try_event(CPU_CLOCK, false, -1).map(|_| false),
        answer => answer,
    }
    .map_err(|error| refusals::of_event(&error, Wish::OwnPrograms, None))
}

/// The rate beyond which the kernel throttles an event.
fn highest_rate() -> u64 {
    setting("perf_event_max_sample_rate")
        .unwrap_or(100_000)
        .max(1) as u64
}

/// What the sampling facility offers, or what is in its way.
pub(super) fn facility() -> Result<Facility, &'static str> {
    let levels = fs::read_to_string("/proc/service_levels").unwrap_or_default();
    let lines = levels
        .lines()
        .filter_map(|line| line.strip_prefix("CPU-MF: Sampling facility:"));
    let words = Vec::from_iter(lines.flat_map(str::split_whitespace));
    let number = |key: &str| {
        words
            .iter()
            .find_map(|word| word.strip_prefix(key)?.parse::<u64>().ok())
    };
    let (Some(least), Some(most), Some(speed @ 1..)) = (
        number("min_rate="),
        number("max_rate="),
        number("cpu_speed="),
    ) else {
        return Err("there is no sampling facility; only a logical partition has one");
    };
    if !words.contains(&"mode=basic") {
        return Err(
            "this partition may not sample; authorize basic sampling in its activation profile",
        );
    }
    let cycles_per_second = speed * 1_000_000;
    let least = least
        .max(cycles_per_second.div_ceil(highest_rate()))
        .clamp(1, most.max(1));
    Ok(Facility {
        intervals: least..=most.max(1),
        cycles_per_second,
    })
}

/// The facility, if an event of this thread's gets its turn there at once.
fn free_facility() -> Result<Facility, &'static str> {
    let facility = facility()?;
    let attributes = Attributes::new(FACILITY, *facility.intervals.end(), false, true);
    match PerfCounter::open(&attributes, 0, -1, None).and_then(|event| event.read()) {
        Ok(reading) if reading.running_ns > 0 => Ok(facility),
        Err(error) if error.kind() != io::ErrorKind::ResourceBusy => {
            Err("perf has no driver for the sampling facility, or may not use it")
        }
        _ => Err(IN_USE),
    }
}

/// What perf offers to this user at this moment. Fails, with the remedy, if it offers nothing.
///
/// If the facility `is_taken` by the modules, it is not touched: that alone could stop them.
pub fn capabilities(is_taken: bool) -> Result<Capabilities> {
    may_sample_kernel()?;
    // On a processor with two kinds of cores, one kind may lack the event.
    let has_cycles = |cpu: &u32| try_event(Encoding::default(), false, *cpu as i32).is_ok();
    let (hardware, counters) = match Platform::current() {
        Platform::IbmZ if is_taken => (Support::Unavailable(IN_USE), Support::NotOnPlatform),
        Platform::IbmZ => (
            free_facility().map_or_else(Support::Unavailable, Support::Available),
            Support::NotOnPlatform,
        ),
        Platform::Other if online_cpus()?.iter().all(has_cycles) => {
            (Support::NotOnPlatform, Support::Available(()))
        }
        Platform::Other => (
            Support::NotOnPlatform,
            Support::Unavailable("not available on every CPU, which is usual in a virtual machine"),
        ),
    };
    Ok(Capabilities {
        hardware,
        counters,
        timer_intervals: SECOND_NS.div_ceil(highest_rate()).max(LEAST_TIMER_NS)..=SECOND_NS,
        timer_varies: false,
    })
}
