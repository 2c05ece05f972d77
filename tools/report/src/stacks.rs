// SPDX-License-Identifier: MIT OR Apache-2.0

//! The whole stacks of a selection's samples.

use crate::{progress, ImageName, Selection};
use oprofile_store::Stacks;
use std::{collections::HashMap, path::PathBuf};

/// One call site on a stack.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Caller {
    /// The image that the call lies in.
    pub image: ImageName,
    /// Whether the image is the kernel or a module.
    pub is_kernel: bool,
    /// The call's key in the image.
    pub key: u64,
}

/// A sample's key, and its callers from the innermost on.
pub type CallStack = (u64, Vec<Caller>);

impl Selection {
    /// For the path of each sample file that has stacks, those stacks with their counts.
    ///
    /// Stacks that cannot be read get a warning. Their samples are still in the sample files.
    pub fn stacks(&self) -> HashMap<PathBuf, HashMap<CallStack, u64>> {
        let mut all = HashMap::<_, HashMap<_, u64>>::new();
        for (index, profile) in progress::over("Reading stacks", self.profiles.iter().enumerate()) {
            for stacks in profile.stacks() {
                let stacks =
                    stacks.inspect_err(|error| log::warn!("{error}. Its stacks are left out."));
                let Stacks { images, files } = stacks.unwrap_or_default();
                let name_of = |name| self.callers.get(&(index, name));
                let names = Vec::from_iter(images.iter().map(|image| name_of(image.name.clone())));
                let caller = |&(image, key): &(usize, u64)| {
                    let is_kernel = images[image].is_kernel;
                    Some(Caller {
                        image: names[image]?.clone(),
                        is_kernel,
                        key,
                    })
                };
                for (name, chains) in files {
                    let of_file = all.entry(profile.path().join(name.to_path())).or_default();
                    for chain in chains {
                        let callers = chain.callers.iter().map_while(caller).collect();
                        let count = of_file.entry((chain.key, callers)).or_default();
                        *count = count.saturating_add(chain.count);
                    }
                }
            }
        }
        all
    }
}
