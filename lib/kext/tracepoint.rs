// SPDX-License-Identifier: GPL-2.0

//! Attaching functions to the kernel's tracepoints.

use core::ptr::{
    self,
    NonNull, //
};
use kernel::{
    bindings,
    error::to_result,
    prelude::*, //
};

/// Probes that share their data. Dropping it waits for calls in progress, so that may sleep.
pub(crate) struct Attached<T> {
    probes: KVec<Probe>,
    data: KBox<T>,
}

impl<T: Sync> Attached<T> {
    /// Fails with `ENOSYS` if the kernel lacks one of the tracepoints.
    ///
    /// # Safety
    ///
    /// Each function must take a `&T`, and then the arguments of the tracepoint beside it.
    pub(crate) unsafe fn new(data: T, probes: &[(&CStr, *mut c_void)]) -> Result<Self> {
        let mut this = Self {
            probes: KVec::with_capacity(probes.len(), GFP_KERNEL)?,
            data: KBox::new(data, GFP_KERNEL)?,
        };
        let data = ptr::from_ref::<T>(&this.data).cast_mut().cast();
        for (name, function) in probes {
            // SAFETY: By the safety requirements. `drop` keeps the data until the last call is
            // over.
            let probe = unsafe { Probe::register(name, *function, data) }?;
            this.probes.push(probe, GFP_KERNEL)?;
        }
        Ok(this)
    }
}

impl<T> Drop for Attached<T> {
    fn drop(&mut self) {
        self.probes.clear();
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
