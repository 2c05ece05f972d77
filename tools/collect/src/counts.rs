// SPDX-License-Identifier: MIT OR Apache-2.0

//! What the collector hands to the writer, and what it has seen in all.

use crate::{lent::LentStacks, names::ImageNames, naming::Identities, pending::PendingSamples};
use oprofile_store::Books;

/// All that one write adds to the profile.
pub struct ProfileUpdate {
    pub samples: PendingSamples,
    /// The stacks for the hardware's samples, if a timer has been running for those.
    pub lent: Option<LentStacks>,
    /// The figures of the samples that belong in no file.
    pub books: Books,
    pub identities: Identities,
    pub names: Vec<ImageNames>,
}

/// What a pipeline has seen since its start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// The batches that the back end has delivered.
    pub batches: u64,
    /// The samples in those.
    pub samples: u64,
    /// The samples that lie in the kernel.
    pub in_kernel: u64,
    /// The samples of images that are not wanted.
    pub filtered: u64,
    /// The samples that could not be stored.
    pub unwritten: u64,
}
