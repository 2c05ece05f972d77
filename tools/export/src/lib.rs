// SPDX-License-Identifier: MIT OR Apache-2.0

//! Output formats.

pub mod csv;
pub mod folded;
pub mod html;
pub mod pprof;
pub mod text;
