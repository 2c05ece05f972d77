// SPDX-License-Identifier: GPL-2.0

//! Which process ran, and what was mapped, when a sample was taken.
//!
//! A sample is drained long after it was taken, and its time is too coarse to go by. It has a
//! *position*: the number of samples in its queue before it. So just before code is unmapped, or a
//! thread leaves its address space, the [`History`] records how things stand. Each record has a
//! *cut*: the positions that the queues have reached. [`History::context`] finds the first
//! records whose cuts lie after a sample. If there are none, it asks the live thread.
//!
//! There are three kinds of record. A *version* of an address space is a whole [`Snapshot`] of its
//! code, or one mapping. A *departure* is a thread's exit or exec. A *rename* has a thread's old
//! name. A record that cannot be kept leaves a *hole*.
//!
//! # Invariants
//!
//! 1. A record's cut is taken before the change that it records, and while the mmap lock keeps
//!    out other changes. So every sample of the old state lies before the cut.
//! 2. A record's cut is taken under the lock of its address space or thread id, positions only
//!    grow, and a cut has every queue that the threads concerned have left samples in. So the
//!    records of one space or thread are in the same order for all its samples. A young thread's
//!    *trail* says which CPUs it has run on. Without one, a cut has all queues.
//! 3. If a sample's mapping has changed since, the first version after the sample that holds its
//!    address shows that mapping. New code needs no record, because no earlier sample lies in it.
//! 4. The first departure of a thread id after a sample is that of the sample's thread, however
//!    often the id is reused. A thread runs on in the kernel after its exit, so the birth of the
//!    next thread with that id repeats the departure.
//! 5. Wherever 3 or 4 fails for lack of memory, a hole covers the sample, which then gets no
//!    answer. Noting a hole needs no memory.
//! 6. A cached snapshot equals the live address space, and a cached range of data holds no code.
//!    Whoever takes the mmap lock to change either drops it first.
//! 7. A record or a hole is dropped only once every sample before its cut has been drained, and
//!    a whole sweep has passed in which an exiting thread could finish.
//!
//! Together they give the promise: a sample gets its own mapping and process, or none.
//!
//! # Files
//!
//! `recording` writes the history and `lookup` reads it. Both go through the shards of `spaces` and
//! `threads`, which are made of `timelines`. The shards share a `budget`, which makes `cuts` along
//! `trails`, and has the `holes`. All this logic reaches the kernel only through `os`, so that
//! `tests/kernel-logic` can run it on a simulated machine. Only `os` and `code_file` need a kernel.

mod budget;
mod build_id;
mod code_file;
mod cuts;
mod data_ranges;
mod followed;
mod holes;
mod lookup;
mod os;
mod paged;
mod recording;
mod snapshot;
mod spaces;
mod threads;
mod timelines;
mod trails;

pub(crate) use budget::Fill;
pub(crate) use code_file::{
    CodeFile,
    Mapping,
    SeenFiles, //
};
pub(crate) use followed::{
    Follow,
    FollowedSet,
    Members, //
};
pub(crate) use lookup::Context;
pub(crate) use recording::{
    History,
    Recorded, //
};
pub(crate) use snapshot::{
    Snapshot,
    SpaceView, //
};
pub(crate) use threads::{
    Thread,
    ThreadIds, //
};
