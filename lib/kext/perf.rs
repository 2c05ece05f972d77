// SPDX-License-Identifier: GPL-2.0

//! One CPU's performance counters, through perf.

use crate::{
    irq::Frame,
    shim, //
};
use core::ptr::{
    self,
    NonNull, //
};
use kernel::{
    bindings,
    cpu::CpuId,
    error::from_err_ptr,
    prelude::*, //
};

/// An event to count. `kind`, `config` and `config1` are as in `perf_event_attr`.
#[derive(Clone, Copy, PartialEq)]
pub struct EventAttr {
    /// The PMU, or the kind of generic event.
    pub kind: u32,
    /// The event's code.
    pub config: u64,
    /// The extension of the event's code.
    pub config1: u64,
    /// Whether to count in the kernel.
    pub kernel: bool,
    /// Whether to count in programs.
    pub user: bool,
}

/// A handler of a counter's overflows.
pub trait Overflow: Send + Sync + 'static {
    /// Runs on the counter's CPU, perhaps in an NMI. So it must take no lock, and not allocate.
    ///
    /// If the counter `is_throttled`, perf has stopped it until the next tick.
    fn overflow(&self, frame: &Frame, is_throttled: bool);
}

/// What a counter has done since it was made.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// The events that the counter has counted.
    pub events: u64,
    /// For how long the counter has been on the PMU.
    pub running_ns: u64,
}

#[repr(C)]
struct OverflowContext<T> {
    raw: shim::kext_perf_handler,
    value: T,
}

/// An event that perf never rotates. It is disabled at first. Unless noted, methods may sleep.
///
/// On s390, making one and dropping it take the hotplug lock.
///
/// # Invariants
///
/// `event` is a kernel counter that we own, and `_handler` is its context.
pub struct Counter<T: Overflow> {
    event: NonNull<bindings::perf_event>,
    _handler: KBox<OverflowContext<T>>,
}

// SAFETY: perf's functions work from any thread, and `T` is `Send`.
unsafe impl<T: Overflow> Send for Counter<T> {}
// SAFETY: They do their own locking, and `T` is `Sync`.
unsafe impl<T: Overflow> Sync for Counter<T> {}

impl<T: Overflow> Counter<T> {
    /// Makes a counter that tells `handler` of every `period` events, or of none if that is zero.
    ///
    /// Fails with `EINVAL` for an event that no hardware counts, such as a tracepoint.
    pub fn new(cpu: CpuId, event: EventAttr, period: u64, handler: T) -> Result<Self> {
        let raw = shim::kext_perf_handler {
            overflow: Some(Self::overflow),
        };
        let handler = KBox::new(
            OverflowContext {
                raw,
                value: handler,
            },
            GFP_KERNEL,
        )?;
        let wanted = shim::kext_perf_attr {
            type_: event.kind,
            config: event.config,
            config1: event.config1,
            period,
            kernel: event.kernel,
            user: event.user,
        };
        let context = ptr::from_ref::<OverflowContext<T>>(&handler).cast();
        // SAFETY: `drop` releases the event before its handler.
        let event = from_err_ptr(unsafe { shim::kext_perf_create(&wanted, cpu.into(), context) })?;
        // INVARIANT: We have just made it.
        Ok(Self {
            event: NonNull::new(event).ok_or(EIO)?,
            _handler: handler,
        })
    }

    /// # Safety
    ///
    /// `handler` must be that of a live `Counter<T>`, and `regs` those of the current interrupt.
    unsafe extern "C" fn overflow(
        handler: *const shim::kext_perf_handler,
        regs: *mut bindings::pt_regs,
        is_throttled: bool,
    ) {
        // SAFETY: By the safety requirements. Both types begin with what is pointed to.
        let (handler, frame) = unsafe {
            (
                &*handler.cast::<OverflowContext<T>>(),
                &*regs.cast::<Frame>(),
            )
        };
        handler.value.overflow(frame, is_throttled);
    }

    /// Puts the counter on the PMU, and returns whether that has had room for it.
    pub fn enable(&self) -> bool {
        // SAFETY: By the type invariants, the event is valid.
        unsafe { shim::kext_perf_enable(self.event.as_ptr()) }
    }

    /// Whether the counter is on the PMU. An older pinned event can push it off. Safe in an NMI.
    pub fn is_counting(&self) -> bool {
        // SAFETY: By the type invariants, the event is valid.
        unsafe { shim::kext_perf_is_active(self.event.as_ptr()) }
    }

    /// Takes the counter off the PMU. It goes on later where it has left off.
    pub fn disable(&self) {
        // SAFETY: By the type invariants, the event is valid.
        unsafe { shim::kext_perf_disable(self.event.as_ptr()) }
    }

    /// The events so far, which on another CPU than its own may be long out of date. Safe in an
    /// NMI.
    pub fn read_here(&self) -> u64 {
        // SAFETY: By the type invariants, the event is valid.
        unsafe { shim::kext_perf_read_here(self.event.as_ptr()) }
    }

    /// Reads the counter, which interrupts its CPU if it is counting.
    pub fn read(&self) -> Reading {
        let mut running_ns = 0;
        // SAFETY: By the type invariants, the event is valid.
        let events = unsafe { shim::kext_perf_read(self.event.as_ptr(), &mut running_ns) };
        Reading { events, running_ns }
    }
}

impl<T: Overflow> Drop for Counter<T> {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, we own the event. No overflow comes after this.
        unsafe { shim::kext_perf_release(self.event.as_ptr()) }
    }
}
