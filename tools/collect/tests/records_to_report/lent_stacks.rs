// SPDX-License-Identifier: MIT OR Apache-2.0

//! Hardware samples, and the stacks that a timer lends them.

use super::*;

const HARDWARE: Source = Source::Hardware {
    cycles: 1_000_000,
    cycles_per_us: 4000,
};
const STACK_TIMER: Source = Source::StackTimer {
    nanoseconds: 2_500_000,
};
const MAIN: [u64; 2] = [10, 10];

#[no_mangle]
#[inline(never)]
fn sampled_other() -> u32 {
    black_box(sampled_leaf()) + 3
}

fn at(source: Source, site: Site, [tgid, tid]: [u64; 2], ms: u64, count: u64) -> Record {
    let executable = PROGRAM;
    Record::Sample(Sample {
        source,
        cpu: 0,
        time: TimeSpan::at(ms * 1_000_000),
        task: Task {
            tid,
            tgid,
            executable,
        },
        site,
        count,
    })
}

/// An instruction of the leaf that lies so many bytes on.
fn leaf(bytes: u64) -> Site {
    let site = site_in(sampled_leaf);
    Site {
        address: site.address + bytes,
        ..site
    }
}

fn stack(site: Site, caller: fn() -> u32, thread: [u64; 2], ms: u64) -> [Record; 2] {
    [
        at(STACK_TIMER, site, thread, ms, 1),
        Record::Caller(site_in(caller)),
    ]
}

fn collected(records: Vec<Record>) -> Rig {
    let mut rig = Rig::new();
    rig.config.recorded = Some(RecordedMachine::default());
    rig.backend.push_file(held(&rig.program, false));
    rig.backend.push_records(records);
    rig.collect();
    rig
}

#[test]
fn samples_are_shared_among_the_stacks_of_their_function_and_keep_their_number() {
    let callers = [
        sampled_parent,
        sampled_parent,
        sampled_other,
        sampled_parent,
    ];
    let mut records = callers
        .map(|caller| stack(leaf(0), caller, MAIN, 5))
        .concat();
    records.extend((0..40).map(|ms| at(HARDWARE, leaf(1), MAIN, ms, 1 + ms % 3 * 3)));
    records.push(at(HARDWARE, leaf(0), MAIN, 40, 3));
    records.push(at(HARDWARE, site_in(sampled_other), MAIN, 7, 5));
    let rig = collected(records);
    assert_eq!(
        rig.report(&[]),
        rows([("sampled_leaf", 160), ("sampled_other", 5)])
    );
    let stacks = [
        ("sampled_leaf sampled_parent", 120),
        ("sampled_leaf sampled_other", 40),
        ("sampled_other [no stack seen]", 5),
    ];
    assert_eq!(rig.stacks(&[]), rows(stacks));
    let books = rig
        .config
        .session
        .current()
        .manifest()
        .unwrap()
        .unwrap()
        .books;
    assert_eq!((books.0.len(), books.0[0].stacks), (1, Some([4, 0])));
    assert_eq!(
        (rig.books().taken(), rig.books().get(Cause::NO_STACK_SEEN)),
        (165, 5)
    );
}

#[test]
fn a_sample_gets_the_stacks_of_its_time_and_its_thread_or_of_a_like_one() {
    let (worker, next_worker, stranger) = ([10, 11], [10, 12], [10, 13]);
    let named = |tid, name: &str| {
        let thread = ThreadName::new(name.as_bytes());
        Record::Names(
            tid,
            TaskNames {
                thread,
                ..TaskNames::default()
            },
        )
    };
    let mut records = vec![
        named(11, "pool-1"),
        named(12, "pool-2"),
        named(13, "writer"),
    ];
    for ms in 0..4 {
        records.extend(stack(leaf(0), sampled_parent, MAIN, 1000 + ms));
        records.extend(stack(leaf(0), sampled_other, MAIN, 3000 + ms));
    }
    records.extend(stack(leaf(0), sampled_other, worker, 1000));
    for (thread, ms, count) in [
        (MAIN, 900, 10),
        (MAIN, 2500, 20),
        (next_worker, 1, 40),
        (stranger, 1, 80),
    ] {
        records.push(at(HARDWARE, leaf(0), thread, ms, count));
    }
    let stacks = [
        ("sampled_leaf sampled_parent", 10),
        ("sampled_leaf sampled_other", 60),
        ("sampled_leaf [no stack seen]", 80),
    ];
    assert_eq!(collected(records).stacks(&[]), rows(stacks));
}

#[test]
fn stacks_that_have_piled_up_where_the_hardware_finds_nothing_are_left_out() {
    let mut records = vec![
        at(HARDWARE, leaf(2), MAIN, 50, 100),
        at(HARDWARE, site_in(sampled_other), MAIN, 50, 500),
    ];
    records.extend((0..10).flat_map(|ms| stack(leaf(2), sampled_parent, MAIN, 10 * ms)));
    records.extend((0..50).flat_map(|ms| stack(leaf(0), sampled_other, MAIN, 2 * ms)));
    assert_eq!(
        collected(records).stacks(&[])["sampled_leaf sampled_parent"],
        100
    );
}
