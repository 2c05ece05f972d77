// SPDX-License-Identifier: MIT OR Apache-2.0

//! Counting whole stacks until their samples are filed.

use crate::{naming::FileId, places::Place};
use foldhash::HashMap;
use oprofile_store::{Chain, Header, SampleName, StackImage, Stacks};

/// A sample's key, and the place and the key of each caller.
type Trace = (u64, Vec<(Place, u64)>);

#[derive(Default)]
pub struct StackCounts {
    by_file: HashMap<FileId, HashMap<Trace, u64>>,
    frames: usize,
}

impl StackCounts {
    pub fn add(&mut self, file: FileId, trace: Trace) {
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

    /// Their memory, in addresses.
    pub fn weight(&self) -> usize {
        self.frames
    }

    /// `written` has the files that have got their counts. A caller's image has one of arcs.
    pub fn named(self, written: &HashMap<FileId, (SampleName, Header)>) -> Stacks {
        let (mut stacks, mut indices) = (Stacks::default(), HashMap::default());
        for (file, (name, header)) in written.iter().filter(|(file, _)| file.has_arcs()) {
            indices.entry(file.place()).or_insert_with(|| {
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
                .map_while(|(place, key)| Some((*indices.get(place)?, *key)));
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
