// SPDX-License-Identifier: MIT OR Apache-2.0

//! The names that only the collector knows: of Java methods, BPF programs, init functions, the
//! lowcore and the roots of cut stacks.

use crate::{
    counts::PendingCounts,
    cuts::Cut,
    images::{ImageId, RunningImages},
    java::Jvms,
};
use foldhash::{HashMap, HashSet};
use oprofile_store::{arc_ends, BuildId};
use oprofile_symbols::MapEntry;

/// Some of the names of one image.
pub struct ImageNames {
    pub id: BuildId,
    /// Whether the names tell nothing about a process.
    pub is_public: bool,
    pub entries: Vec<MapEntry>,
}

/// The names that `counts` need.
pub fn needed_by(counts: &PendingCounts, jvms: &Jvms, images: &RunningImages) -> Vec<ImageNames> {
    let mut keys = HashMap::<_, HashSet<u64>>::default();
    for (file, counts) in &counts.files {
        if file.image().id_of_names().is_some() {
            // Each callee is a sample or a caller too.
            let own = |key: &u64| {
                if file.has_arcs() {
                    arc_ends(*key).0
                } else {
                    *key
                }
            };
            let own = counts.by_key.keys().map(own);
            keys.entry(file.image()).or_default().extend(own);
        }
    }
    let names = keys.into_iter().filter_map(|(image, keys)| {
        let name = |key| match image {
            ImageId::Java(process) => Some(jvms.of(process)?.name_of(key)?.to_vec()),
            ImageId::Bpf => Some(images.bpf.name_of(key)?.to_vec()),
            ImageId::InitCode(_) => Some(images.init_code.name_of(key)?.to_vec()),
            ImageId::Lowcore => Some(b"[kernel exit]".into()),
            _ => Some(
                Cut::ALL
                    .iter()
                    .find(|cut| **cut as u64 == key)?
                    .name()
                    .into(),
            ),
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
