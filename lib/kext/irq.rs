// SPDX-License-Identifier: GPL-2.0

//! What an interrupt has interrupted.

use crate::shim;
use kernel::{
    bindings,
    cpu::CpuId,
    types::Opaque, //
};

/// The state of this CPU just before the current interrupt.
pub enum Interrupted {
    /// The CPU had nothing to do.
    Idle,
    /// The CPU was about to run the kernel's instruction at this address.
    Kernel(u64),
    /// The CPU was about to run the current task's instruction at this address.
    User(u64),
    /// A virtual machine was about to run its kernel's instruction at this address.
    GuestKernel(u64),
    /// A virtual machine was about to run a program's instruction at this address.
    GuestUser(u64),
}

/// The registers that the current interrupt or NMI has saved.
#[repr(transparent)]
pub struct Frame(Opaque<bindings::pt_regs>);

impl Frame {
    /// Calls `function` with the registers of the current hard interrupt, if there is one.
    #[inline]
    pub fn with_current<R>(function: impl FnOnce(Option<&Self>) -> R) -> R {
        // SAFETY: The shim returns null, or registers that last until the interrupt returns.
        function(unsafe { shim::kext_irq_regs().cast::<Self>().as_ref() })
    }

    /// The registers, for a C function.
    pub fn as_raw(&self) -> *mut bindings::pt_regs {
        self.0.get()
    }

    /// What the CPU was doing, going by these registers.
    #[inline]
    pub fn interrupted(&self) -> Interrupted {
        let mut state = shim::kext_interrupted::default();
        // SAFETY: The registers are valid, and `state` is valid for writes.
        unsafe { shim::kext_get_interrupted(self.as_raw(), &mut state) };
        match (state.guest, state.user) {
            (true, true) => Interrupted::GuestUser(state.address),
            (true, false) => Interrupted::GuestKernel(state.address),
            (false, true) => Interrupted::User(state.address),
            (false, false) if state.idle => Interrupted::Idle,
            (false, false) => Interrupted::Kernel(state.address),
        }
    }
}

/// Calls `function`, which must not sleep, with this CPU. Safe in any context, NMI included.
pub fn with_interrupts_off<R>(function: impl FnOnce(CpuId) -> R) -> R {
    // SAFETY: They are restored below.
    let flags = unsafe { shim::kext_local_irq_save() };
    let result = function(CpuId::current());
    // SAFETY: These are the flags from above.
    unsafe { shim::kext_local_irq_restore(flags) };
    result
}

/// Whether this is an NMI.
pub fn in_nmi() -> bool {
    // SAFETY: It only reads this CPU's state.
    unsafe { shim::kext_in_nmi() }
}

/// The monotonic clock, in nanoseconds. Safe in an NMI, where it may step back a little.
pub fn now_ns() -> u64 {
    // SAFETY: It only reads the clock.
    unsafe { bindings::ktime_get_mono_fast_ns() }
}
