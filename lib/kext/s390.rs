// SPDX-License-Identifier: GPL-2.0

//! What only s390 has: the CPU-measurement sampling facility, and its kind of stack.

pub mod alert;
mod backchain;
pub mod page;
pub mod sampling;
pub mod stack;
