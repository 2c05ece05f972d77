// SPDX-License-Identifier: MIT OR Apache-2.0

//! How far the times of samples may be off.

use crate::time_range::seconds;
use oprofile_store::log::Span;
use std::collections::BTreeMap;

/// The samples, by the milliseconds that each may lie from the time at which it counts.
#[derive(Clone, Debug, Default)]
pub struct Exactness(BTreeMap<u64, u64>);

impl Exactness {
    pub(crate) fn add(&mut self, time: Span, samples: u64) {
        if samples > 0 {
            let sum = self.0.entry(time.length().div_ceil(2)).or_default();
            *sum = sum.saturating_add(samples);
        }
    }

    /// The milliseconds that 99 % of the samples are good to.
    pub fn usual(&self) -> u64 {
        let all = self.0.values().fold(0, |sum, it| it.saturating_add(sum));
        let mut left = all / 100;
        let mut from_worst = self.0.iter().rev();
        let usual =
            from_worst.find(|(_, count)| left.checked_sub(**count).map(|it| left = it).is_none());
        usual.map_or(0, |(error, _)| (*error).max(1))
    }

    /// A sentence about that, unless no sample has a time.
    pub fn describe(&self) -> Option<String> {
        let text = |ms: u64| match ms {
            ..1000 => format!("{ms} ms"),
            _ => format!("{} s", seconds(ms.next_multiple_of(100))),
        };
        let (usual, worst) = (self.usual(), *self.0.last_key_value()?.0);
        Some(match worst > usual.max(20) {
            false => format!("Times are good to {}.", text(worst.max(1))),
            true => format!(
                "Times are good to {} for 99 % of the samples, and to {} for all.",
                text(usual),
                text(worst)
            ),
        })
    }
}
