// SPDX-License-Identifier: GPL-2.0

//! A value that can be replaced while an NMI is using it.

use core::{
    marker::PhantomData,
    ptr, //
};
use kernel::{
    prelude::*,
    sync::{
        atomic::{
            Acquire,
            Atomic,
            Full, //
        },
        rcu, //
    }, //
};

/// # Invariants
///
/// `value` is null, or from [`KBox::into_raw`]. While the slot is shared, a value is freed
/// only a grace period after it was replaced.
pub struct Slot<T: Send + Sync> {
    value: Atomic<*mut T>,
    _owns: PhantomData<KBox<T>>,
}

// SAFETY: `T` is `Send`.
unsafe impl<T: Send + Sync> Send for Slot<T> {}
// SAFETY: Other threads can borrow the value or drop it, and `T` is `Sync` and `Send`.
unsafe impl<T: Send + Sync> Sync for Slot<T> {}

impl<T: Send + Sync> Slot<T> {
    /// Makes an empty slot.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self {
            value: Atomic::new(ptr::null_mut()),
            _owns: PhantomData,
        }
    }

    /// Calls `function`, which must not sleep, with the value if there is one. Safe in an NMI.
    pub fn with<R>(&self, function: impl FnOnce(&T) -> R) -> Option<R> {
        let _guard = rcu::read_lock();
        // SAFETY: By the type invariants, the guard keeps it.
        unsafe { self.value.load(Acquire).as_ref() }.map(function)
    }

    /// Sleeps until the old value, if there is one, is out of use; and drops it.
    pub fn replace(&self, value: Option<KBox<T>>) {
        let old = self
            .value
            .xchg(value.map_or(ptr::null_mut(), KBox::into_raw), Full);
        if !old.is_null() {
            rcu::synchronize_rcu();
            // SAFETY: By the type invariants we own it, and nobody has it after the grace period.
            drop(unsafe { KBox::from_raw(old) });
        }
    }
}

impl<T: Send + Sync> Drop for Slot<T> {
    fn drop(&mut self) {
        let value = self.value.load(Acquire);
        if !value.is_null() {
            // SAFETY: By the type invariants we own the value. A reader would borrow the slot, so
            // there is none, and no grace period is needed.
            drop(unsafe { KBox::from_raw(value) });
        }
    }
}
