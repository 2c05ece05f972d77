// SPDX-License-Identifier: GPL-2.0

//! Finding tasks, and asking about them.

use crate::{
    cgroup::Cgroup,
    irq,
    shim, //
};
use core::ptr::NonNull;
use kernel::{
    bindings,
    ffi::c_void,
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

/// Every id is less than this.
pub const ID_LIMIT: u32 = shim::KEXT_PID_MAX_LIMIT;

/// The id in the initial pid namespace of the process whose thread the current task calls `tid`.
pub fn global_tgid(tid: Pid) -> Option<u32> {
    // SAFETY: Any number may be looked up.
    let tgid = unsafe { shim::kext_global_tgid(tid) };
    (tgid > 0).then_some(tgid as u32)
}

/// Shows `visit`, which must not sleep, the id of a process and those of its descendants.
pub fn visit_descendants(tgid: u32, mut visit: &mut dyn FnMut(u32)) {
    /// # Safety
    ///
    /// `visit` must point to such a reference, which nothing else is using.
    unsafe extern "C" fn callback(visit: *mut c_void, tgid: Pid) {
        // SAFETY: By the safety requirements.
        let visit = unsafe { &mut *visit.cast::<&mut dyn FnMut(u32)>() };
        visit(tgid as u32)
    }

    // SAFETY: `callback` is called only before this returns, while `visit` is alive.
    unsafe { shim::kext_visit_descendants(tgid as Pid, Some(callback), (&raw mut visit).cast()) }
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

/// The address of a task's address space, only to tell it from others; or zero.
pub fn mm_address(task: &Task) -> usize {
    // SAFETY: `task` is valid.
    unsafe { shim::kext_task_mm_address(task.as_ptr()) }
}

/// A process, apart from all others that have had its id.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Process {
    /// The process's id in the initial pid namespace.
    pub tgid: u32,
    /// When the process began, in nanoseconds since the boot. Zero once it has been reaped.
    pub birth: u64,
}

impl Process {
    /// The process that the thread `task` belongs to.
    pub fn of(task: &Task) -> Self {
        Self {
            tgid: task.tgid() as u32,
            // SAFETY: `task` is valid.
            birth: unsafe { shim::kext_process_birth(task.as_ptr()) },
        }
    }
}

/// A thread's name, padded with zero bytes.
pub type Name = [u8; shim::KEXT_COMM_LEN];

/// What a thread was called at one moment.
#[derive(Clone, Default)]
pub struct Names {
    /// The thread's own name.
    pub thread: Name,
    /// The name of its process's main thread.
    pub process: Name,
    /// The thread's cgroup.
    pub cgroup: Option<Cgroup>,
    /// When these were read, by `CLOCK_MONOTONIC`.
    pub time_ns: u64,
}

impl Names {
    /// The names that `task` has now.
    pub fn of(task: &Task) -> Self {
        let (mut thread, mut process) = (Name::default(), Name::default());
        // SAFETY: `task` is valid, and both names have the length that the shim writes.
        unsafe { shim::kext_task_names(task.as_ptr(), thread.as_mut_ptr(), process.as_mut_ptr()) };
        Self {
            thread,
            process,
            cgroup: Cgroup::of(task),
            time_ns: irq::now_ns(),
        }
    }
}

/// Whether the current task is in `execve`.
pub fn current_is_in_exec() -> bool {
    // SAFETY: It only reads the current task.
    unsafe { shim::kext_current_is_in_exec() }
}

/// The ancestor so many `generations` back, if the current process is a fork of the program that it
/// runs. It comes with the id that the current process knows it by.
pub fn forked_from(generations: u32) -> Option<(Process, Pid)> {
    let (mut tgid, mut birth) = (0, 0);
    // SAFETY: Both pointers are valid for writes.
    let own_id = unsafe { shim::kext_forked_from(generations, &mut tgid, &mut birth) };
    let tgid = tgid as u32;
    (own_id > 0).then_some((Process { tgid, birth }, own_id))
}

/// The owner of the files that the current task makes, in the initial user namespace.
pub fn current_fsuid() -> u32 {
    // SAFETY: It only reads the current task.
    unsafe { shim::kext_current_fsuid() }
}

/// The CPU that `task` runs on, or has last run on.
pub fn cpu(task: &Task) -> u32 {
    // SAFETY: The task is valid.
    unsafe { shim::kext_task_cpu(task.as_ptr()) }
}

/// Whether the current task has borrowed the address space of a parent that waits for it.
pub fn current_is_vfork_child() -> bool {
    // SAFETY: It only reads the current task.
    unsafe { shim::kext_current_is_vfork_child() }
}

/// Whether the current context may sleep. A probe has to ask.
pub fn can_sleep() -> bool {
    // SAFETY: It only reads this CPU's state.
    unsafe { shim::kext_can_sleep() }
}
