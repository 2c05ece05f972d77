// SPDX-License-Identifier: MIT OR Apache-2.0

//! The checks that need no file to start from, on random bytes.

use proptest::prelude::*;

proptest! {
    #[test]
    fn a_process_can_hold_anything(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        for (_, check) in parser_checks::ALL.iter().filter(|(name, _)| ["jvm", "stack"].contains(name)) {
            check(&bytes);
        }
    }
}
