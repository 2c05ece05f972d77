// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the report tools know of a profile, apart from how they lay it out.
//!
//! A [`Specification`] picks a [`Selection`] of sample files. An [`Arrangement`] sorts those into
//! columns, from which a [`ImageSummary`], a [`FunctionProfile`] or a [`CallGraph`] is added up.
//! Warnings go to the `log` crate.

mod arrangement;
mod builds;
mod call_graph;
mod comma_list;
mod comparison;
pub mod counters;
mod counts;
mod function_ref;
mod functions;
pub mod gaps;
pub mod heading;
mod image_filter;
mod image_name;
mod image_pairs;
mod images;
mod locator;
mod losses;
mod objdump;
mod order;
mod output_tree;
pub mod progress;
mod selection;
mod sessions;
mod specification;
mod stacks;
mod summary;
mod symbol_filter;
pub mod text;

pub use arrangement::{Arrangement, Axis, Column, ColumnId, Merge};
pub use call_graph::{Call, CallGraph, CallGraphNode, CallList};
pub use comma_list::{CommaList, Glob};
pub use comparison::{FunctionPair, FunctionPairs};
pub use counts::ColumnCounts;
pub use function_ref::FunctionRef;
pub use functions::{FunctionProfile, FunctionRow};
pub use image_name::ImageName;
pub use images::{ImageLoader, LoadedImage};
pub use locator::{ImageFile, ImageLocator, SearchPaths};
pub use objdump::Objdump;
pub use order::{RowOrder, SortKey};
pub use output_tree::{is_same_file, OutputTree};
pub use selection::{FileScope, SelectedFile, Selection};
pub use specification::{ProfileRequest, Specification};
pub use stacks::{CallStack, Caller};
pub use summary::{ApplicationRow, ImageSummary};
pub use symbol_filter::SymbolFilter;
