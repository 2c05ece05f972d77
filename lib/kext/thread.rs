// SPDX-License-Identifier: GPL-2.0

//! A real-time thread on one CPU, which an NMI can wake.

use crate::shim;
use core::ptr::{
    self,
    NonNull, //
};
use kernel::{
    bindings,
    cpu::CpuId,
    error::from_err_ptr,
    prelude::*,
    sync::Arc,
    types::Opaque, //
};

/// Wakes a [`Thread`]. Dropping it waits for a wake-up that is on its way.
///
/// # Invariants
///
/// `raw` is initialised.
#[pin_data(PinnedDrop)]
pub struct Waker {
    #[pin]
    raw: Opaque<shim::kext_waker>,
}

// SAFETY: It belongs to no thread.
unsafe impl Send for Waker {}
// SAFETY: Its functions do their own locking.
unsafe impl Sync for Waker {}

impl Waker {
    /// Makes a waker with no wake-up pending.
    pub fn new() -> impl PinInit<Self> {
        // INVARIANT: `raw` is initialised here.
        pin_init!(Self {
            // SAFETY: `slot` is valid for writes, and pinned.
            raw <- Opaque::ffi_init(|slot| unsafe { shim::kext_waker_init(slot) }),
        })
    }

    /// Wakes the thread once this CPU takes interrupts again. Safe in an NMI.
    pub fn wake(&self) {
        // SAFETY: `raw` is initialised, and `drop` waits for what this queues.
        unsafe { shim::kext_waker_wake(self.raw.get()) }
    }
}

#[pinned_drop]
impl PinnedDrop for Waker {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: `raw` is initialised, and nobody can call `wake` any more.
        unsafe { shim::kext_waker_sync(self.raw.get()) }
    }
}

/// What a [`Thread`] does.
pub trait ThreadFn: Send + Sync + 'static {
    /// The waker that the thread waits for.
    fn waker(&self) -> &Waker;

    /// Runs at the start and after each wake-up, and may sleep.
    ///
    /// Returns the milliseconds after which it is to run even without a wake-up.
    fn run(&self) -> Option<u32>;
}

/// A kernel thread that runs ahead of all ordinary tasks. Dropping it waits for its end.
///
/// # Invariants
///
/// `task` is a kernel thread that has `function` for its data, and does not end by itself.
pub struct Thread<T: ThreadFn> {
    task: NonNull<bindings::task_struct>,
    _function: Arc<T>,
}

// SAFETY: It can be stopped from any thread, and `T` is `Send` and `Sync`.
unsafe impl<T: ThreadFn> Send for Thread<T> {}

impl<T: ThreadFn> Thread<T> {
    /// Starts a thread that is called `name`, a slash and the number of `cpu`.
    pub fn spawn(name: &CStr, cpu: CpuId, function: Arc<T>) -> Result<Self> {
        let (name, data) = (name.as_char_ptr(), ptr::from_ref::<T>(&function).cast_mut());
        // SAFETY: `name` is a C string. `drop` stops the thread before it lets go of `function`.
        let task = from_err_ptr(unsafe {
            shim::kext_thread_start(Some(Self::main), data.cast(), name, cpu.as_u32())
        })?;
        // INVARIANT: `main` returns only once it has been told to.
        Ok(Self {
            task: NonNull::new(task).ok_or(EIO)?,
            _function: function,
        })
    }

    /// # Safety
    ///
    /// This must be a kernel thread, and `function` must point to a `T` that outlives it.
    unsafe extern "C" fn main(function: *mut c_void) -> c_int {
        // SAFETY: By the safety requirements.
        let function = unsafe { &*function.cast::<T>() };
        // SAFETY: The waker is initialised, and this is a kernel thread.
        while unsafe {
            shim::kext_waker_wait(
                function.waker().raw.get(),
                function.run().map_or(-1, i64::from),
            )
        } {}
        0
    }
}

impl<T: ThreadFn> Drop for Thread<T> {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, the thread has not ended.
        unsafe { shim::kext_thread_stop(self.task.as_ptr()) }
    }
}
