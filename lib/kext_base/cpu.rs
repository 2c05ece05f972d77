// SPDX-License-Identifier: GPL-2.0

//! The set of CPUs, a value for each, and running code on one of them.

use crate::shim;
use core::ops::{
    Index,
    IndexMut, //
};
use kernel::{
    bindings,
    cpu::{
        nr_cpu_ids,
        CpuId, //
    },
    cpumask::Cpumask,
    error::to_result,
    interrupt::LocalInterruptDisabled,
    prelude::*,
    sync::SetOnce, //
};

/// Every CPU id in rising order, whether or not that CPU can exist.
pub fn ids() -> impl Iterator<Item = CpuId> {
    (0..nr_cpu_ids()).filter_map(CpuId::from_u32)
}

/// The CPUs that are online. One may come or go at any moment.
pub fn online() -> impl Iterator<Item = CpuId> {
    ids().filter(|cpu| is_online(*cpu))
}

/// Whether `cpu` is online at this moment.
fn is_online(cpu: CpuId) -> bool {
    // SAFETY: The mask is a static of the kernel, which changes it atomically.
    unsafe { Cpumask::from_raw(&raw const bindings::__cpu_online_mask) }.test(cpu)
}

/// Runs `function` on `cpu` with interrupts off, and waits for it.
///
/// Fails with `ENXIO` if the CPU is offline. The caller must have interrupts on.
pub fn run_on<F, R>(cpu: CpuId, function: F) -> Result<R>
where
    F: FnOnce(&LocalInterruptDisabled) -> R + Send,
    R: Send,
{
    /// # Safety
    ///
    /// Interrupts must be off, and `call` must point to such a pair that nothing else is using.
    unsafe extern "C" fn callback<F: FnOnce(&LocalInterruptDisabled) -> R, R>(call: *mut c_void) {
        // SAFETY: By the safety requirements.
        let (function, result) = unsafe { &mut *call.cast::<(Option<F>, Option<R>)>() };
        // SAFETY: By the safety requirements, interrupts are off until we return.
        let here = unsafe { LocalInterruptDisabled::assume_disabled() };
        *result = function.take().map(|function| function(here));
    }

    let mut call = (Some(function), None::<R>);
    let argument = (&raw mut call).cast();
    // SAFETY: The callback runs with interrupts off. We wait for it, so `call` outlives it.
    to_result(unsafe {
        bindings::smp_call_function_single(cpu.into(), Some(callback::<F, R>), argument, true)
    })?;
    call.1.ok_or(ENXIO)
}

/// Whether the current hard interrupt has come to a CPU that had nothing to do.
pub fn was_idle() -> bool {
    // SAFETY: The shim only reads this CPU's state.
    unsafe { shim::kext_interrupted_idle_cpu() }
}

/// A value for each CPU id, which any CPU may use.
///
/// A machine can have hundreds of ids and two CPUs, so anything large belongs in a [`LazyPerCpu`].
///
/// # Invariants
///
/// There are `nr_cpu_ids()` values, so that indexing cannot fail.
pub struct PerCpu<T>(KVVec<T>);

impl<T> PerCpu<T> {
    /// Makes each value with `make`.
    pub fn new(
        flags: kernel::alloc::Flags,
        mut make: impl FnMut(CpuId) -> Result<T>,
    ) -> Result<Self> {
        let mut values = KVVec::with_capacity(nr_cpu_ids() as usize, flags)?;
        for cpu in ids() {
            values.push(make(cpu)?, flags)?;
        }
        // INVARIANT: `ids` yields every id.
        Ok(Self(values))
    }

    /// The values, in the order of their CPUs.
    pub fn values(&self) -> &[T] {
        &self.0
    }
}

impl<T> Index<CpuId> for PerCpu<T> {
    type Output = T;

    fn index(&self, cpu: CpuId) -> &T {
        &self.0[cpu.as_u32() as usize]
    }
}

impl<T> IndexMut<CpuId> for PerCpu<T> {
    fn index_mut(&mut self, cpu: CpuId) -> &mut T {
        &mut self.0[cpu.as_u32() as usize]
    }
}

/// A value for each CPU that has needed one. It stays when that CPU goes offline.
pub struct LazyPerCpu<T>(PerCpu<SetOnce<T>>);

impl<T> LazyPerCpu<T> {
    /// Makes a table in which no CPU has a value yet.
    pub fn new() -> Result<Self> {
        PerCpu::new(GFP_KERNEL, |_| Ok(SetOnce::new())).map(Self)
    }

    /// The value of `cpu`, if it has been made.
    pub fn get(&self, cpu: CpuId) -> Option<&T> {
        self.0[cpu].as_ref()
    }

    /// Makes the value of `cpu` if need be. Fails with `EAGAIN` while another is doing that.
    pub fn get_or_make(&self, cpu: CpuId, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        if self.get(cpu).is_none() {
            self.0[cpu].populate(make()?);
        }
        self.get(cpu).ok_or(EAGAIN)
    }
}
