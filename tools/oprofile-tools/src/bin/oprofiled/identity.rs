// SPDX-License-Identifier: MIT OR Apache-2.0

//! All that is known of some code.

use oprofile_store::{BuildId, Image};

#[derive(Clone, Debug)]
pub struct Identity {
    pub origin: Image,
    /// `None` if there is only the time to go by.
    pub id: Option<BuildId>,
    pub mtime: u64,
    /// Whether `origin` leads to it from here.
    pub is_at_home: bool,
    pub is_foreign: bool,
}

impl Identity {
    pub fn at_home(origin: Image, id: Option<BuildId>) -> Self {
        Self {
            origin,
            id,
            mtime: 0,
            is_at_home: true,
            is_foreign: false,
        }
    }

    /// Of a build that has gone unseen.
    pub fn unknown(origin: Image) -> Self {
        Self {
            is_at_home: false,
            ..Self::at_home(origin, Some(BuildId::unknown()))
        }
    }
}
