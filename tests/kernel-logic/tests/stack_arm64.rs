// SPDX-License-Identifier: GPL-2.0

//! The walk of an arm64 stack, and of an x86-64 one.

#[path = "../../../lib/kext/stack/arm64.rs"]
mod arm64;
#[path = "../../../lib/kext/stack/memory.rs"]
mod memory;
#[path = "../../../lib/kext/stack/other.rs"]
mod other;
#[path = "../../../lib/kext/stack/records.rs"]
mod records;

use memory::*;
use proptest::prelude::*;

mod address_bits {
    pub(crate) const ADDRESS_BITS: u32 = 39;
}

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
const MIDDLE_RECORD: u64 = 0x1000;

/// `OUTER` calls `MIDDLE` through a register, and that makes a record and calls `LEAF`.
fn program(signature: u64) -> Ram {
    let mut ram = vec![0; 0x2000];
    let mut put =
        |address: u64, bytes: &[u8]| ram[address as usize..][..bytes.len()].copy_from_slice(bytes);
    put(MIDDLE + 4, &0x9100_03fd_u32.to_le_bytes());
    put(
        MIDDLE + 0x20,
        &(0x9400_0000 | (-0x120i32 / 4) as u32 & 0x03ff_ffff).to_le_bytes(),
    );
    put(MIDDLE + 0x40, &0xd65f_03c0_u32.to_le_bytes());
    put(OUTER + 0x10, &0xd63f_0020_u32.to_le_bytes());
    put(
        MIDDLE_RECORD + 8,
        &(signature << address_bits::ADDRESS_BITS | (OUTER + 0x14)).to_le_bytes(),
    );
    Ram(ram)
}

fn callers(ram: &Ram, address: u64, link: u64, frame: u64) -> Vec<u64> {
    arm64::user_call_sites(
        ram,
        Registers {
            address,
            link,
            frame,
        },
    )
    .collect()
}

#[test]
fn a_leaf_has_its_caller_from_the_link_register_and_the_rest_from_the_records() {
    for signature in [0, 0x5a, 0xffff] {
        assert_eq!(
            callers(&program(signature), LEAF + 8, MIDDLE + 0x24, MIDDLE_RECORD),
            [MIDDLE + 0x20, OUTER + 0x10]
        );
    }
}

#[test]
fn a_function_that_has_made_a_call_is_not_its_own_caller() {
    assert_eq!(
        callers(&program(0), MIDDLE + 0x30, MIDDLE + 0x24, MIDDLE_RECORD),
        [OUTER + 0x10]
    );
}

#[test]
fn a_function_that_is_returning_has_its_caller_in_the_link_register() {
    assert_eq!(
        callers(&program(0), MIDDLE + 0x40, OUTER + 0x14, 0),
        [OUTER + 0x10]
    );
}

#[test]
fn without_knowing_the_instructions_only_the_records_count() {
    let (ram, registers) = (
        program(0),
        Registers {
            address: LEAF,
            link: MIDDLE + 0x24,
            frame: MIDDLE_RECORD,
        },
    );
    assert_eq!(other::frameless_call_site(&ram, registers), None);
    assert_eq!(
        Vec::from_iter(other::user_call_sites(&ram, registers)),
        [OUTER + 0x13]
    );
}

proptest! {
    #[test]
    fn any_stack_ends_and_gives_only_calls(
        words in prop::collection::vec(prop_oneof![(0..64u64).prop_map(|index| index * 8), any::<u64>(), Just(0xd63f_0020_d63f_0020)], 64),
        (address, link, frame) in (0..600u64, prop_oneof![0..600u64, any::<u64>()], prop_oneof![0..600u64, any::<u64>()]),
    ) {
        let ram = Ram(words.iter().flat_map(|word| word.to_le_bytes()).collect());
        let callers = callers(&ram, address, link, frame);
        prop_assert!(callers.len() <= 65);
        prop_assert!(callers.iter().all(|&call| arm64::call_site(&ram, call + 4) == Some(call)));
    }
}
