// SPDX-License-Identifier: GPL-2.0

//! What the user has written to the counters' files.

use crate::uapi::*;
use kernel::prelude::*;

pub(super) const COUNTERS: usize = OPROFILE_MAX_COUNTERS as usize;
const PERF_TYPE_RAW: u64 = 4;

/// The settings in one numbered directory.
#[derive(Clone, Copy)]
pub(super) struct CounterSettings {
    pub(super) enabled: u64,
    pub(super) kind: u64,
    pub(super) event: u64,
    pub(super) unit_mask: u64,
    pub(super) extra: u64,
    pub(super) count: u64,
    pub(super) kernel: u64,
    pub(super) user: u64,
}

#[derive(Clone)]
pub(super) struct GroupSettings {
    pub(super) counters: [CounterSettings; COUNTERS],
    /// The index of the counter whose overflows end the group's turn.
    pub(super) trigger: u64,
    pub(super) overflows: u64,
}

static NEW_GROUP: GroupSettings = GroupSettings {
    counters: [CounterSettings {
        enabled: 0,
        kind: PERF_TYPE_RAW,
        event: 0,
        unit_mask: 0,
        extra: 0,
        count: 0,
        kernel: 1,
        user: 1,
    }; COUNTERS],
    trigger: 0,
    overflows: 1,
};

pub(super) struct Settings {
    /// The groups that have been written to. Without groups, the first holds the events.
    groups: KVec<Option<KBox<GroupSettings>>>,
    /// The number of groups, which may be zero.
    pub(super) count: usize,
    /// The index of the group that the files show.
    pub(super) shown: usize,
    pub(super) timeout_ms: u32,
    /// Whether the user has last asked for counters, or for the timer.
    pub(super) is_wanted: bool,
}

impl Settings {
    const DEFAULT: Self = Self {
        groups: KVec::new(),
        count: 0,
        shown: 0,
        timeout_ms: OPROFILE_DEFAULT_GROUP_TIMEOUT_MS,
        is_wanted: false,
    };

    pub(super) fn group(&self, index: usize) -> &GroupSettings {
        let written = self.groups.get(index).and_then(Option::as_deref);
        written.unwrap_or(&NEW_GROUP)
    }

    /// The groups that a start would use.
    pub(super) fn groups(&self) -> impl Iterator<Item = &GroupSettings> {
        (0..self.count.max(1)).map(|index| self.group(index))
    }

    pub(super) fn shown_mut(&mut self) -> Result<&mut GroupSettings> {
        while self.groups.len() <= self.shown {
            self.groups.push(None, GFP_KERNEL)?;
        }
        let group = &mut self.groups[self.shown];
        if group.is_none() {
            let counters = pin_init::init_array_from_fn(|index| NEW_GROUP.counters[index]);
            let (trigger, overflows) = (NEW_GROUP.trigger, NEW_GROUP.overflows);
            let fresh = pin_init::init!(GroupSettings { counters <- counters, trigger, overflows });
            *group = Some(KBox::init(fresh, GFP_KERNEL)?);
        }
        group.as_deref_mut().ok_or(ENOMEM)
    }

    /// Forgets the groups beyond `count`.
    pub(super) fn set_count(&mut self, count: usize) {
        self.count = count;
        self.groups.truncate(count.max(1));
        self.shown = self.shown.min(count.saturating_sub(1));
    }

    fn has_events(&self) -> bool {
        let mut counters = self.groups().flat_map(|group| &group.counters);
        counters.any(|counter| counter.enabled != 0)
    }
}

kernel::sync::global_lock! {
    // SAFETY: `Storage::new` runs before anything can reach the files.
    unsafe(uninit) static SETTINGS: Mutex<Settings> = Settings::DEFAULT;
}

/// The settings can be used for as long as this exists.
pub(crate) struct Storage(());

impl Storage {
    /// # Safety
    ///
    /// It must be called once, and before any other function of this file.
    pub(crate) unsafe fn new() -> Self {
        // SAFETY: By the safety requirements.
        unsafe { SETTINGS.init() };
        Self(())
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        *SETTINGS.lock() = Settings::DEFAULT;
    }
}

pub(super) fn with<R>(function: impl FnOnce(&mut Settings) -> R) -> R {
    function(&mut SETTINGS.lock())
}

/// Whether the next run is to use counters.
pub(super) fn is_selected() -> bool {
    with(|settings| settings.is_wanted && settings.has_events())
}

/// Chooses counters or not. Fails with `EINVAL` if none is enabled.
pub(super) fn select(counters: bool) -> Result {
    with(|settings| {
        if counters && !settings.has_events() {
            return Err(EINVAL);
        }
        settings.is_wanted = counters;
        Ok(())
    })
}
