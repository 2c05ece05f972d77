// SPDX-License-Identifier: GPL-2.0

//! The tokens that have been given out, and the modules that own them.
//!
//! A token is the index of a slot, and a serial number that is never used again.

use super::{
    count::{
        CountConfig,
        SharedCount, //
    },
    header::OPROFILE_COUNTER_MAX_TOKENS,
    hotplug::CountHotplug, //
};
use kernel::{
    prelude::*,
    sync::Arc, //
};
use kext::{
    modules::{
        self,
        Change, //
    },
    rcu::Slot,
    ticks::Ticks, //
};

const MAX_TOKENS: usize = OPROFILE_COUNTER_MAX_TOKENS as usize;

/// The address of a module, which only tells it from others. Built-in code has zero.
type Owner = usize;

/// The part of a token that calls in any context can reach.
struct TokenEntry {
    token: u64,
    owner: Owner,
    count: Arc<SharedCount>,
}

static ENTRIES: [Slot<TokenEntry>; MAX_TOKENS] = [const { Slot::new() }; MAX_TOKENS];

/// The registrations that keep a token counting. Dropping them releases the token.
struct Allocation {
    token: u64,
    owner: Owner,
    _ticks: Ticks<SharedCount>,
    cpus: kext_base::hotplug::Registration<CountHotplug>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        slot_of(self.token).replace(None);
    }
}

struct Registry {
    allocations: KVec<Allocation>,
    issued: u64,
}

kernel::sync::global_lock! {
    // SAFETY: `Service::new` runs in the module's init, before any other module can call us.
    unsafe(uninit) static REGISTRY: Mutex<Registry> = Registry { allocations: KVec::new(), issued: 0 };
}

fn slot_of(token: u64) -> &'static Slot<TokenEntry> {
    &ENTRIES[token as usize % MAX_TOKENS]
}

pub(super) fn acquire(owner: Owner, config: CountConfig) -> Result<u64> {
    let mut registry = REGISTRY.lock();
    let first = (registry.issued + 1) * MAX_TOKENS as u64;
    let is_free = |token: &u64| slot_of(*token).with(|_| ()).is_none();
    let token = (first..first + MAX_TOKENS as u64)
        .find(is_free)
        .ok_or(EMFILE)?;

    let count = SharedCount::new(config)?;
    let hotplug_handler = CountHotplug::new(count.clone())?;
    // The kernel has few hotplug states to give away, so all tokens share one.
    let cpus = match registry.allocations.first() {
        Some(other) => other.cpus.new_in_same_state(hotplug_handler.clone()),
        None => kext_base::hotplug::Registration::new(
            c"oprofile/counter_api:online",
            hotplug_handler.clone(),
        ),
    }?;
    hotplug_handler.start()?;
    let allocation = Allocation {
        token,
        owner,
        _ticks: Ticks::attach(count.clone())?,
        cpus,
    };
    let entry = KBox::new(
        TokenEntry {
            token,
            owner,
            count,
        },
        GFP_KERNEL,
    )?;
    registry.allocations.push(allocation, GFP_KERNEL)?;
    registry.issued += 1;
    slot_of(token).replace(Some(entry));
    Ok(token)
}

/// Safe in an NMI.
pub(super) fn with_count<R>(
    owner: Owner,
    token: u64,
    function: impl FnOnce(&SharedCount) -> Result<R>,
) -> Result<R> {
    let call = |entry: &TokenEntry| match (entry.token == token, entry.owner == owner) {
        (false, _) => Err(ESTALE),
        (true, false) => Err(EPERM),
        (true, true) => function(&entry.count),
    };
    slot_of(token).with(call).unwrap_or(Err(ESTALE))
}

pub(super) fn release(owner: Owner, token: u64) -> Result {
    let mut registry = REGISTRY.lock();
    with_count(owner, token, |_| Ok(()))?;
    registry
        .allocations
        .retain(|allocation| allocation.token != token);
    Ok(())
}

/// Releases what a module has forgotten, before an overflow can call its freed code.
struct UnloadNotifier;

impl modules::ModuleObserver for UnloadNotifier {
    fn module_changes(&self, change: Change, module: &modules::Module) {
        if matches!(change, Change::Going) {
            REGISTRY
                .lock()
                .allocations
                .retain(|allocation| allocation.owner != module.address);
        }
    }
}

/// Tokens can be had for as long as this exists.
pub(crate) struct Service {
    _unloads: Pin<KBox<modules::Notifier<UnloadNotifier>>>,
}

impl Service {
    /// # Safety
    ///
    /// It must be called once, and before any other function of this file.
    pub(crate) unsafe fn new() -> Result<Self> {
        // SAFETY: By the safety requirements.
        unsafe { REGISTRY.init() };
        Ok(Self {
            _unloads: modules::Notifier::new(Arc::new(UnloadNotifier, GFP_KERNEL)?)?,
        })
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        REGISTRY.lock().allocations = KVec::new();
    }
}
