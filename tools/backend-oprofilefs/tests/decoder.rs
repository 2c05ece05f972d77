// SPDX-License-Identifier: MIT OR Apache-2.0

//! The decoder on streams that no kernel of ours writes.

use oprofile_backend_oprofilefs::{DecodeError, Decoder};
use oprofile_record::Record;
use proptest::prelude::*;

const ESC: u64 = u64::MAX;

fn decode(words: &[u64]) -> Vec<Result<u64, DecodeError>> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
    Decoder::new(&bytes)
        .filter_map(|item| match item {
            Ok(Record::Sample(sample)) => Some(Ok(sample.site.address)),
            other => other.err().map(Err),
        })
        .collect()
}

#[test]
fn samples_before_an_error_are_kept() {
    let good = [
        ESC, 2, 0, ESC, 4, ESC, 1, 5, 0, ESC, 7, 5, ESC, 6, 0x1000, 0,
    ];
    for (rest, error) in [
        (&[ESC, 9, 0x2000, 0][..], DecodeError::Unknown(9)),
        (&[0x2000], DecodeError::Truncated),
        (&[ESC, 5, 0x2000, 0], DecodeError::NoContext),
    ] {
        assert_eq!(decode(&[&good, rest].concat()), [Ok(0x1000), Err(error)]);
    }
}

proptest! {
    #[test]
    fn an_error_is_the_last_item(
        words in prop::collection::vec(prop_oneof![Just(ESC), 0..9u64, 0x100..0x105u64, any::<u64>()], 0..60),
    ) {
        prop_assert!(decode(&words).iter().rev().skip(1).all(Result::is_ok));
    }
}
