// SPDX-License-Identifier: GPL-2.0

//! The sources that this architecture has beside the timer, and which of them is selected.

#[cfg(not(CONFIG_S390))]
use super::counters;
use super::selectable::SelectableSource;
use kernel::prelude::*;

/// The sources that can take the timer's place. If several are selected, the first is used.
pub(crate) static SELECTABLE: &[&dyn SelectableSource] = &[
    #[cfg(CONFIG_S390)]
    &oprofile_glue::Facility,
    #[cfg(not(CONFIG_S390))]
    &counters::Counters,
];

/// The source that the next run uses, or `None` for the timer.
pub(super) fn selected() -> Option<&'static dyn SelectableSource> {
    SELECTABLE
        .iter()
        .copied()
        .find(|source| source.is_selected())
}

/// Selects the timer, or else the first other source that can sample.
///
/// Fails with `EINVAL` if there is no such source.
pub(crate) fn select_timer(timer: bool) -> Result {
    let mut sources = SELECTABLE.iter();
    if timer {
        sources.try_for_each(|source| source.select(false))
    } else if sources.any(|source| source.select(true).is_ok()) {
        Ok(())
    } else {
        Err(EINVAL)
    }
}

/// The sources can be used for as long as this exists. Dropping it frees their settings.
pub(crate) struct SourceStorage {
    #[cfg(not(CONFIG_S390))]
    _counters: counters::Storage,
}

impl SourceStorage {
    /// # Safety
    ///
    /// This must be called once, and before any source is used.
    pub(crate) unsafe fn new() -> Self {
        Self {
            #[cfg(not(CONFIG_S390))]
            // SAFETY: By the safety requirements.
            _counters: unsafe { counters::Storage::new() },
        }
    }
}
