// SPDX-License-Identifier: GPL-2.0

//! Finding the callers of interrupted s390 code. This file needs no kernel, and is tested on the
//! host.
//!
//! Code that is built with `-mbackchain` links its stack frames. In any other code, the link is
//! whatever happened to be there. So an address counts as a caller only if a call lies before it.

use super::memory::{
    read,
    Memory,
    Registers,
    LONGEST_LEAF, //
};

/// Where a function saves register 14, in its caller's frame.
const SAVED_LINK: u64 = 14 * 8;
const RETURN: [u8; 2] = [0x07, 0xfe];

/// A call instruction.
struct Call {
    address: u64,
    /// The function that is called, or `None` if the call goes through a register.
    target: Option<u64>,
}

/// The call that returns to `link`, if there is one.
fn call_before(memory: &impl Memory, link: u64) -> Option<Call> {
    let start = link.checked_sub(6).filter(|start| start % 2 == 0)?;
    match read::<6>(memory, start)? {
        // brasl %r14,target
        [0xc0, 0xe5, halfwords @ ..] => Some(Call {
            address: start,
            target: start.checked_add_signed(2 * i64::from(i32::from_be_bytes(halfwords))),
        }),
        // basr %r14,%rN
        [_, _, _, _, 0x0d, 0xe1..=0xef] => Some(Call {
            address: link - 2,
            target: None,
        }),
        _ => None,
    }
}

/// The address of the call that returns to `link`, if there is one.
pub(crate) fn call_site(memory: &impl Memory, link: u64) -> Option<u64> {
    call_before(memory, link).map(|call| call.address)
}

/// Whether no instruction from `start` up to `end` can have made a frame.
fn is_frameless(memory: &impl Memory, start: u64, end: u64) -> bool {
    let mut chunk = [0; 128];
    (start..end).step_by(chunk.len()).all(|address| {
        let length = chunk.len().min((end - address) as usize);
        let chunk = &mut chunk[..length];
        // The first halves of aghi %r15, agfi %r15 and lay %r15. An operand that looks like one
        // costs a caller, and never invents one.
        let makes_frame = |half: &[u8]| matches!(half, [0xa7, 0xfb] | [0xc2, 0xf8] | [0xe3, 0xf0]);
        memory.read(address, chunk) && !chunk.chunks_exact(2).any(makes_frame)
    })
}

/// The call of the interrupted function, if that has no frame at the moment.
///
/// The chain then begins at its caller's frame, and so would pass over that caller.
pub(crate) fn frameless_call_site(memory: &impl Memory, registers: Registers) -> Option<u64> {
    let call = call_before(memory, registers.link)?;
    let is_near = |start: &u64| {
        let distance = registers.address.checked_sub(*start);
        distance.is_some_and(|distance| distance <= LONGEST_LEAF)
    };
    let from_start = |start| is_frameless(memory, start, registers.address);
    (read(memory, registers.address) == Some(RETURN)
        || call.target.filter(is_near).is_some_and(from_start))
    .then_some(call.address)
}

/// The calls that have led to user code, innermost first. The stack only rises, so they end.
pub(crate) fn user_call_sites(
    memory: &impl Memory,
    registers: Registers,
) -> impl Iterator<Item = u64> + '_ {
    let word = |address| read(memory, address).map(u64::from_be_bytes);
    let mut frame = registers.frame;
    let chain = core::iter::from_fn(move || {
        frame = word(frame).filter(|outer| *outer > frame && outer % 8 == 0)?;
        call_site(memory, word(frame.checked_add(SAVED_LINK)?)?)
    });
    frameless_call_site(memory, registers)
        .into_iter()
        .chain(chain.fuse())
}
