// SPDX-License-Identifier: GPL-2.0

//! Being told when a task begins, unmounts, or changes its name, CPU, cgroup or address space.

use crate::{
    mapping::Intent,
    mm::LockedMm,
    mount::Unmount,
    remap,
    tracepoint::Attached, //
};
use kernel::{
    bindings,
    prelude::*,
    task::Task, //
};

/// Watches all tasks. A method may sleep only after asking [`crate::task::can_sleep`].
pub trait TaskObserver: Send + Sync + 'static {
    /// The current thread has made the thread `task`, which has yet to run.
    fn before_birth(&self, task: &Task);

    /// The current thread is exiting, and is the `last` of its process or not.
    fn before_exit(&self, last: bool);

    /// The current thread is about to replace its address space by `execve`.
    fn before_exec(&self);

    /// The thread `task` is about to get another name.
    fn before_rename(&self, task: &Task);

    /// The thread `task` is about to leave its CPU for another. The scheduler's locks are held.
    fn before_migration(&self, task: &Task);

    /// The thread `task`, or its whole process, has moved to another cgroup of version 2.
    /// Interrupts are off.
    fn after_move(&self, task: &Task);

    /// The current thread has locked its address space, to do what `intent` says.
    fn before_remap(&self, mm: &LockedMm<'_>, intent: Intent);

    /// The current thread is in `umount2`, which has yet to look whether the mount is in use.
    ///
    /// This may sleep without asking.
    fn before_unmount(&self, unmount: Unmount);
}

/// Keeps a [`TaskObserver`] attached. Dropping it waits for calls in progress, so that may sleep.
pub struct Probes<T: TaskObserver> {
    _attached: Attached<T>,
}

impl<T: TaskObserver> Probes<T> {
    /// Attaches `observer`. Fails with `ENOSYS` if the kernel lacks one of the tracepoints.
    pub fn attach(observer: T) -> Result<Self> {
        let probes = [
            (c"task_newtask", Self::on_birth as *mut c_void),
            (c"sched_process_exit", Self::on_exit as *mut c_void),
            (c"sched_prepare_exec", Self::on_exec as *mut c_void),
            (c"sched_migrate_task", Self::on_migration as *mut c_void),
            (c"task_rename", Self::on_rename as *mut c_void),
            #[cfg(CONFIG_CGROUPS)]
            (c"cgroup_attach_task", Self::on_move as *mut c_void),
            (c"mmap_lock_acquire_returned", Self::on_lock as *mut c_void),
            // Unmounts have no tracepoint, and that of system calls would slow down every call.
            (c"cap_capable", Self::on_capability as *mut c_void),
        ];
        Ok(Self {
            // SAFETY: Each function has its tracepoint's ABI (there is no CFI), and takes a `T`.
            _attached: unsafe { Attached::new(observer, &probes) }?,
        })
    }

    extern "C" fn on_birth(observer: &T, task: &Task, _clone_flags: u64) {
        observer.before_birth(task);
    }

    extern "C" fn on_exit(observer: &T, _task: *mut c_void, group_dead: bool) {
        observer.before_exit(group_dead);
    }

    extern "C" fn on_exec(observer: &T, _task: *mut c_void, _binprm: *mut c_void) {
        observer.before_exec();
    }

    extern "C" fn on_migration(observer: &T, task: &Task, _destination: c_int) {
        observer.before_migration(task);
    }

    extern "C" fn on_rename(observer: &T, task: &Task, _name: *const c_void) {
        observer.before_rename(task);
    }

    #[cfg(CONFIG_CGROUPS)]
    extern "C" fn on_move(
        observer: &T,
        cgroup: *mut c_void,
        _path: *const c_void,
        task: &Task,
        _is_whole_process: bool,
    ) {
        // SAFETY: The tracepoint passes the destination.
        if unsafe { crate::shim::kext_cgroup_is_unified(cgroup) } {
            observer.after_move(task);
        }
    }

    extern "C" fn on_capability(
        observer: &T,
        _credentials: *const c_void,
        namespace: *const bindings::user_namespace,
        _granted_in: *const c_void,
        capability: c_int,
        error: c_int,
    ) {
        if error == 0 {
            // SAFETY: The tracepoint passes the namespace of the check.
            if let Some(unmount) = unsafe { Unmount::current(namespace, capability) } {
                observer.before_unmount(unmount);
            }
        }
    }

    extern "C" fn on_lock(observer: &T, mm: *mut bindings::mm_struct, write: bool, success: bool) {
        if !(write && success) {
            return;
        }
        // Fork's new address space and a dying one pass here too, but no thread runs in them.
        if let Some(own) = current!().mm().filter(|own| own.as_raw() == mm) {
            // SAFETY: This thread holds the write lock, and changes nothing until we return.
            observer.before_remap(&unsafe { LockedMm::assume_locked(own) }, remap::intent());
        }
    }
}
