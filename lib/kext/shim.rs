// SPDX-License-Identifier: GPL-2.0

//! The C functions, types and constants of `shim.h`, as bindgen has translated them.

#![allow(dead_code, improper_ctypes, non_camel_case_types, unreachable_pub)]
#![allow(clippy::undocumented_unsafe_blocks)]

use kernel::bindings::*;

include!(concat!(env!("OPROFILE_OBJ"), "/lib/kext/shim_generated.rs"));
