// SPDX-License-Identifier: MIT OR Apache-2.0

//! OProfile's sessions: sample files, the paths that name them, and the directory that holds them.

mod abi;
mod adding;
mod books;
mod error;
mod header;
mod keeper;
mod manifest;
mod name;
mod period;
mod profile;
mod sample_file;
mod session;
mod stacks;
mod tree;

pub use abi::{describe_abi, Abi, AbiError};
pub use adding::Addition;
pub use books::{Account, Books, Class, Page, Usage};
pub use error::Error;
pub use header::{Header, Version};
pub use keeper::Keeper;
pub use manifest::{Build, BuildId, Machine, Manifest, ManifestError};
pub use name::{Event, Image, SampleName};
pub use profile::Profile;
pub use sample_file::{arc_ends, arc_key, FormatError, SampleFile};
pub use session::{write_atomically, SessionDir, DEFAULT_SESSION_DIR, LOCAL_SESSION_DIR};
pub use stacks::{Chain, StackImage, Stacks};
pub use tree::Tree;
