// SPDX-License-Identifier: GPL-2.0

//! Finding callers where we do not know the instructions. Of user stacks, only x86-64's is known.

use super::{
    memory::{
        Memory,
        Registers, //
    },
    records::return_addresses, //
};

/// An address within the call that returns to `link`.
pub(crate) fn call_site(_memory: &impl Memory, link: u64) -> Option<u64> {
    link.checked_sub(1)
}

/// The caller of a function without a frame is passed over.
pub(crate) fn frameless_call_site(_memory: &impl Memory, registers: Registers) -> Option<u64> {
    let _ = registers.link;
    None
}

/// The calls that have led to user code, innermost first.
pub(crate) fn user_call_sites(
    memory: &impl Memory,
    registers: Registers,
) -> impl Iterator<Item = u64> + '_ {
    return_addresses(memory, registers.frame).map_while(|link| call_site(memory, link))
}
