// SPDX-License-Identifier: MIT OR Apache-2.0

//! Keeping the labels of a profile within what a server takes. Each set of labels is a series there.

use super::{messages::*, StringTable, CONTAINER, PROCESS_NAME, THREAD};
use indexmap::IndexMap;
use std::{cmp::Reverse, collections::HashMap};

/// The value of a label that has been given up.
const OTHERS: &str = "(others)";
/// The server refuses a whole profile for one value of more than 2048 bytes.
const LONGEST_VALUE: usize = 400;

/// The labels with text, as names and values.
type Series = Vec<(i64, i64)>;

/// `worker-17` and `worker-18` are one kind of thread.
fn without_numbers(name: &str) -> String {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_numbered =
        stem.len() < name.len() && stem.ends_with(['-', '_', '#', ' ', '/', ':', '.']);
    if is_numbered {
        format!("{stem}N")
    } else {
        name.into()
    }
}

impl PprofProfile {
    /// Leaves at most `most` sets of labels. The smallest lose their thread, then their process, and
    /// then their container. Returns whether anything has changed.
    pub fn limit_series(&mut self, most: usize) -> bool {
        let mut strings = StringTable(self.strings.iter().cloned().collect());
        if strings.0.len() < self.strings.len() {
            return false;
        }
        let before = self.samples.clone();
        let [process, process_name, thread, container, others] =
            ["process", PROCESS_NAME, THREAD, CONTAINER, OTHERS].map(|name| strings.index(name));
        let mut plain = HashMap::new();
        for label in self
            .samples
            .iter_mut()
            .flat_map(|sample| &mut sample.labels)
        {
            let (name, value) = (label.name, label.value_name);
            label.value_name = *plain.entry((name, value)).or_insert_with(|| {
                let text = self.strings.get(value as usize).map_or("", String::as_str);
                let text = String::from_iter(text.chars().take(LONGEST_VALUE));
                strings.index(&if name == thread || name == process_name {
                    without_numbers(&text)
                } else {
                    text
                })
            });
        }
        // Each round keeps half of the room that is left for the largest series.
        let (mut kept, mut room) = (Vec::new(), most.saturating_sub(1));
        let rounds = [&[thread][..], &[process, process_name], &[container]];
        for (round, given_up) in rounds.into_iter().enumerate() {
            let mut sizes = IndexMap::<Series, i64>::new();
            for sample in self
                .samples
                .iter()
                .filter(|it| !kept.contains(&it.series()))
            {
                let size = sizes.entry(sample.series()).or_default();
                *size = size.saturating_add(
                    sample
                        .values
                        .iter()
                        .step_by(2)
                        .fold(0, |sum, it| it.saturating_add(sum)),
                );
            }
            if sizes.len() <= room {
                break;
            }
            sizes.sort_by_cached_key(|_, size| Reverse(*size));
            let share = if round + 1 < rounds.len() {
                room / 2
            } else {
                room
            };
            kept.extend(sizes.into_keys().take(share));
            room -= share;
            for sample in self
                .samples
                .iter_mut()
                .filter(|it| !kept.contains(&it.series()))
            {
                sample
                    .labels
                    .retain(|label| !given_up.contains(&label.name));
                sample
                    .labels
                    .extend(given_up.iter().map(|&name| PprofLabel {
                        name,
                        value_name: others,
                        ..PprofLabel::default()
                    }));
            }
        }
        if self.samples == before {
            return false;
        }
        self.strings = strings.0.into_iter().collect();
        self.add_up_equal_samples();
        true
    }

    fn add_up_equal_samples(&mut self) {
        let mut sums = IndexMap::<_, PprofSample>::new();
        for sample in std::mem::take(&mut self.samples) {
            let labels = Vec::from_iter(
                sample
                    .labels
                    .iter()
                    .map(|it| (it.name, it.value_name, it.number)),
            );
            let add = |sum: &mut PprofSample| {
                (sum.values.iter_mut().zip(&sample.values))
                    .for_each(|(sum, more)| *sum = sum.saturating_add(*more));
            };
            sums.entry((labels, sample.location_ids.clone()))
                .and_modify(add)
                .or_insert(sample);
        }
        self.samples = sums.into_values().collect();
    }
}

impl PprofSample {
    fn series(&self) -> Series {
        let texts = self.labels.iter().filter(|label| label.value_name != 0);
        let mut series = Vec::from_iter(texts.map(|label| (label.name, label.value_name)));
        series.sort_unstable();
        series
    }
}
