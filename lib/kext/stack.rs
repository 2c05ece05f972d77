// SPDX-License-Identifier: GPL-2.0

//! The callers of the code that an interrupt has interrupted. All of it is safe in an NMI.

#[cfg(CONFIG_ARM64)]
mod address_bits;
#[cfg_attr(CONFIG_S390, path = "stack/s390.rs")]
#[cfg_attr(CONFIG_ARM64, path = "stack/arm64.rs")]
#[cfg_attr(not(any(CONFIG_S390, CONFIG_ARM64)), path = "stack/other.rs")]
mod arch;
mod memory;
#[cfg(not(CONFIG_S390))]
mod records;
mod user_copy;

pub use user_copy::{
    UserStack,
    HEAD_WORDS, //
};

use crate::{
    irq::Frame,
    shim, //
};
use kernel::prelude::*;
use memory::{
    Memory,
    Registers, //
};

/// An instruction that has called the next inner function.
#[derive(Clone, Copy)]
pub enum CallSite {
    /// The address of a call in the kernel.
    Kernel(u64),
    /// The address of a call in the current task's program.
    User(u64),
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Kernel,
    User,
}

impl Side {
    /// The state that this side was left in, if it was running.
    fn registers(self, frame: &Frame) -> Option<Registers> {
        let mut state = shim::kext_registers::default();
        // SAFETY: The registers are valid, and `state` is valid for writes.
        let found =
            unsafe { shim::kext_get_registers(frame.as_raw(), self == Self::User, &mut state) };
        found.then_some(Registers {
            address: state.address,
            link: state.link,
            frame: state.frame,
        })
    }
}

impl Memory for Side {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        let (to, length) = (bytes.as_mut_ptr().cast(), bytes.len());
        // SAFETY: `bytes` is valid for writes. The shim reads only memory, and does not sleep.
        unsafe { shim::kext_read_nofault(*self == Self::User, to, address, length) }
    }
}

/// Shows `visit` the callers, innermost first, until it returns `false`. Those of kernel code go
/// on with the program that entered the kernel. Unless it `follows_program`, they end with that
/// entry.
///
/// Returns `false` if the kernel's stack could not be followed as far as `visit` wanted.
pub fn visit_callers(
    frame: &Frame,
    follows_program: bool,
    visit: &mut dyn FnMut(CallSite) -> bool,
) -> bool {
    let kernel = Side::Kernel.registers(frame);
    if let Some(registers) = kernel {
        let first = arch::frameless_call_site(&Side::Kernel, registers);
        let mut wants_more = true;
        let mut visit = |address| {
            wants_more = visit(CallSite::Kernel(address));
            wants_more
        };
        if !first.is_none_or(&mut visit) || !visit_kernel_frames(frame, &mut visit) {
            return !wants_more;
        }
    }
    if let Some(registers) = Side::User.registers(frame) {
        let entry = kernel.map(|_| registers.address);
        let callers = follows_program.then(|| arch::user_call_sites(&Side::User, registers));
        let _ = Iterator::chain(entry.into_iter(), callers.into_iter().flatten())
            .all(|address| visit(CallSite::User(address)));
    }
    true
}

/// The address in a word of a user's stack, should that be a return address.
#[inline]
pub fn without_signature(word: u64) -> u64 {
    #[cfg(CONFIG_ARM64)]
    let word = word & !(u64::MAX << address_bits::ADDRESS_BITS);
    word
}

/// Returns whether `visit` has seen the outermost frame.
fn visit_kernel_frames(frame: &Frame, mut visit: &mut dyn FnMut(u64) -> bool) -> bool {
    /// # Safety
    ///
    /// `visit` must point to such a reference, which nothing else is using.
    unsafe extern "C" fn callback(visit: *mut c_void, address: u64, returns: bool) -> bool {
        // SAFETY: By the safety requirements.
        let visit = unsafe { &mut *visit.cast::<&mut dyn FnMut(u64) -> bool>() };
        // A call can be a function's last instruction, and would then return into the next.
        let call = returns.then(|| arch::call_site(&Side::Kernel, address));
        visit(call.flatten().unwrap_or(address))
    }

    // SAFETY: `callback` is called only before this returns, while `visit` is alive.
    unsafe { shim::kext_walk_kernel_stack(frame.as_raw(), Some(callback), (&raw mut visit).cast()) }
}
