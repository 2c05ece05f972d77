// SPDX-License-Identifier: GPL-2.0

//! Finding tasks, and asking about them.

use crate::shim;
use core::ptr::NonNull;
use kernel::{
    bindings,
    mm::MmWithUser,
    sync::aref::ARef,
    task::{
        Pid,
        Task, //
    }, //
};

/// Finds a thread by its id in the initial pid namespace.
pub fn find(tid: Pid) -> Option<ARef<Task>> {
    // SAFETY: Any number may be looked up.
    let task = NonNull::new(unsafe { shim::kext_find_get_task(tid) })?;
    // SAFETY: We own a reference, and `Task` is a transparent wrapper.
    Some(unsafe { ARef::from_raw(task.cast()) })
}

/// A task's address space. Kernel threads have none, nor do tasks late in their exit.
///
/// Dropping the result may sleep.
pub fn mm(task: &Task) -> Option<ARef<MmWithUser>> {
    // SAFETY: `task` is valid.
    let mm = NonNull::new(unsafe { bindings::get_task_mm(task.as_ptr()) })?;
    // SAFETY: We own a count of `mm_users`, and `MmWithUser` is a transparent wrapper.
    Some(unsafe { ARef::from_raw(mm.cast()) })
}

/// Whether the current task has `CAP_SYS_ADMIN` in the initial user namespace.
pub fn current_is_admin() -> bool {
    // SAFETY: The capability is a valid one.
    unsafe { bindings::capable(bindings::CAP_SYS_ADMIN as i32) }
}
