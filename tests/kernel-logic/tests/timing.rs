// SPDX-License-Identifier: GPL-2.0

//! The times that the driver works out, against those at which a simulated CPU took its samples.

#[path = "../../../hwsampler/timing.rs"]
mod timing;

use proptest::{prelude::*, test_runner::RngSeed};
use std::ops::Range;
use timing::{Mark, Now, Timing};

const MS: u64 = 1_000_000;
const BLOCK: usize = 126;

/// The times that a drain gives to `samples`, if a mark is made every `period`.
fn worked_out(
    samples: &[u64],
    spacing: u64,
    period: Option<u64>,
    stamp: impl Fn(usize) -> Option<u64>,
) -> Vec<Range<u64>> {
    let end = samples[samples.len() - 1] + spacing;
    let mut timing = Timing::new(vec![Mark::default(); 4096], 0);
    let mark_at = |time| Mark {
        position: samples.partition_point(|taken| *taken < time) as u64,
        reached: time,
        left: time,
    };
    for time in (0..end).step_by(period.unwrap_or(end) as usize) {
        timing.note(mark_at(time));
    }
    let mut times = Vec::new();
    while times.len() < samples.len() {
        let block_end = (times.len() / BLOCK + 1) * BLOCK;
        let stop = block_end.min(samples.len());
        let stamp = (stop == block_end).then(|| stamp(stop)).flatten();
        let limit = timing.of_block(stop as u64, stamp).unwrap_or(mark_at(end));
        let (next, time) = timing.next_run(times.len() as u64..stop as u64, limit, spacing);
        times.resize(next as usize, time);
    }
    times
}

/// Bursts of samples, each after a wait.
fn taken(bursts: &[(u64, u64)], spacing: u64) -> Vec<u64> {
    let (mut samples, mut now) = (Vec::new(), 0);
    for (wait, length) in bursts {
        now += wait;
        samples.extend((0..*length).map(|index| now + index * spacing));
        now += length * spacing;
    }
    samples
}

fn widest(times: &[Range<u64>]) -> u64 {
    times.iter().map(|it| it.end - it.start).max().unwrap()
}

#[test]
fn the_timestamps_of_blocks_are_enough_for_a_dedicated_cpu() {
    let samples = taken(&[(0, 5000)], MS / 4);
    let times = worked_out(&samples, MS / 4, None, |end| Some(samples[end - 1]));
    assert_eq!(widest(&times), 4 * MS + MS / 4);
}

#[test]
fn a_wait_widens_only_the_times_of_its_own_block() {
    let samples = taken(&[(0, 200), (900 * MS, 400)], MS);
    let times = worked_out(&samples, MS, None, |end| Some(samples[end - 1]));
    assert!(widest(&times[..126]) <= 4 * MS && widest(&times[252..]) <= 5 * MS);
    assert!(widest(&times[126..252]) >= 900 * MS);
}

#[test]
fn a_cpu_that_is_faster_than_it_says_keeps_its_samples_between_their_marks() {
    let samples = taken(&[(0, 1260)], MS);
    let times = worked_out(&samples, MS * 11 / 10, None, |end| Some(samples[end - 1]));
    for (taken, time) in samples.iter().zip(times) {
        assert!(taken.abs_diff(time.start.midpoint(time.end)) < 10 * MS);
    }
}

#[test]
fn a_timestamp_counts_only_if_it_lies_in_the_past() {
    let now = Now {
        time_of_day: 100,
        ns: 5000,
    };
    assert_eq!(now.ns_of(100u64.wrapping_sub(4096)), Some(4000));
    assert_eq!(now.ns_of(101), None);
    assert_eq!(now.ns_of(100u64.wrapping_sub(6 * 4096)), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(390), ..Default::default() })]

    #[test]
    fn each_sample_lies_within_its_times_under_any_reading_of_the_timestamp(
        bursts in prop::collection::vec((0..300 * MS, 1..300u64), 1..12),
        spacing in MS / 250..2 * MS,
        has_marks: bool,
        reading in 0..3,
    ) {
        let samples = taken(&bursts, spacing);
        let stamp = |end: usize| match reading {
            0 => Some(samples[end - 1]),
            1 => samples.get(end).copied(),
            _ => None,
        };
        let times = worked_out(&samples, spacing, has_marks.then_some(16 * MS), stamp);
        for (taken, time) in samples.iter().zip(&times) {
            prop_assert!(time.start <= *taken && *taken <= time.end, "{taken} in {time:?}");
        }
        prop_assert!(!has_marks || widest(&times) <= 16 * MS);
    }
}
