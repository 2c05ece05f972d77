// SPDX-License-Identifier: GPL-2.0

//! The timer's moments.

#[path = "../../../oprofile/sources/jitter.rs"]
mod jitter;

use jitter::Jitter;
use proptest::prelude::*;

fn moments(seed: u64, interval: u64, late: u64) -> impl Iterator<Item = u64> {
    let (mut jitter, mut now) = (Jitter { offset: 0, seed }, 0);
    std::iter::repeat_with(move || {
        let delay = jitter.next(interval, late);
        assert!(delay > late);
        now += delay;
        now
    })
}

#[test]
fn periodic_work_gets_its_share_at_every_phase() {
    for phase in (0..1_000_000).step_by(50_000) {
        let is_working = |now: &u64| (now + phase) % 1_000_000 < 100_000;
        let seen = moments(phase, 250_000, 2000)
            .take(40_000)
            .filter(is_working)
            .count();
        assert!((3800..4200).contains(&seen), "{seen} at {phase}");
    }
}

#[test]
fn slices_that_pass_with_interrupts_off_are_not_made_up_for() {
    let mut jitter = Jitter {
        offset: 300,
        seed: 1,
    };
    assert!((10_501..10_700).contains(&jitter.next(1000, 10_500)));
}

proptest! {
    #[test]
    fn each_slice_has_one_sample(seed: u64, interval in 10_000u64..=1_000_000_000) {
        for (slice, now) in (1..200).zip(moments(seed, interval, 0)) {
            prop_assert_eq!(now / interval, slice);
        }
    }
}
