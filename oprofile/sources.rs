// SPDX-License-Identifier: GPL-2.0

//! The sample sources, and the choice between them.
//!
//! Each implements [`sample_source::Source`]. The `timer` works everywhere, and is used unless one
//! of the [`SELECTABLE`] sources is selected. Those are listed in `registry`.

mod choice;
// The counters of s390 cannot interrupt, and no other machine has its sampling facility.
#[cfg(not(CONFIG_S390))]
mod counters;
#[cfg(CONFIG_S390)]
mod facility;
mod jitter;
mod queue;
mod registry;
mod selectable;
mod timer;

pub(crate) use choice::{
    knobs,
    prepare, //
};
pub(crate) use registry::{
    select_timer,
    SourceStorage,
    SELECTABLE, //
};
pub(crate) use selectable::SettingsLock;
