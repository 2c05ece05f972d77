// SPDX-License-Identifier: GPL-2.0

//! Refusing allocations that would make the kernel kill processes.

use kernel::{
    bindings,
    page::PAGE_SHIFT,
    prelude::*, //
};

/// Fails with `ENOMEM` if `bytes` are more than half of what can be had without swapping.
///
/// An allocation of that size would not fail, but have processes killed.
pub fn check_room(bytes: usize) -> Result {
    // SAFETY: It only reads counters.
    let available = usize::try_from(unsafe { bindings::si_mem_available() }).unwrap_or(0);
    (bytes >> PAGE_SHIFT <= available / 2)
        .then_some(())
        .ok_or(ENOMEM)
}
