// SPDX-License-Identifier: GPL-2.0

//! The frame records of arm64 and x86-64. This file needs no kernel, and is tested on the host.

use super::memory::{
    read,
    Memory, //
};

/// The return addresses in the chain from `frame` on. The stack only rises, so they end.
pub(crate) fn return_addresses(memory: &impl Memory, frame: u64) -> impl Iterator<Item = u64> + '_ {
    let word = |address| read(memory, address).map(u64::from_le_bytes);
    let mut next = Some(frame);
    core::iter::from_fn(move || {
        let frame = next.take().filter(|frame| *frame != 0 && frame % 8 == 0)?;
        next = word(frame).filter(|outer| *outer > frame);
        word(frame.checked_add(8)?)
    })
}
