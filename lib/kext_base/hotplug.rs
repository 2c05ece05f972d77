// SPDX-License-Identifier: GPL-2.0

//! Keeping something running on every online CPU.

use kernel::{
    bindings,
    container_of,
    cpu::CpuId,
    error::{
        from_result,
        to_result, //
    },
    prelude::*,
    sync::Arc,
    types::Opaque, //
};

/// Something that runs on each CPU. Both methods are called on `cpu` itself, and may sleep.
///
/// The hotplug lock is held, so they must not take it or wait for anybody who does.
pub trait Hotplug: Send + Sync + 'static {
    /// Starts on `cpu`. An error fails the registration or, later, keeps the CPU offline.
    fn online(&self, cpu: CpuId) -> Result;

    /// Undoes a successful [`Hotplug::online`].
    fn offline(&self, cpu: CpuId);
}

struct Instance<T> {
    node: Opaque<bindings::hlist_node>,
    handler: Arc<T>,
}

/// # Invariants
///
/// The number is that of a multi-instance hotplug state of our own.
struct HotplugState(bindings::cpuhp_state);

impl Drop for HotplugState {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, it is ours. Each instance would have held it.
        unsafe { bindings::__cpuhp_remove_state(self.0, false) };
    }
}

/// Starts a [`Hotplug`] on all CPUs, present and future, and stops it on all when dropped.
///
/// # Invariants
///
/// `state` has the callbacks for `T`, and `instance` is one of its instances.
pub struct Registration<T: Hotplug> {
    state: Arc<HotplugState>,
    instance: Pin<KBox<Instance<T>>>,
}

// SAFETY: The instance can be removed from any thread, and `T` is `Send` and `Sync`.
unsafe impl<T: Hotplug> Send for Registration<T> {}
// SAFETY: No method that takes `&self` touches the instance.
unsafe impl<T: Hotplug> Sync for Registration<T> {}

impl<T: Hotplug> Registration<T> {
    /// Starts `handler` on every online CPU. If one fails, those before it are stopped again.
    pub fn new(name: &'static CStr, handler: Arc<T>) -> Result<Self> {
        type Multi = unsafe extern "C" fn(c_uint, *mut bindings::hlist_node) -> c_int;
        type Single = unsafe extern "C" fn(c_uint) -> c_int;
        // SAFETY: C casts in the same way. A multi-instance state calls them as `Multi` only.
        let [online, offline] = unsafe {
            core::mem::transmute::<[Multi; 2], [Single; 2]>([Self::online, Self::offline])
        };
        // SAFETY: `name` is static, and there is no instance yet to call back for.
        let state = unsafe {
            bindings::__cpuhp_setup_state(
                bindings::cpuhp_state_CPUHP_AP_ONLINE_DYN,
                name.as_char_ptr(),
                false,
                Some(online),
                Some(offline),
                true,
            )
        };
        to_result(state)?;

        // INVARIANT: It has just been made.
        Self::add(Arc::new(HotplugState(state), GFP_KERNEL)?, handler)
    }

    /// Starts another `handler` in this registration's hotplug state, since the kernel has few.
    pub fn new_in_same_state(&self, handler: Arc<T>) -> Result<Self> {
        Self::add(self.state.clone(), handler)
    }

    /// `state` has the callbacks for `T`.
    fn add(state: Arc<HotplugState>, handler: Arc<T>) -> Result<Self> {
        let node = Opaque::zeroed();
        let instance = KBox::pin(Instance { node, handler }, GFP_KERNEL)?;
        // SAFETY: `state` is ours, and the node is pinned until `drop` has removed it.
        to_result(unsafe {
            bindings::__cpuhp_state_add_instance(state.0, instance.node.get(), true)
        })?;
        // INVARIANT: It has just been added.
        Ok(Self { state, instance })
    }

    /// # Safety
    ///
    /// `node` must belong to an `Instance<T>` that outlives `'a`.
    unsafe fn handler<'a>(node: *mut bindings::hlist_node) -> &'a T {
        // SAFETY: By the safety requirements.
        unsafe { &(*container_of!(Opaque::cast_from(node), Instance<T>, node)).handler }
    }

    /// # Safety
    ///
    /// `node` must be the one that `add` added.
    unsafe extern "C" fn online(cpu: c_uint, node: *mut bindings::hlist_node) -> c_int {
        // SAFETY: The instance lives until it is removed, which waits for callbacks.
        let handler = unsafe { Self::handler(node) };
        from_result(|| {
            handler
                .online(CpuId::from_u32(cpu).ok_or(EINVAL)?)
                .map(|()| 0)
        })
    }

    /// # Safety
    ///
    /// `node` must be the one that `add` added.
    unsafe extern "C" fn offline(cpu: c_uint, node: *mut bindings::hlist_node) -> c_int {
        if let Some(cpu) = CpuId::from_u32(cpu) {
            // SAFETY: The instance lives until it is removed, which waits for callbacks.
            unsafe { Self::handler(node) }.offline(cpu);
        }
        0
    }
}

impl<T: Hotplug> Drop for Registration<T> {
    fn drop(&mut self) {
        // SAFETY: By the type invariants, the instance was added to this state.
        unsafe {
            bindings::__cpuhp_state_remove_instance(self.state.0, self.instance.node.get(), true)
        };
    }
}
