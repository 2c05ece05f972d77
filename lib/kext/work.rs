// SPDX-License-Identifier: GPL-2.0

//! Work that its owner can cancel, which the `kernel` crate's work items do not allow.

use crate::shim;
use kernel::{
    bindings,
    container_of,
    prelude::*,
    sync::LockClassKey,
    types::Opaque, //
};

/// Makes a [`Work`] for a job, with a lockdep class of its own.
#[macro_export]
macro_rules! new_work {
    ($job:expr) => {
        $crate::work::Work::new(
            $job,
            ::kernel::optional_name!(),
            ::kernel::static_lock_class!(),
        )
    };
}

/// What a [`Work`] does.
pub trait Job: Sized + Send + Sync + 'static {
    /// Runs in a worker thread, and may sleep. It may queue `work` again.
    fn run(&self, work: &Work<Self>);
}

/// A job that runs on the CPU that queues it, ahead of ordinary tasks.
///
/// Dropping it cancels the job and waits for it, so that may sleep.
///
/// # Invariants
///
/// `work` is initialised, with [`Work::callback`] as its function.
#[pin_data(PinnedDrop)]
pub struct Work<T: Job> {
    job: T,
    #[pin]
    work: Opaque<bindings::delayed_work>,
}

// SAFETY: A work item can be cancelled from any thread, and `T` is `Send`.
unsafe impl<T: Job> Send for Work<T> {}
// SAFETY: The workqueue functions do their own locking, and `T` is `Sync`.
unsafe impl<T: Job> Sync for Work<T> {}

impl<T: Job> Work<T> {
    /// Makes a work item that is not queued. [`new_work!`] supplies the lockdep class.
    pub fn new(
        job: T,
        name: &'static CStr,
        key: Pin<&'static LockClassKey>,
    ) -> Result<Pin<KBox<Self>>> {
        // INVARIANT: `work` is initialised here.
        let init = pin_init!(Self {
            job,
            // SAFETY: `slot` is valid for writes, and pinned. The name and the key are static.
            work <- Opaque::ffi_init(|slot| unsafe {
                shim::kext_work_init(slot, Some(Self::callback), name.as_char_ptr(), key.as_ptr())
            }),
        });
        KBox::pin_init(init, GFP_KERNEL)
    }

    /// Queues the job, unless it is queued already. Safe in an interrupt.
    pub fn queue(&self, delay_ms: u32) {
        // SAFETY: `work` is initialised, and `drop` takes it off the queue.
        unsafe { shim::kext_work_queue(self.work.get(), delay_ms) }
    }

    /// Queues the job without delay, even if it is waiting one out. Safe in an interrupt.
    pub fn queue_now(&self) {
        // SAFETY: `work` is initialised, and `drop` takes it off the queue.
        unsafe { shim::kext_work_queue_now(self.work.get()) }
    }

    /// Runs the job once more, and waits for that. The job must not wait for the caller.
    pub fn run_and_wait(&self) {
        self.queue_now();
        // SAFETY: `work` is initialised.
        unsafe { bindings::flush_delayed_work(self.work.get()) };
    }

    /// # Safety
    ///
    /// `work` must lie in the `work` field of a `Work<T>`.
    unsafe extern "C" fn callback(work: *mut bindings::work_struct) {
        // SAFETY: By the safety requirements. The `Work` is alive, because `drop` waits for us.
        let this = unsafe {
            let delayed = container_of!(work, bindings::delayed_work, work);
            &*container_of!(Opaque::cast_from(delayed), Self, work)
        };
        this.job.run(this);
    }
}

#[pinned_drop]
impl<T: Job> PinnedDrop for Work<T> {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: `work` is initialised. Once disabled, not even the job can queue it again.
        unsafe { bindings::disable_delayed_work_sync(self.work.get()) };
    }
}
