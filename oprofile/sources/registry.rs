// SPDX-License-Identifier: GPL-2.0

//! The hardware sources of this architecture, and which of them is selected.

#[cfg(not(CONFIG_S390))]
use super::counters;
use super::hardware::HardwareSource;
use kernel::prelude::*;

/// The sources that can take the timer's place. If several are selected, the first is used.
pub(crate) static HARDWARE: &[&dyn HardwareSource] = &[
    #[cfg(CONFIG_S390)]
    &oprofile_glue::Facility,
    #[cfg(not(CONFIG_S390))]
    &counters::Counters,
];

/// The source that the next run uses, or `None` for the timer.
pub(super) fn selected_hardware() -> Option<&'static dyn HardwareSource> {
    HARDWARE.iter().copied().find(|source| source.is_selected())
}

/// Selects the timer, or else the first hardware source that can sample.
///
/// Fails with `EINVAL` if there is no such source.
pub(crate) fn select_timer(timer: bool) -> Result {
    let mut sources = HARDWARE.iter();
    if timer {
        sources.try_for_each(|source| source.select(false))
    } else if sources.any(|source| source.select(true).is_ok()) {
        Ok(())
    } else {
        Err(EINVAL)
    }
}

/// The sources can be used for as long as this exists. Dropping it frees their settings.
pub(crate) struct Settings {
    #[cfg(not(CONFIG_S390))]
    _counters: counters::Storage,
}

impl Settings {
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
