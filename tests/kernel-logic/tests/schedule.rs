// SPDX-License-Identifier: GPL-2.0

//! The turns of groups.

#[path = "../../../oprofile/sources/counters/schedule.rs"]
mod schedule;

use proptest::prelude::*;
use schedule::{Pace, TurnProgress};

#[test]
fn a_turn_ends_with_its_last_overflow_or_after_a_quiet_time() {
    let timeout = |due, quiet_ms: u64| {
        TurnProgress {
            due,
            quiet_ns: quiet_ms * 1_000_000,
        }
        .timeout(1000)
    };
    assert_eq!([timeout(1, 0), timeout(5, 999)], [Some(1000), Some(1)]);
    assert_eq!(
        [
            timeout(0, 0),
            timeout(-3, 0),
            timeout(5, 1000),
            timeout(5, 1 << 40)
        ],
        [None; 4]
    );
}

#[test]
fn a_turn_that_has_timed_out_leaves_no_credit() {
    assert_eq!(
        TurnProgress {
            due: 7,
            quiet_ns: 0
        }
        .next_allowance(10),
        10
    );
}

proptest! {
    #[test]
    fn switches_come_to_take_a_quarter_at_most(switch_ns in 1..1_000_000u64, overflow_ns in 1..1_000_000u64) {
        let (mut pace, mut now) = (Pace::default(), 0);
        for _ in 0..30 {
            now += switch_ns + pace.stretch(3) as u64 * overflow_ns;
            pace.add_switch(switch_ns);
            pace.end_round(now);
        }
        prop_assert!(pace.stretch(3) as u64 * overflow_ns >= 3 * switch_ns);
        prop_assert_eq!(pace.stretch(3), 3 * pace.stretch(1));
        prop_assert_eq!(pace.stretch(3) == 3, overflow_ns >= switch_ns);
    }

    #[test]
    fn late_switches_do_not_add_up(weight in 5..100i64, delays in prop::collection::vec(0..5i64, 1..200)) {
        let (mut allowance, mut overflows) = (weight, 0);
        for &delay in &delays {
            overflows += allowance + delay;
            allowance = TurnProgress { due: -delay, quiet_ns: 0 }.next_allowance(weight);
        }
        prop_assert_eq!(overflows, weight * delays.len() as i64 + delays.last().unwrap());
    }

    #[test]
    fn each_turn_has_an_overflow(due: i64, weight in 1..=i64::from(u32::MAX)) {
        let allowance = TurnProgress { due, quiet_ns: 0 }.next_allowance(weight);
        prop_assert!((1..=weight).contains(&allowance));
    }
}
