// SPDX-License-Identifier: GPL-2.0

//! Whether the current task is an administrator.

use crate::shim;
use kernel::bindings;

/// Whether the current task has `CAP_SYS_ADMIN` in the initial user namespace.
pub fn current_is_admin() -> bool {
    // SAFETY: The capability is a valid one.
    unsafe { bindings::capable(bindings::CAP_SYS_ADMIN as i32) }
}

/// Like [`current_is_admin`], but a refusal leaves nothing in the audit log.
pub fn current_is_admin_quietly() -> bool {
    // SAFETY: It only reads the current task.
    unsafe { shim::kext_current_is_admin_quietly() }
}
