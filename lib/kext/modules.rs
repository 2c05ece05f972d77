// SPDX-License-Identifier: GPL-2.0

//! Being told when a module is loaded.

use crate::shim;
use kernel::{
    bindings,
    container_of,
    error::to_result,
    prelude::*,
    sync::Arc,
    types::Opaque, //
};

/// Watches the loading of modules.
pub trait Observer: Send + Sync + 'static {
    /// A module is listed in `/proc/modules`, and its code is about to run. May sleep.
    fn module_coming(&self);
}

/// Keeps an [`Observer`] registered. Dropping it waits for calls in progress, so that may sleep.
///
/// # Invariants
///
/// `block` is registered, with [`Notifier::callback`] as its function.
#[pin_data(PinnedDrop)]
pub struct Notifier<T: Observer> {
    observer: Arc<T>,
    #[pin]
    block: Opaque<bindings::notifier_block>,
}

// SAFETY: A notifier can be unregistered from any thread, and `T` is `Send` and `Sync`.
unsafe impl<T: Observer> Send for Notifier<T> {}

impl<T: Observer> Notifier<T> {
    /// Registers `observer`.
    pub fn new(observer: Arc<T>) -> Result<Pin<KBox<Self>>> {
        let init = try_pin_init!(Self {
            observer,
            // INVARIANT: It is registered here, last, because a call may follow at once.
            block <- Opaque::try_ffi_init(|slot: *mut bindings::notifier_block| {
                // SAFETY: `slot` is valid for writes, and pinned until `drop` has unregistered it.
                to_result(unsafe {
                    slot.write(bindings::notifier_block {
                        notifier_call: Some(Self::callback),
                        ..pin_init::zeroed()
                    });
                    shim::kext_module_notifier_register(slot)
                })
            }),
        });
        KBox::pin_init(init, GFP_KERNEL)
    }

    /// # Safety
    ///
    /// `block` must lie in the `block` field of a `Notifier<T>`.
    unsafe extern "C" fn callback(
        block: *mut bindings::notifier_block,
        state: c_ulong,
        _module: *mut c_void,
    ) -> c_int {
        if state == shim::KEXT_MODULE_COMING {
            // SAFETY: By the safety requirements. It is alive, because `drop` waits for us.
            let this = unsafe { &*container_of!(Opaque::cast_from(block), Self, block) };
            this.observer.module_coming();
        }
        bindings::NOTIFY_DONE as c_int
    }
}

#[pinned_drop]
impl<T: Observer> PinnedDrop for Notifier<T> {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: By the type invariants, it is registered.
        unsafe { shim::kext_module_notifier_unregister(self.block.get()) }
    }
}
