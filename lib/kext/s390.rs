// SPDX-License-Identifier: GPL-2.0

//! The instructions, memory and interruption of s390's CPU-measurement sampling facility.

pub mod alert;
pub mod page;
pub mod sampling;
