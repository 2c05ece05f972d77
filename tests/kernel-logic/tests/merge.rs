// SPDX-License-Identifier: GPL-2.0

//! Counting of equal samples.

#[path = "../../../oprofile/drain/merge.rs"]
mod merge;

use merge::*;
use proptest::prelude::*;
use std::collections::HashMap;

#[test]
fn samples_that_alternate_between_two_mappings_come_in_two_runs() {
    let (mut slots, mut order) = ([Entry::default(); SLOTS], [0; CAPACITY]);
    let mut table = Table::new(&mut slots, &mut order);
    table.add(1, &Vec::from_iter((0..100).flat_map(|it| [it, 1000 + it])));
    let mut entries = table.take();
    for range in [0..100, 1000..1100] {
        assert!(entries.gather(1, &range));
        assert_eq!(entries.take_similar(1, &range, 0).count(), 100);
    }
    assert!(entries.take_next().is_none());
}

proptest! {
    #[test]
    fn no_sample_is_lost_or_doubled(
        runs in prop::collection::vec((1..7u32, prop::collection::vec(0..600u64, 0..130)), 0..60),
    ) {
        let (mut slots, mut order) = ([Entry::default(); SLOTS], [0; CAPACITY]);
        let mut table = Table::new(&mut slots, &mut order);
        let (mut expected, mut merged) = (HashMap::new(), HashMap::new());
        let mut flush = |table: &mut Table<'_>| {
            let (mut entries, mut distinct) = (table.take(), HashMap::new());
            while let Some(first) = entries.take_next() {
                let has_any = entries.gather(first.origin, &(100..500));
                let similar = Vec::from_iter(entries.take_similar(first.origin, &(100..500), 1000));
                assert_eq!(has_any, !similar.is_empty());
                assert!(similar.iter().all(|(address, _)| (1100..1500).contains(address)));
                for (address, count) in similar.into_iter().chain([(first.address + 1000, first.count)]) {
                    assert!(distinct.insert((first.origin, address), ()).is_none());
                    *merged.entry((first.origin, address - 1000)).or_insert(0) += count;
                }
            }
            assert!(table.is_empty());
        };

        for (origin, addresses) in runs {
            addresses.iter().for_each(|it| *expected.entry((origin, *it)).or_insert(0) += 1);
            let mut rest = &addresses[..];
            while !rest.is_empty() {
                rest = &rest[table.add(origin, rest)..];
                if table.is_full() {
                    flush(&mut table);
                }
            }
        }
        flush(&mut table);
        prop_assert_eq!(merged, expected);
    }
}
