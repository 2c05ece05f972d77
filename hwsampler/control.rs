// SPDX-License-Identifier: GPL-2.0

//! The state of one CPU's sampler.
//!
//! Of the transitions that the facility has, this uses only those that perf's driver uses too: it
//! never loads the controls of an active sampler, and resumes only at a cursor that it has queried.
//! The cursor of an active sampler only tells whose ring is in use; it is never loaded.

use crate::{
    facility::{
        self,
        Alert,
        Cursor,
        Info, //
    },
    fault::{
        Fault,
        SharedFaults, //
    },
    ring::Ring, //
};
use kernel::{
    interrupt::LocalInterruptDisabled,
    prelude::*,
    sync::{
        new_mutex,
        new_spinlock_irq,
        Arc,
        Mutex,
        SpinLockIrq, //
    },
    time::{
        delay::fsleep,
        Delta,
        Instant,
        Monotonic, //
    }, //
};

/// The operands with which a sampler was activated.
#[derive(Clone, Copy)]
struct Loaded {
    interval: u64,
    cursor: Cursor,
}

enum State {
    /// Disabled, and able to go on from this cursor.
    Off(Cursor),
    /// Enabled.
    On(Loaded),
    /// Disabled after a fault. Its cursor is lost, so it cannot go on.
    Failed,
    /// The sampler would not stop.
    Stuck,
}

/// A ring, and the sampler that fills it.
///
/// Methods that take `here` must be called on the CPU that the ring belongs to.
///
/// # Invariants
///
/// The hardware uses the ring only while the state is `On` or `Stuck`.
#[pin_data(PinnedDrop)]
pub(crate) struct Control {
    ring: Arc<Ring>,
    #[pin]
    state: SpinLockIrq<State>,
    #[pin]
    last_pause: Mutex<Instant<Monotonic>>,
}

impl Control {
    pub(crate) fn new(ring: Arc<Ring>) -> Result<Pin<KBox<Self>>> {
        let state = State::Off(ring.tables().origin());
        let init = pin_init!(Self {
            ring,
            state <- new_spinlock_irq!(state),
            last_pause <- new_mutex!(Instant::now()),
        });
        KBox::pin_init(init, GFP_KERNEL)
    }

    pub(crate) fn ring(&self) -> &Ring {
        &self.ring
    }

    pub(crate) fn start(&self, here: &LocalInterruptDisabled, interval: u64) -> Result {
        let mut state = self.state.lock_with(here);
        let State::Off(cursor) = *state else {
            return Err(EIO);
        };
        let found = facility::query(here)?.state;
        if found.enabled() || found.diagnostic_enabled() {
            return Err(EBUSY);
        }
        *state = self.activate(here, interval, cursor);
        match *state {
            State::On(_) => Ok(()),
            _ => Err(EIO),
        }
    }

    pub(crate) fn stop(&self, here: &LocalInterruptDisabled, faults: &SharedFaults) {
        let mut state = self.state.lock_with(here);
        if let State::On(loaded) = *state {
            *state = match self.pause(here, loaded) {
                Ok(cursor) => self.disable(here, State::Off(cursor)),
                Err(fault) => self.fail(here, fault, faults),
            };
        }
    }

    pub(crate) fn is_running(&self, here: &LocalInterruptDisabled) -> bool {
        self.check_running(here).is_ok()
    }

    /// Sleeps until the sampler, if it is on, has run undisturbed for `time`.
    pub(crate) fn wait_after_last_pause(&self, time: Delta) {
        let mut last_pause = self.last_pause.lock();
        let is_on = matches!(*self.state.lock(), State::On(_));
        let left = time - last_pause.elapsed();
        if is_on && !left.is_negative() {
            fsleep(left);
        }
        *last_pause = Instant::now();
    }

    /// Runs `function` while the sampler stores nothing, and then goes on, at `new_interval` if
    /// there is one.
    pub(crate) fn while_paused<R>(
        &self,
        here: &LocalInterruptDisabled,
        faults: &SharedFaults,
        new_interval: Option<u64>,
        function: impl FnOnce() -> R,
    ) -> R {
        let mut state = self.state.lock_with(here);
        let State::On(loaded) = *state else {
            return function();
        };
        match self.pause(here, loaded) {
            Ok(cursor) => {
                let result = function();
                *state = self.activate(here, new_interval.unwrap_or(loaded.interval), cursor);
                if !matches!(*state, State::On(_)) {
                    faults.add(Fault::Refused);
                }
                result
            }
            Err(fault) => {
                *state = self.fail(here, fault, faults);
                function()
            }
        }
    }

    pub(crate) fn handle(
        &self,
        here: &LocalInterruptDisabled,
        alert: Alert,
        faults: &SharedFaults,
    ) {
        let mut state = self.state.lock_with(here);
        if !matches!(*state, State::On(_)) {
            return;
        }
        if alert.data_lost() {
            faults.add(Fault::DataLost);
        }
        if alert.ring_is_broken() {
            *state = self.fail(here, Fault::BrokenRing, faults);
        } else if let Err(fault) = self.check_running(here) {
            *state = self.fail(here, fault, faults);
        }
    }

    fn is_ours(&self, info: &Info) -> bool {
        info.state.enabled() && self.ring.tables().contain(info.cursor)
    }

    fn check_running(&self, here: &LocalInterruptDisabled) -> Result<(), Fault> {
        let info = facility::query(here).map_err(|_| Fault::Refused)?;
        if !info.state.authorized() {
            Err(Fault::Unauthorized)
        } else if !self.is_ours(&info) {
            Err(Fault::TakenOver)
        } else if !info.state.active() {
            Err(Fault::Refused)
        } else {
            Ok(())
        }
    }

    fn pause(&self, here: &LocalInterruptDisabled, loaded: Loaded) -> Result<Cursor, Fault> {
        self.check_running(here)?;
        // The sampler ignores this stale cursor, as it does perf's, and keeps its place.
        facility::deactivate(here, loaded.interval, loaded.cursor)
            .and_then(|()| facility::query(here))
            .ok()
            .filter(|info| self.is_ours(info))
            .map(|info| info.cursor)
            .ok_or(Fault::Refused)
    }

    fn activate(&self, here: &LocalInterruptDisabled, interval: u64, cursor: Cursor) -> State {
        // SAFETY: The cursor is our ring's origin, or where the sampler stood in that ring. The
        // caller stores the state that we return, so `drop` knows whether the ring is in use.
        let loaded = unsafe { facility::activate(here, interval, cursor) };
        if loaded.is_ok() && self.check_running(here).is_ok() {
            State::On(Loaded { interval, cursor })
        } else {
            self.disable(here, State::Off(cursor))
        }
    }

    /// Returns `then` once the sampler has let go of our ring. Another user's is left alone.
    fn disable(&self, here: &LocalInterruptDisabled, then: State) -> State {
        let in_use = || facility::query(here).map_or(true, |info| self.is_ours(&info));
        if in_use() && (facility::disable(here).is_err() || in_use()) {
            State::Stuck
        } else {
            then
        }
    }

    fn fail(&self, here: &LocalInterruptDisabled, fault: Fault, faults: &SharedFaults) -> State {
        faults.add(fault);
        // A broken ring may have led the cursor astray, so that `disable` would not know it.
        if fault == Fault::BrokenRing && facility::disable(here).is_err() {
            return State::Stuck;
        }
        self.disable(here, State::Failed)
    }
}

#[pinned_drop]
impl PinnedDrop for Control {
    fn drop(self: Pin<&mut Self>) {
        if matches!(*self.state.lock(), State::On(_) | State::Stuck) {
            pr_err!("a CPU would not stop sampling; its buffer stays allocated\n");
            core::mem::forget(self.ring.clone());
        }
    }
}
