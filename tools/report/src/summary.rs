// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples by application and image. No image is opened.

use crate::{Arrangement, ColumnCounts, ImageName};
use indexmap::IndexMap;
use std::collections::BTreeMap;

/// The samples of one program.
#[derive(Debug)]
pub struct ApplicationRow {
    /// The name of the program's own image.
    pub name: ImageName,
    /// The samples of all the program's images.
    pub counts: ColumnCounts,
    /// The samples of each image. The program's own image is always among them.
    pub images: Vec<(ImageName, ColumnCounts)>,
}

/// The samples of all programs.
#[derive(Debug)]
pub struct ImageSummary {
    /// The programs, sorted by the first column, as are the images of each.
    pub applications: Vec<ApplicationRow>,
    /// The sum of all programs.
    pub total: ColumnCounts,
}

impl ImageSummary {
    /// Adds up `arrangement`. The largest row comes first, unless `is_reversed`.
    pub fn new(arrangement: &Arrangement, is_reversed: bool) -> Self {
        // Ties stay in the order in which the images were met.
        let mut found = BTreeMap::<_, IndexMap<_, ColumnCounts>>::new();
        for (column, file) in arrangement
            .files()
            .filter(|(_, file)| file.callee.is_none())
        {
            let images = found.entry(&file.application).or_default();
            images.entry(&file.application).or_default();
            let counts = images.entry(&file.image).or_default();
            counts.add(column, file.samples.counts.values().sum());
        }

        let rank = |counts: &ColumnCounts| match counts.get(0) {
            samples if is_reversed => samples,
            samples => u64::MAX - samples,
        };
        let mut applications = Vec::new();
        for (name, images) in found {
            let mut images = Vec::from_iter(images);
            images.sort_by_key(|(_, counts)| rank(counts));
            applications.push(ApplicationRow {
                name: name.clone(),
                counts: images.iter().map(|(_, counts)| counts).sum(),
                images: images
                    .into_iter()
                    .map(|(name, counts)| (name.clone(), counts))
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
