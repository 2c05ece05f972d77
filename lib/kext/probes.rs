// SPDX-License-Identifier: GPL-2.0

//! Being told just before a task begins, or its address space changes or goes away.

use crate::{
    mm::{
        Intent,
        LockedMm, //
    },
    remap, //
};
use core::ptr::{
    self,
    NonNull, //
};
use kernel::{
    bindings,
    error::to_result,
    prelude::*,
    task::Task, //
};

/// Watches all tasks. No method may assume that it can sleep.
pub trait Observer: Send + Sync + 'static {
    /// The current thread has made the thread `task`, which has yet to run.
    fn before_birth(&self, task: &Task);

    /// The current thread is exiting, and is the `last` of its process or not.
    fn before_exit(&self, last: bool);

    /// The current thread is about to replace its address space by `execve`.
    fn before_exec(&self);

    /// The current thread has locked its address space, to do what `intent` says.
    fn before_remap(&self, mm: &LockedMm<'_>, intent: Intent);
}

/// Keeps an [`Observer`] attached. Dropping it waits for calls in progress, so that may sleep.
pub struct Probes<T: Observer> {
    attached: KVec<Probe>,
    observer: KBox<T>,
}

impl<T: Observer> Probes<T> {
    /// Attaches `observer`. Fails with `ENOSYS` if the kernel lacks one of the tracepoints.
    pub fn attach(observer: T) -> Result<Self> {
        let probes = [
            (c"task_newtask", Self::on_birth as *mut c_void),
            (c"sched_process_exit", Self::on_exit as *mut c_void),
            (c"sched_prepare_exec", Self::on_exec as *mut c_void),
            (c"mmap_lock_acquire_returned", Self::on_lock as *mut c_void),
        ];
        let mut this = Self {
            attached: KVec::with_capacity(probes.len(), GFP_KERNEL)?,
            observer: KBox::new(observer, GFP_KERNEL)?,
        };
        let data = ptr::from_ref::<T>(&this.observer).cast_mut().cast();
        for (name, function) in probes {
            // SAFETY: Each function has its tracepoint's prototype and takes a `T`, which `drop`
            // keeps until the last call has returned.
            let probe = unsafe { Probe::register(name, function, data) }?;
            this.attached.push(probe, GFP_KERNEL)?;
        }
        Ok(this)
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

impl<T: Observer> Drop for Probes<T> {
    fn drop(&mut self) {
        self.attached.clear();
        // SAFETY: It only waits.
        unsafe { crate::shim::kext_tracepoint_synchronize() };
    }
}

/// # Invariants
///
/// `function` and `data` are registered with `tracepoint`.
struct Probe {
    tracepoint: NonNull<bindings::tracepoint>,
    function: *mut c_void,
    data: *mut c_void,
}

// SAFETY: A probe can be unregistered from any thread.
unsafe impl Send for Probe {}

impl Probe {
    /// # Safety
    ///
    /// `function` must take `data` and then the tracepoint's arguments. `data` must stay valid
    /// until the probe has been dropped and the tracepoints synchronised.
    unsafe fn register(name: &CStr, function: *mut c_void, data: *mut c_void) -> Result<Self> {
        let tracepoint = find_tracepoint(name).ok_or(ENOSYS)?;
        // SAFETY: The tracepoint is static; the rest holds by the safety requirements.
        to_result(unsafe {
            bindings::tracepoint_probe_register(tracepoint.as_ptr(), function, data)
        })?;
        // INVARIANT: The registration succeeded.
        Ok(Self {
            tracepoint,
            function,
            data,
        })
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, this probe is registered.
        unsafe {
            bindings::tracepoint_probe_unregister(
                self.tracepoint.as_ptr(),
                self.function,
                self.data,
            )
        };
    }
}

/// The scheduler's tracepoints are not exported, so they have to be found by name.
fn find_tracepoint(name: &CStr) -> Option<NonNull<bindings::tracepoint>> {
    type Search<'a> = (&'a CStr, Option<NonNull<bindings::tracepoint>>);

    /// # Safety
    ///
    /// `tracepoint` must be valid, and `search` must point to a `Search` that nothing else uses.
    unsafe extern "C" fn visit(tracepoint: *mut bindings::tracepoint, search: *mut c_void) {
        // SAFETY: By the safety requirements. Every tracepoint has a static name.
        let ((wanted, found), name) = unsafe {
            (
                &mut *search.cast::<Search<'_>>(),
                CStr::from_char_ptr((*tracepoint).name),
            )
        };
        if name == *wanted {
            *found = NonNull::new(tracepoint);
        }
    }

    let mut search: Search<'_> = (name, None);
    // SAFETY: `visit` is called before this returns, while `search` is alive.
    unsafe { bindings::for_each_kernel_tracepoint(Some(visit), (&raw mut search).cast()) };
    search.1
}
