// SPDX-License-Identifier: GPL-2.0

//! Being told when a module is loaded or unloaded.

use crate::shim;
use core::{
    iter,
    ops::Range, //
};
use kernel::{
    bindings,
    container_of,
    error::to_result,
    prelude::*,
    sync::Arc,
    types::Opaque, //
};

/// A step in a module's life.
#[derive(Clone, Copy)]
pub enum Change {
    /// The module is listed in `/proc/modules`, and its code is about to run.
    Coming,
    /// The module's init function has returned.
    Live,
    /// The module's code has run for the last time, and is about to be freed.
    Going,
}

/// A module's name and place.
///
/// # Invariants
///
/// `raw` points to a module, and the current task is in a call of that module's notifiers.
pub struct Module {
    raw: *const c_void,
    /// The address of the `struct module`, which serves only to tell modules apart.
    pub address: usize,
    /// The module's name, padded with zero bytes.
    pub name: [u8; 56],
    /// The module's code, without what it needs only while it loads.
    pub code: Range<u64>,
    /// The code that is freed once the init function has returned.
    pub init_code: Range<u64>,
}

impl Module {
    /// The addresses and the name of each function in [`Module::init_code`].
    pub fn init_functions(&self) -> impl Iterator<Item = (Range<u64>, &[u8])> {
        let mut index = 0;
        let functions = iter::from_fn(move || {
            let mut found = shim::kext_function::default();
            // SAFETY: By the type invariants, the module is valid and its symbols stay.
            if !unsafe { shim::kext_module_next_function(self.raw, &mut index, &mut found) } {
                return None;
            }
            // SAFETY: The name is a string in the module's table, which outlives `self`.
            let name = unsafe { CStr::from_char_ptr(found.name) };
            Some((found.start..found.end, name.to_bytes()))
        });
        functions.filter(|(code, _)| self.init_code.contains(&code.start))
    }
}

/// Watches the loading of modules.
pub trait ModuleObserver: Send + Sync + 'static {
    /// Observers with a higher priority are told first.
    const PRIORITY: i32 = 0;

    /// `module` has reached the step `change`. This may sleep.
    fn module_changes(&self, change: Change, module: &Module);
}

/// Keeps a [`ModuleObserver`] registered. Dropping it waits for calls in progress, so that may
/// sleep.
///
/// # Invariants
///
/// `block` is registered, with [`Notifier::callback`] as its function.
#[pin_data(PinnedDrop)]
pub struct Notifier<T: ModuleObserver> {
    observer: Arc<T>,
    #[pin]
    block: Opaque<bindings::notifier_block>,
}

// SAFETY: A notifier can be unregistered from any thread, and `T` is `Send` and `Sync`.
unsafe impl<T: ModuleObserver> Send for Notifier<T> {}
// SAFETY: No method takes `&self`.
unsafe impl<T: ModuleObserver> Sync for Notifier<T> {}

impl<T: ModuleObserver> Notifier<T> {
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
                        priority: T::PRIORITY,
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
    /// `block` must lie in the `block` field of a `Notifier<T>`, and `module` must be valid.
    unsafe extern "C" fn callback(
        block: *mut bindings::notifier_block,
        state: c_ulong,
        module: *mut c_void,
    ) -> c_int {
        let change = match state as bindings::module_state {
            bindings::module_state_MODULE_STATE_COMING => Change::Coming,
            bindings::module_state_MODULE_STATE_LIVE => Change::Live,
            bindings::module_state_MODULE_STATE_GOING => Change::Going,
            _ => return bindings::NOTIFY_DONE as c_int,
        };
        let mut found = shim::kext_module::default();
        // SAFETY: By the safety requirements. We are alive, because `drop` waits for us.
        let this = unsafe {
            shim::kext_module_describe(module, &mut found);
            &*container_of!(Opaque::cast_from(block), Self, block)
        };
        // INVARIANT: This is such a call, and the observer only borrows the value.
        let module = Module {
            raw: module,
            address: module.addr(),
            name: found.name,
            code: found.start..found.end,
            init_code: found.init_start..found.init_end,
        };
        this.observer.module_changes(change, &module);
        bindings::NOTIFY_DONE as c_int
    }
}

#[pinned_drop]
impl<T: ModuleObserver> PinnedDrop for Notifier<T> {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: By the type invariants, it is registered.
        unsafe { shim::kext_module_notifier_unregister(self.block.get()) }
    }
}
