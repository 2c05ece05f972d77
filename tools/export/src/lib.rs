// SPDX-License-Identifier: MIT OR Apache-2.0

//! A profile in the forms that other programs read, and with its statistics.
//!
//! A [`Builder`] makes a [`Document`], which is also the JSON. Every other form is made from that.

mod builder;
mod comparison;
pub mod csv;
mod document;
pub mod folded;
mod function_listings;
pub mod html;
mod measure;
pub mod pprof;
pub mod statistics;
pub mod text;

pub use builder::Builder;
pub use comparison::{ComparedFunction, Comparison, FunctionChange, Growth, Verdict};
pub use document::*;
pub use measure::{Measure, ProfileTotals};
