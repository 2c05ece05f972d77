// SPDX-License-Identifier: GPL-2.0

//! Who ran, and what was mapped, when a sample was taken.
//!
//! A sample is drained long after it was taken, and has no time of its own. So just before code
//! is unmapped or a thread leaves it, we record how things stand, together with a cut:
//! the position that each CPU's queue has reached. A sample belongs to the first record whose cut
//! lies after it. If there is none, nothing has changed, and the live task can be asked.

mod build_id;
mod code_file;
mod data_ranges;
mod followed;
mod holes;
mod lookup;
mod recording;
mod records;
mod snapshot;
mod timelines;

pub(crate) use code_file::{
    CodeFile,
    Mapping,
    SeenFiles, //
};
pub(crate) use followed::{
    Follow,
    FollowedSet, //
};
pub(crate) use lookup::Context;
pub(crate) use recording::{
    History,
    Recorded, //
};
pub(crate) use records::Fill;
pub(crate) use snapshot::Snapshot;
