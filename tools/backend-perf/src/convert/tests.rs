// SPDX-License-Identifier: MIT OR Apache-2.0

//! The logic of address spaces and of late samples, against naive models.

use super::{
    late::LateSamples,
    spaces::{Backing, Miss, Process},
    FileId, Mapping,
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use std::collections::BTreeSet;

const ADDRESSES: usize = 24;

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(390),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    /// A step of length 0 is an exec.
    #[test]
    fn an_address_gets_the_only_code_that_it_has_had_in_a_window(steps in vec((0..16u64, 0..8u64, 0..3u64, 0..2u64), 1..20)) {
        let (mut process, mut states) = (Process::new(1, 0), vec![[None; ADDRESSES]]);
        for (&(start, length, file, shift), time) in steps.iter().zip(1..) {
            let mut state = *states.last().unwrap();
            if length == 0 {
                process.exec(time, true);
                state = [None; ADDRESSES];
            } else {
                let backing = Backing::File(FileId(file));
                process.map(Mapping { start, end: start + length, offset: start + shift, backing, since: time }, true);
                (start..start + length).for_each(|address| state[address as usize] = Some((backing, address + shift)));
            }
            states.push(state);
        }
        for (earliest, latest) in (0..states.len()).flat_map(|latest| (0..=latest).map(move |it| (it, latest))) {
            for address in 0..ADDRESSES {
                let mut had = Vec::from_iter(states[earliest..=latest].iter().filter_map(|state| state[address]));
                had.dedup();
                let due = match had[..] {
                    [] => Err(Miss::NoMapping),
                    [only] => Ok(only),
                    _ => Err(Miss::Ambiguous),
                };
                let found = process.find(address as u64, &(earliest as u64..=latest as u64));
                prop_assert_eq!(found.map(|(it, _)| (it.backing, it.offset_of(address as u64))), due);
            }
        }
    }

    #[test]
    fn a_stack_has_the_parts_that_its_words_point_into(
        mappings in vec((0..200u64, 1..8u64), 0..40),
        words in vec(0..220u64, 0..100),
    ) {
        let mut process = Process::new(1, 0);
        for (start, length) in mappings {
            process.map(Mapping { start, end: start + length, offset: 0, backing: Backing::Anonymous, since: 0 }, false);
        }
        let due = words.iter().filter_map(|word| process.space.part_at(*word));
        let due = BTreeSet::from_iter(due.map(|(start, end, _)| (start, end)));
        let found = process.space.parts_of(words.into_iter()).into_iter();
        prop_assert_eq!(Vec::from_iter(found.map(|(start, end, _)| (start, end))), Vec::from_iter(due));
    }

    /// Each step is a sample, perhaps after a wait, and perhaps followed by a drain.
    #[test]
    fn a_late_sample_lies_in_its_window(steps in vec((0..4u64, 0..5_000_000u64, 0..8u8), 1..200)) {
        let (interval, mut now) = (250_000, 1_000_000_000);
        let (mut late, mut undrained) = (LateSamples::new(interval), Vec::new());
        late.resume(now);
        for (waits, wait, drains) in steps {
            now += interval + if waits == 0 { wait } else { 0 };
            undrained.push(now);
            if drains == 0 {
                undrained.drain(..).zip(1..).for_each(|(taken, index)| late.push(now + index, taken));
            }
        }
        for (window, taken) in late.take(u64::MAX) {
            prop_assert!(window.contains(&taken), "{taken} is outside {window:?}");
        }
    }
}

#[test]
fn without_waits_a_late_sample_is_placed_within_one_interval() {
    let mut late = LateSamples::new(1000);
    late.resume(50_000);
    (1..=10).for_each(|index| late.push(60_000, 50_000 + index * 1000));
    for (window, taken) in late.take(u64::MAX) {
        assert_eq!(window, taken - 1000..=taken);
    }
}

#[test]
fn a_direct_switch_between_followed_tasks_says_nothing_of_undrained_samples() {
    for (back, earliest) in [(2_001_000, 1_000_000), (3_000_000, 3_000_000)] {
        let mut late = LateSamples::new(1000);
        late.switch(1_000_000, false);
        late.switch(2_000_000, true);
        late.switch(back, false);
        late.push(4_000_000, ());
        assert_eq!(late.take(u64::MAX)[0].0, earliest..=4_000_000);
    }
}
