// SPDX-License-Identifier: GPL-2.0

//! Many words, which an interrupt or an NMI fills.

use kernel::{
    bindings,
    prelude::*,
    sync::atomic::Atomic, //
};

/// Allocates so many words of zero.
pub fn zeroed(length: usize) -> Result<KVVec<Atomic<u64>>> {
    let mut words = KVVec::with_capacity(length, GFP_KERNEL | __GFP_ZERO)?;
    // SAFETY: The capacity suffices, and zero is valid for an atomic number.
    unsafe { words.inc_len(length) };
    Ok(words)
}

/// Copies as many words as both slices have. A word that is written meanwhile may be torn.
#[inline]
pub fn copy(from: &[Atomic<u64>], to: &mut [u64]) {
    let bytes = size_of_val(from).min(size_of_val(to));
    // SAFETY: Both slices have so many bytes, and `to` is exclusive. Under the kernel's memory
    // model, C's `memcpy` may race with atomic stores.
    unsafe { bindings::memcpy(to.as_mut_ptr().cast(), from.as_ptr().cast(), bytes) };
}
