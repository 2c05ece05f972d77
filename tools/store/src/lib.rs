// SPDX-License-Identifier: MIT OR Apache-2.0

//! OProfile's sessions: sample files, the paths that name them, and the directory that holds them.

mod abi;
mod name;
mod sample_file;
mod session;

pub use abi::describe_abi;
pub use name::{Event, Image, SampleName};
pub use sample_file::{arc_ends, arc_key, FormatError, Header, SampleFile, Version};
pub use session::{write_atomically, Error, Profile, SessionDir, DEFAULT_SESSION_DIR};
