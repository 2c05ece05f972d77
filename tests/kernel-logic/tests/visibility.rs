// SPDX-License-Identifier: GPL-2.0

//! Learning whether entries appear at once.

#[allow(dead_code)]
#[path = "../../../hwsampler/position.rs"]
mod position;
#[path = "../../../hwsampler/visibility.rs"]
mod visibility;

use proptest::prelude::*;
use visibility::{Evidence, Pause};

/// Whether the machine was trusted after each pause. `shown` gives the visible position, from that
/// of the last pause and the true one.
fn verdicts(steps: &[u64], shown: impl Fn(u64, u64) -> u64) -> Vec<bool> {
    let (mut evidence, mut previous) = (Evidence::default(), 0);
    let pause = |step: &u64| {
        let during = previous + step;
        evidence = evidence.after(Pause {
            previous,
            before: shown(previous, during),
            during,
        });
        previous = during;
        evidence.entries_are_prompt()
    };
    steps.iter().map(pause).collect()
}

#[test]
fn a_prompt_machine_is_trusted_after_six_pauses_with_new_samples() {
    let trusted = verdicts(&[3, 0, 1, 122, 5, 5, 0, 5, 5, 0], |_, now| now);
    assert_eq!(trusted.iter().position(|trusted| *trusted), Some(8));
    assert!(trusted[9]);
}

#[test]
fn one_pause_that_finds_hidden_entries_ends_the_trust_for_good() {
    let trusted = verdicts(&[5; 20], |_, now| if now == 40 { now - 2 } else { now });
    assert_eq!(trusted.iter().filter(|trusted| **trusted).count(), 2);
}

proptest! {
    #[test]
    fn a_late_machine_is_never_trusted(steps in prop::collection::vec(0u64..300, 0..200)) {
        let at_full_blocks = verdicts(&steps, |paused, now| paused.max(now - now % 126));
        let one_behind = verdicts(&steps, |paused, now| paused.max(now.saturating_sub(1)));
        prop_assert!(!at_full_blocks.contains(&true) && !one_behind.contains(&true));
    }
}
