// SPDX-License-Identifier: GPL-2.0

//! Counting of equal samples.

#[path = "../../../oprofile/drain/merge.rs"]
mod merge;

use merge::*;
use proptest::prelude::*;
use std::collections::HashMap;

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
            while let Some(entry) = entries.next_if(|_| true) {
                assert!(entries.next_if(|_| false).is_none());
                assert!(distinct.insert((entry.origin, entry.address), ()).is_none());
                *merged.entry((entry.origin, entry.address)).or_insert(0) += entry.count;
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
