// SPDX-License-Identifier: GPL-2.0

//! The sample sources, and the choice between them.

#[cfg(not(CONFIG_S390))]
use crate::counters::{
    settings::{
        is_selected,
        select, //
    },
    Counters as Hardware, //
};
use crate::timer::Timer;
use kernel::prelude::*;
// s390's counters cannot interrupt.
#[cfg(CONFIG_S390)]
use oprofile_glue::{
    is_selected,
    select,
    Facility as Hardware, //
};
use sample_source::Source;

pub(crate) static ALL: [&dyn Source; 2] = [&Hardware, &Timer];

/// The source that the next run uses.
pub(crate) fn selected() -> &'static dyn Source {
    if timer_is_selected() {
        &Timer
    } else {
        &Hardware
    }
}

pub(crate) fn timer_is_selected() -> bool {
    !is_selected()
}

/// Fails with `EINVAL` if there is no alternative to the timer.
pub(crate) fn select_timer(timer: bool) -> Result {
    select(!timer)
}
