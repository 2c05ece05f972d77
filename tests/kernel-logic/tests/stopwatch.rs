// SPDX-License-Identifier: GPL-2.0

//! What a token reads.

#[path = "../../../oprofile/counter_api/stopwatch.rs"]
mod stopwatch;

use proptest::prelude::*;
use stopwatch::Stopwatch;

proptest! {
    #[test]
    fn it_reads_what_has_passed_while_it_was_running(
        mut total in prop_oneof![any::<u64>(), u64::MAX - (1 << 42)..=u64::MAX],
        steps in prop::collection::vec((0..3, 0..1u64 << 40), 0..30),
    ) {
        let (mut stopwatch, mut is_running, mut expected) = (Stopwatch::default(), false, 0);
        for (button, events) in steps {
            match button {
                0 => (stopwatch, is_running) = (stopwatch.start(total), true),
                1 => (stopwatch, is_running) = (stopwatch.stop(total), false),
                _ => (stopwatch, expected) = (stopwatch.reset(total), 0),
            }
            total = total.wrapping_add(events);
            expected += events * u64::from(is_running);
            prop_assert_eq!((stopwatch.is_running(), stopwatch.read(total)), (is_running, expected));
        }
    }
}
