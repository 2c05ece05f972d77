// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples by application and image. No image is opened.

use crate::{Arrangement, Counts, ImageName};
use std::collections::BTreeMap;

/// The samples of one program.
#[derive(Debug)]
pub struct Application {
    /// Its own image.
    pub name: ImageName,
    /// Those of all its images.
    pub counts: Counts,
    /// Those of each. Its own is always among them.
    pub images: Vec<(ImageName, Counts)>,
}

/// The samples of all programs.
#[derive(Debug)]
pub struct Summary {
    /// Ordered by the first column, as are the images of each.
    pub applications: Vec<Application>,
    /// Their sum.
    pub total: Counts,
}

impl Summary {
    /// The largest comes first, unless `is_reversed`.
    pub fn new(arrangement: &Arrangement, is_reversed: bool) -> Self {
        // With each image goes its turn, which settles ties.
        let mut found: BTreeMap<&ImageName, BTreeMap<&ImageName, (usize, Counts)>> =
            BTreeMap::new();
        for (column, file) in arrangement
            .files()
            .filter(|(_, file)| file.callee.is_none())
        {
            let images = found.entry(&file.application).or_default();
            images.entry(&file.application).or_default();
            let turn = images.len();
            let (_, counts) = images
                .entry(&file.image)
                .or_insert((turn, Counts::default()));
            counts.add(column, file.samples.counts.values().sum());
        }

        let rank = |counts: &Counts| match counts.get(0) {
            samples if is_reversed => samples,
            samples => u64::MAX - samples,
        };
        let mut applications = Vec::new();
        for (name, images) in found {
            let mut images = Vec::from_iter(images);
            images.sort_by_key(|(_, (turn, counts))| (rank(counts), *turn));
            applications.push(Application {
                name: name.clone(),
                counts: images.iter().map(|(_, (_, counts))| counts).sum(),
                images: images
                    .into_iter()
                    .map(|(name, (_, counts))| (name.clone(), counts))
                    .collect(),
            });
        }
        applications.sort_by_key(|application| rank(&application.counts));
        Self {
            total: applications
                .iter()
                .map(|application| &application.counts)
                .sum(),
            applications,
        }
    }
}
