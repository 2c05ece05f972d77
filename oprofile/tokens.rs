// SPDX-License-Identifier: GPL-2.0

//! The counter API: other modules hold counters by tokens.
//!
//! A token is the index of a slot, and a serial number that is never used again.

mod c_api;
mod stopwatch;
mod tally;
mod watch;

use kernel::{
    prelude::*,
    sync::Arc, //
};
use kext::{
    hotplug,
    modules::{
        self,
        Change, //
    },
    rcu::Slot,
    ticks::Ticks, //
};
use tally::{
    Tally,
    Wish, //
};
use watch::Watch;

const MAX_TOKENS: usize = c_api::MAX_TOKENS;

/// The address of a module, which only tells it from others. Built-in code has zero.
type Owner = usize;

/// What a call in any context may need.
struct Entry {
    token: u64,
    owner: Owner,
    tally: Arc<Tally>,
}

static ENTRIES: [Slot<Entry>; MAX_TOKENS] = [const { Slot::new() }; MAX_TOKENS];

/// What keeps an entry counting.
struct Lease {
    token: u64,
    owner: Owner,
    _ticks: Ticks<Tally>,
    cpus: hotplug::Registration<Watch>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        slot_of(self.token).replace(None);
    }
}

struct Registry {
    leases: KVec<Lease>,
    issued: u64,
}

kernel::sync::global_lock! {
    // SAFETY: `Service::new` runs in the module's init, before any other module can call us.
    unsafe(uninit) static REGISTRY: Mutex<Registry> = Registry { leases: KVec::new(), issued: 0 };
}

fn slot_of(token: u64) -> &'static Slot<Entry> {
    &ENTRIES[token as usize % MAX_TOKENS]
}

fn acquire(owner: Owner, wish: Wish) -> Result<u64> {
    let mut registry = REGISTRY.lock();
    let first = (registry.issued + 1) * MAX_TOKENS as u64;
    let is_free = |token: &u64| slot_of(*token).with(|_| ()).is_none();
    let token = (first..first + MAX_TOKENS as u64)
        .find(is_free)
        .ok_or(EMFILE)?;

    let tally = Tally::new(wish)?;
    let watch = Watch::new(tally.clone())?;
    // The kernel has few hotplug states to give away, so all tokens share one.
    let cpus = match registry.leases.first() {
        Some(other) => other.cpus.beside(watch.clone()),
        None => hotplug::Registration::new(c"oprofile/tokens:online", watch.clone()),
    }?;
    watch.establish()?;
    let lease = Lease {
        token,
        owner,
        _ticks: Ticks::attach(tally.clone())?,
        cpus,
    };
    let entry = KBox::new(
        Entry {
            token,
            owner,
            tally,
        },
        GFP_KERNEL,
    )?;
    registry.leases.push(lease, GFP_KERNEL)?;
    registry.issued += 1;
    slot_of(token).replace(Some(entry));
    Ok(token)
}

/// Safe in an NMI.
fn with_tally<R>(
    owner: Owner,
    token: u64,
    function: impl FnOnce(&Tally) -> Result<R>,
) -> Result<R> {
    let call = |entry: &Entry| match (entry.token == token, entry.owner == owner) {
        (false, _) => Err(ESTALE),
        (true, false) => Err(EPERM),
        (true, true) => function(&entry.tally),
    };
    slot_of(token).with(call).unwrap_or(Err(ESTALE))
}

fn release(owner: Owner, token: u64) -> Result {
    let mut registry = REGISTRY.lock();
    with_tally(owner, token, |_| Ok(()))?;
    registry.leases.retain(|lease| lease.token != token);
    Ok(())
}

/// Releases what a module has forgotten, before an overflow can call its freed code.
struct Janitor;

impl modules::Observer for Janitor {
    fn module_changes(&self, change: Change, module: &modules::Module) {
        if matches!(change, Change::Going) {
            REGISTRY
                .lock()
                .leases
                .retain(|lease| lease.owner != module.address);
        }
    }
}

/// Tokens can be had for as long as this exists.
pub(crate) struct Service {
    _janitor: Pin<KBox<modules::Notifier<Janitor>>>,
}

impl Service {
    /// # Safety
    ///
    /// It must be called once, and before any other function of this file.
    pub(crate) unsafe fn new() -> Result<Self> {
        // SAFETY: By the safety requirements.
        unsafe { REGISTRY.init() };
        Ok(Self {
            _janitor: modules::Notifier::new(Arc::new(Janitor, GFP_KERNEL)?)?,
        })
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        REGISTRY.lock().leases = KVec::new();
    }
}
