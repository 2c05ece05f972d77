// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counting whole stacks until their samples are written.

use crate::{images::ImageId, naming::SampleFileId};
use foldhash::HashMap;
use oprofile_store::{Chain, Header, SampleName, StackImage, Stacks};

/// A sample's key, and the image and the key of each caller.
type Trace = (u64, Vec<(ImageId, u64)>);

#[derive(Default)]
pub struct StackCounts {
    by_file: HashMap<SampleFileId, HashMap<Trace, u64>>,
    frames: usize,
}

impl StackCounts {
    pub fn add(&mut self, file: SampleFileId, trace: Trace) {
        let frames = 1 + trace.1.len();
        let count = self
            .by_file
            .entry(file)
            .or_default()
            .entry(trace)
            .or_default();
        self.frames += if *count == 0 { frames } else { 0 };
        *count += 1;
    }

    /// The memory that the stacks take, as a number of addresses.
    pub fn weight(&self) -> usize {
        self.frames
    }

    /// The stacks as the store keeps them. `written` has the files that have got their counts; a
    /// caller's image takes its name from a file of arcs.
    pub fn named(self, written: &HashMap<SampleFileId, (SampleName, Header)>) -> Stacks {
        let (mut stacks, mut indices) = (Stacks::default(), HashMap::default());
        for (file, (name, header)) in written.iter().filter(|(file, _)| file.has_arcs()) {
            indices.entry(file.image()).or_insert_with(|| {
                stacks.images.push(StackImage {
                    name: name.image.clone(),
                    is_kernel: header.is_kernel,
                });
                stacks.images.len() - 1
            });
        }
        let chain = |((key, callers), count): (Trace, u64)| {
            let callers = callers
                .iter()
                .map_while(|(image, key)| Some((*indices.get(image)?, *key)));
            Chain {
                key,
                count,
                callers: callers.collect(),
            }
        };
        for (file, counts) in self.by_file {
            if let Some((name, _)) = written.get(&file) {
                stacks
                    .files
                    .push((name.clone(), counts.into_iter().map(chain).collect()));
            }
        }
        stacks
    }
}
