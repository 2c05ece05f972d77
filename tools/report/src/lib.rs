// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the report tools know of a profile, apart from how they lay it out.
//!
//! A [`Specification`] picks a [`Selection`] of sample files. An [`Arrangement`] sorts those into
//! columns, from which a [`Summary`], a [`FunctionProfile`] or a [`CallGraph`] is added up.
//! Warnings go to the `log` crate.

// A `Place` leads to the caches of its image, but is ordered by names alone.
#![allow(clippy::mutable_key_type)]

mod arrangement;
mod builds;
mod call_graph;
mod comparison;
pub mod counters;
mod counts;
mod functions;
pub mod gaps;
pub mod heading;
mod image_filter;
mod image_name;
mod image_pairs;
mod images;
mod list;
mod locator;
mod losses;
mod objdump;
mod order;
mod output_tree;
mod place;
pub mod progress;
mod selection;
mod sessions;
mod specification;
mod stacks;
mod summary;
mod symbol_filter;
pub mod text;

pub use arrangement::{Arrangement, Axis, Column, Id, Merge};
pub use call_graph::{Call, CallGraph, Calls, Node};
pub use comparison::{Pair, Pairs};
pub use counts::Counts;
pub use functions::{FunctionProfile, Row};
pub use image_name::ImageName;
pub use images::{Images, LoadedImage};
pub use list::{Glob, List};
pub use locator::{Found, Locator, SearchPaths};
pub use objdump::Objdump;
pub use order::{Order, SortKey};
pub use output_tree::{is_same_file, OutputTree};
pub use place::Place;
pub use selection::{Scope, SelectedFile, Selection};
pub use specification::{Request, Specification};
pub use stacks::{CallStack, Caller};
pub use summary::{Application, Summary};
pub use symbol_filter::SymbolFilter;
