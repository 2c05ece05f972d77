// SPDX-License-Identifier: GPL-2.0

//! What only s390 has: the CPU-measurement sampling facility.

pub mod alert;
pub mod clock;
pub mod page;
pub mod sampling;
