// SPDX-License-Identifier: GPL-2.0

//! Answering the `lookup_dcookie` system call, on a kernel that has been patched to have it.

use crate::{
    path::OwnedPath,
    shim, //
};
use kernel::{
    bindings,
    error::{
        from_result,
        to_result, //
    },
    prelude::*,
    sync::Arc, //
};

/// Knows what cookies stand for.
pub trait Resolver: Send + Sync + 'static {
    /// Fails with `EINVAL` for an unknown cookie. May sleep.
    fn resolve(&self, cookie: u64) -> Result<OwnedPath>;
}

/// Keeps a [`Resolver`] registered. Dropping it waits for a call in progress, so that may sleep.
///
/// # Invariants
///
/// Our `T` is registered, as far as the kernel has the system call.
pub struct Registration<T: Resolver>(#[expect(dead_code)] Arc<T>);

impl<T: Resolver> Registration<T> {
    /// Fails with `EBUSY` while another is registered.
    pub fn new(resolver: Arc<T>) -> Result<Self> {
        let data = Arc::as_ptr(&resolver).cast_mut().cast();
        // SAFETY: `data` points to a `T` until `drop` has waited for the last call.
        to_result(unsafe { shim::kext_dcookie_register(Some(Self::lookup), data) })?;
        // INVARIANT: The registration succeeded.
        Ok(Self(resolver))
    }

    /// # Safety
    ///
    /// `data` must point to a `T`, and `path` must be valid for writes.
    unsafe extern "C" fn lookup(
        data: *mut c_void,
        cookie: u64,
        path: *mut bindings::path,
    ) -> c_int {
        from_result(|| {
            // SAFETY: By the safety requirements.
            unsafe { path.write((*data.cast::<T>()).resolve(cookie)?.into_raw()) };
            Ok(0)
        })
    }
}

impl<T: Resolver> Drop for Registration<T> {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, what is registered is ours.
        unsafe { shim::kext_dcookie_unregister() }
    }
}
