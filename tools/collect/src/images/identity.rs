// SPDX-License-Identifier: MIT OR Apache-2.0

//! All that is known of one image.

use oprofile_record::ProcessId;
use oprofile_store::{BuildId, Image};

#[derive(Clone, Debug)]
pub struct ImageIdentity {
    /// What the profiled program has called the image.
    pub origin: Image,
    /// The build's id, or `None` if there is only the time to go by.
    pub id: Option<BuildId>,
    /// The file's modification time in seconds.
    pub mtime: u64,
    /// Whether `origin` leads the collector to this very build.
    pub is_at_origin: bool,
    /// Whether `origin` is a path in a container, and has never led to the image outside it.
    pub is_foreign: bool,
}

impl ImageIdentity {
    /// The identity of a build that lies where the program has found it.
    pub fn at_origin(origin: Image, id: Option<BuildId>) -> Self {
        Self {
            origin,
            id,
            mtime: 0,
            is_at_origin: true,
            is_foreign: false,
        }
    }

    /// The identity of a build that has gone before the collector could look at it.
    pub fn unknown(origin: Image) -> Self {
        Self {
            is_at_origin: false,
            ..Self::at_origin(origin, Some(BuildId::unknown()))
        }
    }
}

/// The id that stands for all the code that one process generates.
pub fn build_id_of_process(process: ProcessId) -> BuildId {
    let id = format!("{:x}-{}", process.birth, process.tgid).try_into();
    id.unwrap_or_else(|_| BuildId::unknown())
}
