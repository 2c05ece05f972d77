// SPDX-License-Identifier: MIT OR Apache-2.0

//! OProfile's sessions: sample files, the paths that name them, and the directory that holds them.

mod abi;
mod header;
mod name;
mod profile;
mod sample_file;
mod session;

pub use abi::{describe_abi, Abi, AbiError};
pub use header::{Header, Version};
pub use name::{Event, Image, SampleName};
pub use profile::Profile;
pub use sample_file::{arc_ends, arc_key, FormatError, SampleFile};
pub use session::{write_atomically, Error, SessionDir, DEFAULT_SESSION_DIR};
