// SPDX-License-Identifier: GPL-2.0

//! The measurement-alert external interruption.

use core::ptr;
use kernel::{
    bindings,
    error::to_result,
    interrupt::LocalInterruptDisabled,
    prelude::*,
    sync::{
        atomic::{
            Acquire,
            Atomic,
            Full,
            Release, //
        },
        rcu,
        Arc, //
    }, //
};

const CODE: u16 = bindings::EXT_IRQ_MEASURE_ALERT as u16;
const SUBCLASS: bindings::irq_subclass = bindings::irq_subclass_IRQ_SUBCLASS_MEASUREMENT_ALERT;

/// The registered handler. External interruptions pass no pointer, so there can be only one.
static HANDLER: Atomic<*mut c_void> = Atomic::new(ptr::null_mut());

/// Receives measurement alerts, those of the counter facility included.
pub trait Handler: Send + Sync + 'static {
    /// Runs in the interruption, on the CPU that raised it.
    fn alert(&self, here: &LocalInterruptDisabled, parameter: u32);
}

/// Lets measurement alerts through on all CPUs, until it is dropped.
///
/// # Invariants
///
/// We hold one count of the subclass.
pub struct Subclass(());

impl Subclass {
    /// Whether anything holds the subclass open.
    pub fn is_open() -> bool {
        // SAFETY: It only reads a control register.
        unsafe { crate::shim::kext_measurement_alerts_open() }
    }

    /// Opens the subclass. Alerts that have been pending arrive now.
    pub fn open() -> Self {
        // SAFETY: The subclass is a valid one.
        unsafe { bindings::irq_subclass_register(SUBCLASS) };
        // INVARIANT: We have just taken a count.
        Self(())
    }
}

impl Drop for Subclass {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, we hold a count.
        unsafe { bindings::irq_subclass_unregister(SUBCLASS) };
    }
}

/// Keeps a [`Handler`] registered. Dropping it waits for calls in progress, so that may sleep.
///
/// # Invariants
///
/// [`HANDLER`] points to our `T`, and `callback` is registered.
pub struct Registration<T: Handler> {
    /// Kept, because a generic function can have another address in each crate that names it.
    callback: bindings::ext_int_handler_t,
    _handler: Arc<T>,
}

impl<T: Handler> Registration<T> {
    /// Registers `handler`. Fails with `EBUSY` while another is registered.
    pub fn new(handler: Arc<T>) -> Result<Self> {
        let pointer = Arc::as_ptr(&handler).cast_mut().cast();
        HANDLER
            .cmpxchg(ptr::null_mut(), pointer, Full)
            .map_err(|_| EBUSY)?;
        let callback: bindings::ext_int_handler_t = Some(Self::callback);
        // SAFETY: `HANDLER` points to a `T` until `drop` has waited for the last call.
        to_result(unsafe { bindings::register_external_irq(CODE, callback) })
            .inspect_err(|_| HANDLER.store(ptr::null_mut(), Release))?;
        // INVARIANT: Both were just established.
        Ok(Self {
            callback,
            _handler: handler,
        })
    }

    /// # Safety
    ///
    /// Interrupts must be off, and [`HANDLER`] must point to a `T`.
    unsafe extern "C" fn callback(_: bindings::ext_code, parameter: c_uint, _: c_ulong) {
        // SAFETY: By the safety requirements.
        let (handler, here) = unsafe {
            (
                &*HANDLER.load(Acquire).cast::<T>(),
                LocalInterruptDisabled::assume_disabled(),
            )
        };
        handler.alert(here, parameter);
    }
}

impl<T: Handler> Drop for Registration<T> {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, `callback` is registered.
        unsafe { bindings::unregister_external_irq(CODE, self.callback) };
        // Handlers run under RCU, and unregistering does not wait for them.
        rcu::synchronize_rcu();
        HANDLER.store(ptr::null_mut(), Release);
    }
}
