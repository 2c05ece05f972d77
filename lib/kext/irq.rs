// SPDX-License-Identifier: GPL-2.0

//! What an interrupt has interrupted.

use crate::shim;

/// The state of this CPU just before the current interrupt.
pub enum Interrupted {
    /// It had nothing to do.
    Idle,
    /// It was about to run the kernel's instruction at this address.
    Kernel(u64),
    /// It was about to run the current task's instruction at this address.
    User(u64),
    /// The same in the kernel of a virtual machine.
    GuestKernel(u64),
    /// The same in one of its programs.
    GuestUser(u64),
}

/// Returns `None` outside a hard interrupt.
#[inline]
pub fn interrupted() -> Option<Interrupted> {
    let mut state = shim::kext_interrupted::default();
    // SAFETY: `state` is valid for writes.
    let found = unsafe { shim::kext_get_interrupted(&mut state) };
    found.then_some(match (state.guest, state.user) {
        (true, true) => Interrupted::GuestUser(state.address),
        (true, false) => Interrupted::GuestKernel(state.address),
        (false, true) => Interrupted::User(state.address),
        (false, false) if state.idle => Interrupted::Idle,
        (false, false) => Interrupted::Kernel(state.address),
    })
}
