// SPDX-License-Identifier: GPL-2.0

//! Finding the callers of interrupted arm64 code. This file needs no kernel, and is tested on the
//! host.
//!
//! Code that is built without frame pointers has anything in that register. So an address counts
//! as a caller only if a call lies before it.

use super::{
    memory::{
        read,
        Memory,
        Registers,
        LONGEST_LEAF, //
    },
    records::return_addresses, //
};

const RETURN: u32 = 0xd65f_03c0;

fn instruction(memory: &impl Memory, address: u64) -> Option<u32> {
    read(memory, address)
        .filter(|_| address % 4 == 0)
        .map(u32::from_le_bytes)
}

/// Takes off the signature that pointer authentication puts into the upper bits.
fn unsigned(link: u64) -> u64 {
    const UPPER: u64 = !0 << super::address_bits::ADDRESS_BITS;
    match link & 1 << 55 {
        0 => link & !UPPER,
        _ => link | UPPER,
    }
}

/// The call that returns to `link`, and its target unless it went through a register.
fn call_before(memory: &impl Memory, link: u64) -> Option<(u64, Option<u64>)> {
    let address = unsigned(link).checked_sub(4)?;
    match instruction(memory, address)? {
        // bl target
        call if call >> 26 == 0b100101 => {
            let distance = i64::from((call << 6) as i32 >> 4);
            Some((address, address.checked_add_signed(distance)))
        }
        // blr xN, and its kinds that check a signature
        call if call & 0xfeff_f000 == 0xd63f_0000 => Some((address, None)),
        _ => None,
    }
}

/// The address of the call that returns to `link`, if there is one.
pub(crate) fn call_site(memory: &impl Memory, link: u64) -> Option<u64> {
    call_before(memory, link).map(|(address, _)| address)
}

/// The call of the interrupted function, if that has no frame record at the moment.
///
/// The chain then begins at its caller's record, and so would pass over that caller.
pub(crate) fn frameless_call_site(memory: &impl Memory, registers: Registers) -> Option<u64> {
    let (call, target) = call_before(memory, registers.link)?;
    let is_near = |start: &u64| {
        let distance = registers.address.checked_sub(*start);
        distance.is_some_and(|distance| distance <= LONGEST_LEAF)
    };
    // add x29, sp, #N
    let makes_no_record = |word: u32| word & 0xffc0_03ff != 0x9100_03fd;
    let is_frameless = |start| {
        let mut addresses = (start..registers.address).step_by(4);
        addresses.all(|address| instruction(memory, address).is_some_and(makes_no_record))
    };
    (instruction(memory, registers.address) == Some(RETURN)
        || target.filter(is_near).is_some_and(is_frameless))
    .then_some(call)
}

/// The calls that have led to user code, innermost first.
pub(crate) fn user_call_sites(
    memory: &impl Memory,
    registers: Registers,
) -> impl Iterator<Item = u64> + '_ {
    let chain = return_addresses(memory, registers.frame).map_while(|link| call_site(memory, link));
    frameless_call_site(memory, registers)
        .into_iter()
        .chain(chain.fuse())
}
