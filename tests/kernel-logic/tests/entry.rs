// SPDX-License-Identifier: GPL-2.0

//! Decoding of sampling entries.

#[path = "../../../hwsampler/entry.rs"]
mod entry;

use entry::{Entry, Kind};
use proptest::prelude::*;

const LPP_MAGIC: u64 = 0x8000_0000 << 32;

fn entry(first_word: u64, guest_parameter: u64) -> Entry {
    Entry([first_word, 0x1234, guest_parameter, LPP_MAGIC | 70_000])
}

proptest! {
    #[test]
    fn entries_that_are_alike_have_one_kind_mode_and_thread(first in 0..4usize, bit in 0..256usize) {
        let first = [0x0001_0128_4000_ffff, 0x0001_0126_0000_ffff, 0x0001_0128_8000_ffff, 0][first];
        let (one, mut other) = (entry(first, 0), entry(first, 0));
        other.0[bit / 64] ^= 1 << (bit % 64);
        let describe = |it: &Entry| (it.kind(), it.problem_state(), it.tid());
        prop_assert!(!one.is_like(&other) || describe(&one) == describe(&other));
        prop_assert!(one.is_like(&other) || bit / 64 != 1);
    }
}

#[test]
fn each_kind_is_told_apart() {
    for (first_word, guest_parameter, kind) in [
        (0x0001_0128_4000_ffff, 0, Kind::User),
        (0x0001_0126_4000_ffff, 0, Kind::Kernel),
        (0x0001_0036_4000_ffff, 0, Kind::Idle),
        (0x0001_0129_4000_ffff, 0, Kind::Invalid),
        (0x0001_0128_5000_ffff, 0, Kind::Limited),
        (0x8001_0128_4000_ffff, 0, Kind::Invalid),
        (0x0001_0128_8000_ffff, 0, Kind::Guest),
        (0x0001_0128_0000_ffff, 0, Kind::User),
        (0x0001_0128_0000_ffff, 1, Kind::Guest),
        (0x0001_0128_0000_0000, 0, Kind::Guest),
    ] {
        assert_eq!(
            entry(first_word, guest_parameter).kind(),
            kind,
            "{first_word:#x}"
        );
    }
}

#[test]
fn the_thread_id_has_32_bits() {
    assert_eq!(entry(0, 0).tid(), 70_000);
}

proptest! {
    #[test]
    fn fields_lie_in_their_bytes(words: [u64; 4]) {
        let (entry, bytes) = (Entry(words), words[0].to_be_bytes());
        prop_assert_eq!(Entry::is_stored(words[0]), bytes[..2] != [0, 0]);
        prop_assert_eq!(entry.unique_instructions(), bytes[2] & 0x0f);
        prop_assert_eq!(entry.translation(), bytes[3] & 0x20 != 0);
        prop_assert_eq!(entry.problem_state(), bytes[3] & 0x08 != 0);
        prop_assert_eq!(entry.address_space(), (bytes[3] & 0x06) >> 1);
        prop_assert_eq!(entry.configuration_level(), bytes[4] >> 6);
        prop_assert_eq!(entry.host_indicator(), bytes[4] & 0x20 != 0);
        prop_assert_eq!(entry.primary_asn().to_be_bytes(), [bytes[6], bytes[7]]);
        prop_assert_eq!([entry.address(), entry.guest_parameter(), entry.host_parameter()], &words[1..]);
    }
}
