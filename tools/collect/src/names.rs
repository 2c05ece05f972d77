// SPDX-License-Identifier: MIT OR Apache-2.0

//! The names that only the collector knows: of Java methods, BPF programs, init functions, the
//! lowcore and the roots of cut stacks.

use crate::{
    cuts::Cut,
    images::{ImageId, RunningImages},
    java::Jvms,
    naming::ChargedImage,
    pending::PendingSamples,
};
use foldhash::{HashMap, HashSet};
use oprofile_store::{log::Node, BuildId};
use oprofile_symbols::MapEntry;

/// Some of the names of one image.
pub struct ImageNames {
    pub id: BuildId,
    /// Whether the names tell nothing about a process.
    pub is_public: bool,
    pub entries: Vec<MapEntry>,
}

/// The names that some `nodes` of `samples` need.
pub fn needed_by(
    nodes: impl Iterator<Item = Node>,
    samples: &PendingSamples,
    jvms: &Jvms,
    images: &RunningImages,
) -> Vec<ImageNames> {
    let has_names = |place: &ChargedImage| place.image.id_of_names().map(|_| place.image);
    let named = Vec::from_iter(samples.places.iter().map(has_names));
    let mut keys = HashMap::<_, HashSet<u64>>::default();
    for node in nodes {
        if let Some(image) = named[node.place as usize] {
            keys.entry(image).or_default().insert(node.key);
        }
    }
    let names = keys.into_iter().filter_map(|(image, keys)| {
        let name = |key| match image {
            ImageId::Java(process) => Some(jvms.of(process)?.name_of(key)?.to_vec()),
            ImageId::Bpf => Some(images.bpf.name_of(key)?.to_vec()),
            ImageId::InitCode(_) => Some(images.init_code.name_of(key)?.to_vec()),
            ImageId::Lowcore => Some(b"[kernel exit]".into()),
            _ => Some(Cut::with_key(key)?.name().into()),
        };
        let entry = |key| {
            Some(MapEntry {
                code: key..key + 1,
                name: name(key)?,
            })
        };
        Some(ImageNames {
            id: image.id_of_names()?,
            is_public: !matches!(image, ImageId::Java(_)),
            entries: keys.into_iter().filter_map(entry).collect(),
        })
    });
    names.collect()
}
