// SPDX-License-Identifier: MIT OR Apache-2.0

//! Dividing a profile into parts that are small enough for a server.

use super::{messages::*, StringTable};
use prost::Message;
use std::collections::BTreeSet;

impl PprofProfile {
    /// Whether the profile has at most that many `samples`, and at most that many `bytes` before
    /// compression.
    pub fn fits(&self, samples: usize, bytes: usize) -> bool {
        self.samples.len() <= samples && self.encoded_len() <= bytes
    }

    /// Divides the samples among parts that [fit](PprofProfile::fits). A part with a single sample
    /// may still be too large.
    pub fn split(&self, samples: usize, bytes: usize) -> Vec<Self> {
        let (mut parts, mut waiting) = (
            Vec::new(),
            Vec::from_iter(self.samples.chunks(samples).rev()),
        );
        while let Some(next) = waiting.pop() {
            let mut part = self.with_only(next);
            // Pyroscope takes profiles of one series and millisecond for replicas, and keeps one.
            part.time_nanos = part
                .time_nanos
                .saturating_add(1_000_000 * parts.len() as i64);
            if next.len() > 1 && !part.fits(samples, bytes) {
                let (first, second) = next.split_at(next.len() / 2);
                waiting.extend([second, first]);
            } else {
                parts.push(part);
            }
        }
        parts
    }

    /// A profile with only `samples` and what they refer to. Ids stay as they are.
    fn with_only(&self, samples: &[PprofSample]) -> Self {
        fn kept<T: Clone>(
            all: &[T],
            id_of: fn(&T) -> u64,
            ids: impl Iterator<Item = u64>,
        ) -> Vec<T> {
            let ids = BTreeSet::from_iter(ids);
            all.iter()
                .filter(|item| ids.contains(&id_of(item)))
                .cloned()
                .collect()
        }
        let locations = kept(
            &self.locations,
            |it| it.id,
            samples
                .iter()
                .flat_map(|sample| sample.location_ids.clone()),
        );
        let lines = locations.iter().flat_map(|location| &location.lines);
        let mut part = Self {
            sample_types: self.sample_types.clone(),
            samples: samples.into(),
            mappings: kept(
                &self.mappings,
                |it| it.id,
                locations.iter().map(|location| location.mapping_id),
            ),
            functions: kept(
                &self.functions,
                |it| it.id,
                lines.map(|line| line.function_id),
            ),
            locations,
            strings: Vec::new(),
            period_type: self.period_type.clone(),
            comments: self.comments.clone(),
            ..*self
        };
        let mut strings = StringTable::new();
        for name in part.names() {
            *name = strings.index(self.strings.get(*name as usize).map_or("", String::as_str));
        }
        part.strings = strings.0.into_iter().collect();
        part
    }

    fn names(&mut self) -> Vec<&mut i64> {
        let mut names = vec![&mut self.default_type_name];
        names.extend(&mut self.comments);
        for kind in self.sample_types.iter_mut().chain(&mut self.period_type) {
            names.extend([&mut kind.name, &mut kind.unit_name]);
        }
        for label in self
            .samples
            .iter_mut()
            .flat_map(|sample| &mut sample.labels)
        {
            names.extend([&mut label.name, &mut label.value_name, &mut label.unit_name]);
        }
        for mapping in &mut self.mappings {
            names.extend([&mut mapping.file_name, &mut mapping.build_name]);
        }
        for function in &mut self.functions {
            names.extend([&mut function.name, &mut function.file_name]);
        }
        names
    }
}
