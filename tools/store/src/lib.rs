// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reads and writes profiles on disk.
//!
//! A [`SessionDir`] holds several [`Profile`]s. Each is a tree of OProfile's [`SampleFile`]s, whose
//! paths are [`SampleName`]s, with a [`log`] for all that OProfile's format has no room for: each
//! sample's thread, time and stack, and a [`Manifest`] with the [`Books`] of every sample's fate and
//! the [`Build`] of each image. Every change goes through a [`Tree`], which follows no planted link.
//!
//! ```
//! use oprofile_store::{Event, Header, Image, SampleFile, SampleName, SessionDir};
//!
//! let directory = tempfile::tempdir()?;
//! let profile = SessionDir::new(directory.path()).current();
//! let program = Image::File("/usr/bin/true".into());
//! let event = Event { name: Event::TIMER.into(), group: None, count: 250_000, unit_mask: 0 };
//! let name = SampleName::new(program.clone(), program, event);
//! for _ in 0..2 {
//!     profile.add(&name, SampleFile { header: Header::default(), counts: [(0x1040, 3)].into() })?;
//! }
//! let (_, file) = profile.files().next().unwrap()?;
//! assert_eq!(file.counts[&0x1040], 6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod abi;
mod adding;
mod books;
mod daemon_lock;
mod error;
mod header;
pub mod log;
mod manifest;
mod name;
mod period;
mod profile;
mod sample_file;
mod session;
mod stacks;
mod symbol_maps;
mod tree;

pub use abi::{describe_abi, Abi, AbiError};
pub use adding::Addition;
pub use books::{Books, CounterUsage, CpuStats, SourceStats};
pub use daemon_lock::DaemonLock;
pub use error::Error;
pub use header::{Header, Version};
pub use manifest::{Build, BuildId, Machine, Manifest, ManifestError};
pub use name::{Event, Image, SampleName};
pub use profile::Profile;
pub use sample_file::{arc_ends, arc_key, FormatError, SampleFile};
pub use session::{write_atomically, SessionDir, DEFAULT_SESSION_DIR, LOCAL_SESSION_DIR};
pub use stacks::{Chain, StackImage, Stacks};
pub use symbol_maps::read_symbols;
pub use tree::Tree;
