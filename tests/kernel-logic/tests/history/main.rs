// SPDX-License-Identifier: GPL-2.0

//! The history against a naive oracle, on a simulated machine.
//!
//! The oracle notes the truth with each sample when that is taken. Much later, the history must
//! give the same mapping and process, or none; and none only where an allocation has failed.
//! `HISTORY_SEEDS=FIRST..END` tries other seeds, and a failure prints the steps that led to it.

// Parts of the logic serve only the rest of the profiler.
#![allow(dead_code)]
// These would fire only because the simulated types are simpler than those of the kernel.
#![allow(clippy::clone_on_copy, clippy::needless_question_mark)]

#[path = "../../../../oprofile/history/budget.rs"]
mod budget;
#[path = "../../../../oprofile/history/cuts.rs"]
mod cuts;
#[path = "../../../../oprofile/history/data_ranges.rs"]
mod data_ranges;
#[path = "../../../../oprofile/history/followed.rs"]
mod followed;
#[path = "../../../../oprofile/history/holes.rs"]
mod holes;
#[path = "../../../../oprofile/history/lookup.rs"]
mod lookup;
#[path = "../../../../oprofile/history/paged.rs"]
mod paged;
#[path = "../../../../oprofile/history/recording.rs"]
mod recording;
#[path = "../../../../oprofile/history/snapshot.rs"]
mod snapshot;
#[path = "../../../../oprofile/history/spaces.rs"]
mod spaces;
#[path = "../../../../oprofile/history/threads.rs"]
mod threads;
#[path = "../../../../oprofile/history/timelines.rs"]
mod timelines;
#[path = "../../../../oprofile/history/trails.rs"]
mod trails;

#[path = "../../../../lib/kext/mapping.rs"]
mod mapping;

mod machine;
mod oracle;
mod os;

use machine::Machine;
use oracle::Verdicts;

const STEPS: usize = 300;

/// Runs a machine for each seed. In `shortage` percent of its steps, allocations may fail.
fn run_all(shortage: u64) -> Verdicts {
    let seeds = std::env::var("HISTORY_SEEDS").unwrap_or("0..400".into());
    let (first, end) = seeds.split_once("..").expect("FIRST..END");
    let mut verdicts = Verdicts::default();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        Machine::run(seed, STEPS, shortage, &mut verdicts);
    }
    verdicts
}

#[test]
fn every_sample_gets_its_own_mapping_and_process() {
    let verdicts = run_all(0);
    assert!(verdicts.right > 0 && verdicts.excused == 0, "{verdicts:?}");
}

#[test]
fn a_failed_allocation_costs_answers_but_never_makes_a_wrong_one() {
    let verdicts = run_all(4);
    assert!(
        (1..verdicts.right).contains(&verdicts.excused),
        "{verdicts:?}"
    );
}
