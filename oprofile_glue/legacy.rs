// SPDX-License-Identifier: GPL-2.0

//! The directory `0/`, in which OProfile's own programs expect their one event.
//!
//! They use it unless `cpu_type` is `timer`. Only `kernel` and `user` have no other name.

use crate::settings::{
    interval,
    selection,
    KERNEL_KNOB,
    TABLES_KNOB,
    USER_KNOB, //
};
use kernel::prelude::*;
use sample_source::{
    Knob,
    Knobs,
    Write, //
};

pub(crate) const DIRECTORY: Knobs = Knobs {
    directory: "0",
    knobs: &[
        selection("enabled"),
        interval("count"),
        TABLES_KNOB,
        always_zero("event"),
        always_zero("unit_mask"),
        KERNEL_KNOB,
        USER_KNOB,
    ],
};

const fn always_zero(name: &'static str) -> Knob {
    Knob {
        name,
        read: || 0,
        write: Write::Always(|value| if value == 0 { Ok(()) } else { Err(EINVAL) }),
    }
}
