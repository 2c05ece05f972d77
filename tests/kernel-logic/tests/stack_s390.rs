// SPDX-License-Identifier: GPL-2.0

//! The walk of an s390 stack.

#[path = "../../../lib/kext/stack/memory.rs"]
mod memory;
#[path = "../../../lib/kext/stack/s390.rs"]
mod s390;

use memory::*;
use proptest::prelude::*;
use s390::*;

/// Mapped from address 0 on.
struct Ram(Vec<u8>);

impl Memory for Ram {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        let found = self.0.get(address as usize..);
        let found = found.and_then(|rest| rest.get(..bytes.len()));
        found.map(|found| bytes.copy_from_slice(found)).is_some()
    }
}

const LEAF: u64 = 0x100;
const MIDDLE: u64 = 0x200;
const OUTER: u64 = 0x300;
const MIDDLE_FRAME: u64 = 0x1000;
const OUTER_FRAME: u64 = 0x1100;

impl Ram {
    fn put(&mut self, address: u64, bytes: &[u8]) {
        self.0[address as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// `OUTER` calls `MIDDLE` through a register, and that makes a frame and calls `LEAF`.
    fn program() -> Self {
        let mut ram = Self(vec![0; 0x2000]);
        ram.put(MIDDLE + 6, &[0xa7, 0xfb, 0xff, 0x60]);
        ram.put(MIDDLE + 0x20, &[0xc0, 0xe5]);
        ram.put(MIDDLE + 0x22, &(-0x120i32 / 2).to_be_bytes());
        ram.put(MIDDLE + 0x40, &[0x07, 0xfe]);
        ram.put(OUTER + 0x10, &[0x0d, 0xe1]);
        ram.put(MIDDLE_FRAME, &OUTER_FRAME.to_be_bytes());
        ram.put(OUTER_FRAME + 112, &(OUTER + 0x12).to_be_bytes());
        ram
    }

    fn walk(&self, address: u64, link: u64, frame: u64) -> Vec<u64> {
        let registers = Registers {
            address,
            link,
            frame,
        };
        user_call_sites(self, registers).collect()
    }
}

#[test]
fn a_function_without_a_frame_has_its_caller_in_the_link_register() {
    let callers = Ram::program().walk(LEAF + 8, MIDDLE + 0x26, MIDDLE_FRAME);
    assert_eq!(callers, [MIDDLE + 0x20, OUTER + 0x10]);
}

#[test]
fn a_link_left_over_from_an_earlier_call_is_no_caller() {
    for address in [MIDDLE + 0x10, MIDDLE + 0x30] {
        let callers = Ram::program().walk(address, MIDDLE + 0x26, MIDDLE_FRAME);
        assert_eq!(callers, [OUTER + 0x10]);
    }
}

#[test]
fn a_function_that_is_returning_has_given_up_its_frame() {
    let callers = Ram::program().walk(MIDDLE + 0x40, OUTER + 0x12, OUTER_FRAME);
    assert_eq!(callers, [OUTER + 0x10]);
}

#[test]
fn a_loop_or_a_link_that_follows_no_call_ends_the_walk() {
    let mut ram = Ram::program();
    ram.put(OUTER_FRAME, &OUTER_FRAME.to_be_bytes());
    assert_eq!(ram.walk(MIDDLE + 0x10, 0, MIDDLE_FRAME), [OUTER + 0x10]);
    ram.put(OUTER_FRAME + 112, &(OUTER + 0x20).to_be_bytes());
    assert_eq!(ram.walk(MIDDLE + 0x10, 0, MIDDLE_FRAME), []);
}

fn word() -> impl Strategy<Value = u64> {
    let calls = prop_oneof![
        Just(0x0de1),
        (0..1u64 << 32).prop_map(|to| 0xc0e5 << 32 | to)
    ];
    prop_oneof![
        (0..64u64).prop_map(|word| word * 8),
        calls,
        u64::MAX - 200..,
        any::<u64>()
    ]
}

proptest! {
    #[test]
    fn any_memory_gives_only_calls_and_an_end(
        words in prop::collection::vec(word(), 64),
        (address, link, stack) in (word(), word(), word()),
    ) {
        let ram = Ram(words.iter().flat_map(|word| word.to_be_bytes()).collect());
        for call in ram.walk(address, link, stack) {
            prop_assert!(matches!(ram.0[call as usize..], [0xc0, 0xe5, ..] | [0x0d, 0xe1..=0xef, ..]));
        }
    }
}
