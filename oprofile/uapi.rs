// SPDX-License-Identifier: GPL-2.0

//! The constants and structures of `include/uapi/linux/oprofile.h`, as bindgen has translated them.

#![allow(dead_code, non_camel_case_types, unreachable_pub)]
#![allow(clippy::undocumented_unsafe_blocks)]

use kernel::bindings::__u64;

include!(concat!(env!("OPROFILE_OBJ"), "/oprofile/uapi_generated.rs"));
