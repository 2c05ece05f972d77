// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a profile says, apart from how any format shows it.
//!
//! A report is made in three steps:
//!
//! 1. A [`Specification`] picks a [`Selection`] of sample files from a session or an archive.
//! 2. An [`Arrangement`] sorts those files into columns, one for each event, CPU or task.
//! 3. The columns are added up: by image into an [`ImageSummary`], or by function into a
//!    [`FunctionProfile`], a [`CallGraph`] or a [`Document`](document::Document). A
//!    [`Breakdown`] adds them up by process, thread, container, CPU or time instead. An
//!    [`ImageLoader`] opens each image once to name its functions.
//!
//! [`comparison`] sets two profiles side by side. [`LiveAggregator`] does the third step for
//! counts that are held in memory. `oprofile-render` writes the results. Warnings go to `log`.
//!
//! ```
//! use oprofile_demangle::Demangling;
//! use oprofile_report::*;
//! # use oprofile_store::{Header, SampleFile};
//! # let session = tempfile::tempdir()?;
//! # let folder = session.path().join("samples/current/{kern}/no-vmlinux/{dep}/{kern}/no-vmlinux");
//! # let samples = SampleFile { header: Header::default(), counts: [(0x10, 3), (0x20, 4)].into() };
//! # std::fs::create_dir_all(&folder)?;
//! # std::fs::write(folder.join("TIMER.0.0.all.all.all"), samples.encode())?;
//!
//! // `session` holds seven samples of a kernel without symbols.
//! let paths = SearchPaths { session_dir: session.path().into(), ..SearchPaths::default() };
//! let scope = FileScope { arcs: false, dependents: true };
//! let selection = Selection::load(&Specification::default(), &paths, scope)?;
//! let arrangement = Arrangement::new(selection, &[Merge::All]);
//!
//! let mut images = ImageLoader::new(&arrangement.selection.locator, Demangling::Normal);
//! let profile = FunctionProfile::new(&arrangement, &mut images, &SymbolFilter::default(), false);
//! assert_eq!(profile.rows[0].function.name(), "/no-vmlinux");
//! assert_eq!(profile.rows[0].counts.get(0), 7);
//! # anyhow::Ok(())
//! ```

mod arrangement;
mod breakdown;
mod builds;
mod call_graph;
mod comma_list;
pub mod comparison;
mod container;
mod counts;
pub mod document;
mod function_ref;
mod functions;
pub mod gaps;
mod image_filter;
mod image_name;
mod images;
mod live;
mod locator;
mod logged;
mod losses;
mod objdump;
mod order;
mod output_tree;
pub mod progress;
mod runtimes;
mod selection;
mod sessions;
mod specification;
pub mod statistics;
mod subject;
mod summary;
mod symbol_filter;
pub mod text;
pub mod time_range;
mod unnamed;

pub use arrangement::{Arrangement, Axis, Column, ColumnId, Merge};
pub use breakdown::{Breakdown, SubjectRow};
pub use call_graph::{Call, CallGraph, CallGraphNode, CallList};
pub use comma_list::{CommaList, Glob};
pub use container::Container;
pub use counts::ColumnCounts;
pub use function_ref::FunctionRef;
pub use functions::{FunctionProfile, FunctionRow};
pub use image_name::ImageName;
pub use images::{ImageLoader, LoadedImage, SampledImage};
pub use live::{KeyCount, LiveAggregator};
pub use locator::{ImageFile, ImageLocator, SearchPaths};
pub use logged::{Exactness, SampleFilter};
pub use losses::describe_estimate;
pub use objdump::Objdump;
pub use order::{RowOrder, SortKey};
pub use output_tree::{is_same_file, OutputTree};
pub use selection::{FileScope, SelectedFile, Selection};
pub use sessions::only_session;
pub use specification::{ProfileRequest, Specification};
pub use subject::{Dimension, Process, Subject};
pub use summary::{ApplicationRow, ImageSummary};
pub use symbol_filter::SymbolFilter;
pub use time_range::Steps;
pub use unnamed::UnnamedCode;
