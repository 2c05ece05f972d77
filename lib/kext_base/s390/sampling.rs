// SPDX-License-Identifier: GPL-2.0

//! The sampling instructions. Each acts on the CPU that executes it.

use crate::shim;
use kernel::{
    error::to_result,
    interrupt::LocalInterruptDisabled,
    prelude::*, //
};

/// The operand of either instruction, as eight doublewords.
pub type Operand = [u64; 8];

/// Whether the machine has the sampling and load-program-parameter facilities.
pub fn installed() -> bool {
    // SAFETY: It only reads the facility list.
    unsafe { shim::kext_sampling_installed() }
}

/// Keeps perf off the facility, until it is dropped. Dropping it may sleep.
///
/// # Invariants
///
/// The facility is reserved for us.
pub struct Reservation(());

impl Reservation {
    /// Fails with `EBUSY`, and logs the owner, if the facility is in use.
    ///
    /// Returns `None` on a kernel that has not been patched to offer this.
    pub fn new(name: &'static CStr) -> Result<Option<Self>> {
        // SAFETY: The name outlives the reservation.
        match to_result(unsafe { shim::kext_sampling_reserve(name.as_char_ptr()) }) {
            Err(EOPNOTSUPP) => Ok(None),
            // INVARIANT: The reservation succeeded.
            result => result.map(|()| Some(Self(()))),
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, the reservation is ours.
        unsafe { shim::kext_sampling_release() }
    }
}

/// QUERY SAMPLING INFORMATION.
pub fn query(_here: &LocalInterruptDisabled) -> Result<Operand> {
    let mut operand = Operand::default();
    // SAFETY: The instruction writes 64 bytes, and the shim catches a program check.
    to_result(unsafe { shim::kext_qsi(operand.as_mut_ptr().cast()) })?;
    Ok(operand)
}

/// LOAD SAMPLING CONTROLS.
///
/// # Safety
///
/// If `operand` activates sampling, the CPU may write to every block that its addresses lead to.
/// Those blocks, and their tables, must stay allocated for that alone until it is deactivated.
pub unsafe fn load_controls(_here: &LocalInterruptDisabled, mut operand: Operand) -> Result {
    // SAFETY: The instruction reads 64 bytes, and the shim catches a program check. What follows
    // from it is covered by the safety requirements.
    to_result(unsafe { shim::kext_lsctl(operand.as_mut_ptr().cast()) })
}

/// LOAD PROGRAM PARAMETER with the value that a switch to the current task loads.
pub fn load_program_parameter(_here: &LocalInterruptDisabled) {
    if installed() {
        // SAFETY: The instruction exists, and only reads this CPU's lowcore.
        unsafe { shim::kext_lpp_current() }
    }
}
