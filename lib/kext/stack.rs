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
/// on with the program that entered the kernel.
///
/// Returns `false` if the kernel's stack could not be followed as far as `visit` wanted.
pub fn visit_callers(frame: &Frame, visit: &mut dyn FnMut(CallSite) -> bool) -> bool {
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
        let callers = arch::user_call_sites(&Side::User, registers);
        let _ = Iterator::chain(entry.into_iter(), callers)
            .all(|address| visit(CallSite::User(address)));
    }
    true
}

/// The words that [`visit_user_stack`] shows before the stack.
pub const HEAD_WORDS: usize = 2 + REGISTERS;
const REGISTERS: usize = 32;

/// Shows `visit`, in pairs of words: the current task's next instruction in user mode, the address
/// of its stack, its registers, and up to `bytes` of that stack. Shows nothing if it has no such
/// mode.
pub fn visit_user_stack(frame: &Frame, bytes: usize, visit: &mut dyn FnMut(&[u64])) {
    /// The bytes of one read. They divide a page, so that a copy reaches the very end of the stack.
    const CHUNK: u64 = 256;
    const PAGE: u64 = kernel::page::PAGE_SIZE as u64;
    /// The longest part of a frame that nothing has touched, such as an array for `epoll_wait`.
    const LONGEST_HOLE: u64 = 16 << 10;

    let mut state = shim::kext_user_state::default();
    // SAFETY: The registers are valid, and `state` is valid for writes.
    if !unsafe { shim::kext_get_user_state(frame.as_raw(), &mut state) } {
        return;
    }
    let mut address = state.stack & !15;
    // The bottom of a frame may lie in pages that nothing has touched yet.
    for _ in 0..bytes.div_ceil(kernel::page::PAGE_SIZE) {
        if Side::User.read(address, &mut [0; 8]) {
            break;
        }
        address = (address | (PAGE - 1)).saturating_add(1) & !15;
    }
    // A thread's own data lies just above its stack, and then come other mappings.
    let top = Some(state.thread_pointer).filter(|top| *top > address);
    let end = (address.saturating_add(bytes as u64)).min(top.unwrap_or(u64::MAX)) & !15;
    visit(&[state.address, address]);
    visit(&state.registers as &[u64; REGISTERS]);
    let mut chunk = [0u64; CHUNK as usize / 8];
    let mut hole_end = 0;
    while address < end {
        let length = (CHUNK - address % CHUNK).min(end - address);
        let chunk = &mut chunk[..length as usize / 8];
        if address >= hole_end && !Side::User.read(address, chunk.as_mut_bytes()) {
            let pages = (1..=LONGEST_HOLE / PAGE).map(|count| address.saturating_add(count * PAGE));
            let mut pages = pages.take_while(|page| *page < end);
            let Some(next) = pages.find(|page| Side::User.read(*page, &mut [0; 8])) else {
                return;
            };
            hole_end = next;
        }
        if address < hole_end {
            // The page may be swapped out, and a return address of 0 would make the stack seem whole.
            chunk.fill(1);
        }
        visit(chunk);
        address += length;
    }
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
