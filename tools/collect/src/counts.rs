// SPDX-License-Identifier: MIT OR Apache-2.0

//! The counts that wait in memory until the writer has time for them.

use crate::{
    images::RunningImages,
    names::ImageNames,
    naming::{Identities, SampleFileId},
    stacks::StackCounts,
};
use foldhash::{HashMap, HashSet};
use oprofile_store::Books;

/// The new counts of one sample file.
#[derive(Default)]
pub struct FileCounts {
    /// The samples or the arcs, by their keys.
    pub by_key: HashMap<u64, u64>,
    /// The samples, by their CPUs. Arcs are no samples, and are not in here.
    pub by_cpu: HashMap<u64, u64>,
}

/// The new counts of all sample files.
#[derive(Default)]
pub struct PendingCounts {
    pub files: HashMap<SampleFileId, FileCounts>,
    /// The number of keys in all of `files`.
    pub keys: usize,
    /// The figures of the samples that belong in no file.
    pub books: Books,
}

impl PendingCounts {
    pub fn add(&mut self, later: Self) {
        for (id, more) in later.files {
            let file = self.files.entry(id).or_default();
            let known = file.by_key.len();
            for (sums, more) in [
                (&mut file.by_key, more.by_key),
                (&mut file.by_cpu, more.by_cpu),
            ] {
                more.into_iter()
                    .for_each(|(key, count)| *sums.entry(key).or_default() += count);
            }
            self.keys += file.by_key.len() - known;
        }
        self.books.add(&later.books);
    }

    /// Identifies each image that the files' names need.
    pub fn identities(&self, images: &mut RunningImages) -> Identities {
        let needed = HashSet::from_iter(self.files.keys().flat_map(SampleFileId::images));
        needed
            .into_iter()
            .filter_map(|image| Some((image, images.identify(image)?)))
            .collect()
    }
}

/// All that one write adds to the profile.
pub struct ProfileUpdate {
    pub counts: PendingCounts,
    pub stacks: StackCounts,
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
