// SPDX-License-Identifier: MIT OR Apache-2.0

//! Choosing a fixed interval that keeps step with no usual timer.
//!
//! The sampling facility cannot vary its interval. At exactly 4000 Hz, it would see work that
//! comes every millisecond at the same four points for ever, and so always or never. A
//! timer's interrupts are such work too, so the facility samples a little less often than asked,
//! and timers a little more often.

use crate::source_kind::SourceKind;
use std::ops::RangeInclusive;

/// The rates of kernels' ticks, programs' timers, displays and packets, in Hz.
const USUAL_RATES: [f64; 16] = [
    10_000., 8000., 4000., 2000., 1024., 1000., 500., 300., 250., 200., 100., 60., 50., 20., 10.,
    1.,
];
/// Work that takes less than about one part in so many of its period is not allowed for.
const HARMONICS: u32 = 32;
/// The interval may differ from the ideal one by so many steps either way: half a percent in all.
const STEPS: i64 = 50;
/// The fewest steps by which each kind of source keeps to its own side of the ideal interval.
const MARGIN: i64 = 10;
/// With a round step, each candidate would keep step with the round rates at some higher harmonic.
const STEP: f64 = std::f64::consts::PI / 32_000.;

/// The interval near `ideal`, and in `possible`, whose samples spread most evenly over each usual
/// period.
pub fn out_of_step(
    source: SourceKind,
    ideal: u64,
    units_per_second: u64,
    possible: &RangeInclusive<u64>,
) -> u64 {
    let best = |steps: RangeInclusive<i64>| {
        let candidates = steps.map(|step| (ideal as f64 * (1. + step as f64 * STEP)) as u64);
        // An odd number of cycles keeps step with fewer loops.
        let candidates = candidates.map(|interval| interval | 1);
        let rate = |interval| unevenness(interval as f64 / units_per_second as f64);
        candidates
            .filter(|interval| possible.contains(interval))
            .min_by(|&left, &right| rate(left).total_cmp(&rate(right)))
    };
    let own_side = match source {
        SourceKind::Hardware => MARGIN..=STEPS,
        SourceKind::Timer | SourceKind::Counters => -STEPS..=-MARGIN,
    };
    // At the end of what is possible, only the other side is left.
    best(own_side)
        .or_else(|| best(-STEPS..=STEPS))
        .unwrap_or(ideal)
}

/// The sum in the Erdős–Turán bound on how unevenly the samples cover a period, over all periods.
fn unevenness(seconds: f64) -> f64 {
    let mut sum = 0.;
    for rate in USUAL_RATES {
        for harmonic in (1..=HARMONICS).map(f64::from) {
            let turns = harmonic * rate * seconds;
            // What is sampled more than twice in each turn cannot be mistaken for anything slower.
            if turns >= 0.5 {
                sum += 1. / (harmonic * (turns - turns.round()).abs());
            }
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use SourceKind::{Hardware, Timer};

    const RATES: [u64; 10] = [50, 100, 250, 500, 1000, 2000, 4000, 5000, 10_000, 20_000];
    const ANY: RangeInclusive<u64> = 1..=u64::MAX;
    /// The speeds of a z13, a z14, a z16, a zEC12 and a z17.
    const SPEEDS: [u64; 5] = [5000, 5208, 5200, 5504, 5508];

    /// The worst ratio, over all phases, of the samples in a tenth of each period to their due.
    fn worst_error(interval: u64, speed: u64, hertz: u64, samples: u64) -> f64 {
        let mut tenths = [0u32; 10];
        for sample in 0..samples {
            tenths[(sample * interval * hertz % speed * 10 / speed) as usize] += 1;
        }
        let errors = tenths.map(|seen| (f64::from(seen) * 10. / samples as f64 - 1.).abs());
        errors.into_iter().fold(0., f64::max)
    }

    #[test]
    fn periodic_work_gets_its_share_at_any_round_rate() {
        let facilities = SPEEDS.map(|megahertz| (Hardware, megahertz * 1_000_000));
        for (source, speed) in facilities.into_iter().chain([(Timer, 1_000_000_000)]) {
            for rate in RATES {
                let interval = out_of_step(source, speed / rate, speed, &ANY);
                assert!((speed / interval).abs_diff(rate) * 100 <= rate.max(100));
                for hertz in [100, 250, 300, 1000, 10_000] {
                    let error = worst_error(interval, speed, hertz, rate.max(8000));
                    assert!(
                        error < 0.05,
                        "{error} at {rate} Hz for {hertz} Hz, at {speed}"
                    );
                }
            }
        }
        assert!(worst_error(1_377_000, 5_508_000_000, 1000, 8000) >= 1.);
    }

    /// The samples, of 8000, in the tenth of the timer's period that gets the most.
    fn most_in_a_tenth(cycles: u64, speed: u64, timer_ns: u64) -> u32 {
        let turns = cycles as f64 / speed as f64 * 1e9 / timer_ns as f64;
        let mut tenths = [0; 10];
        for sample in 0..8000 {
            tenths[((f64::from(sample) * turns).fract() * 10.) as usize] += 1;
        }
        tenths.into_iter().max().unwrap()
    }

    #[test]
    fn the_facility_keeps_step_with_none_of_our_timers() {
        for speed in SPEEDS.map(|megahertz| megahertz * 1_000_000) {
            for rate in [1000, 2000, 4000, 10_000] {
                let cycles = out_of_step(Hardware, speed / rate, speed, &ANY);
                let for_stacks =
                    [4, 16, 60].map(|samples| samples * cycles * 1_000_000_000 / speed);
                let for_profiles = RATES.map(|rate| 1_000_000_000 / rate);
                for ideal in for_profiles.into_iter().chain(for_stacks) {
                    let timer = out_of_step(Timer, ideal, 1_000_000_000, &ANY);
                    let most = most_in_a_tenth(cycles, speed, timer);
                    assert!(most < 900, "{most} at {rate} Hz beside {ideal} ns");
                }
            }
        }
    }

    #[test]
    fn the_default_of_the_counters_suits_every_usual_clock() {
        let count = crate::counters::CounterSpec::default().count;
        for speed in (10..=50).map(|tenths| tenths * 100_000_000) {
            for hertz in [100, 250, 300, 1000] {
                assert!(
                    worst_error(count, speed, hertz, 8000) < 0.1,
                    "{hertz} Hz at {speed}"
                );
            }
        }
    }

    #[test]
    fn the_machines_limits_hold() {
        let (speed, possible) = (5_508_000_000, 22_032..=180_464_112);
        for source in [Hardware, Timer] {
            let choose = |ideal| out_of_step(source, ideal, speed, &possible);
            assert!((22_033..22_150).contains(&choose(22_032)));
            assert!((179_500_000..180_464_112).contains(&choose(180_464_112)));
            assert_eq!(choose(1000), 1000);
        }
    }
}
