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
        samples in prop::collection::vec((0..600u64, 0..3u16, any::<bool>()), 0..4000),
    ) {
        let (mut slots, mut entries) = ([0; SLOTS], [KeyCount::default(); CAPACITY]);
        let mut table = Table::new(&mut slots, &mut entries);
        let (mut expected, mut merged) = (HashMap::new(), HashMap::new());
        let mut flush = |table: &mut Table<'_>| {
            let distinct: HashMap<_, _> = table.entries().iter().map(|entry| (entry.key, entry.count)).collect();
            assert_eq!(distinct.len(), table.entries().len());
            for (key, count) in distinct {
                *merged.entry(key).or_insert(0) += count;
            }
            table.clear();
        };

        for (address, context, kernel) in samples {
            let key = Key { address: address * 2, origin: u32::from(context) << 1 | u32::from(kernel) };
            *expected.entry(key).or_insert(0) += 1;
            if table.add(key) {
                flush(&mut table);
            }
        }
        flush(&mut table);
        prop_assert_eq!(merged, expected);
    }
}
