// SPDX-License-Identifier: GPL-2.0

//! The constants and structures of `oprofile_counter.h`, as bindgen has translated them.

#![allow(dead_code, improper_ctypes, non_camel_case_types, unreachable_pub)]
#![allow(clippy::undocumented_unsafe_blocks)]

use kernel::bindings::*;

include!(concat!(
    env!("OPROFILE_OBJ"),
    "/oprofile/counter_api_generated.rs"
));
