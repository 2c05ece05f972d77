// SPDX-License-Identifier: MIT OR Apache-2.0

//! Changing knobs for a while.

use crate::{
    counter_setup::{COUNTER_FILES, TIMER},
    oprofilefs,
};
use anyhow::{Context, Result};
use oprofile_stream::uapi::OPROFILE_MAX_COUNTERS;

/// The writes that undo our changes, which dropping it makes. The last comes first.
#[derive(Default)]
pub struct Knobs(Vec<(String, u64)>);

impl Knobs {
    pub fn set_all<const N: usize>(&mut self, wishes: [(&str, u64); N]) -> Result<()> {
        for (knob, value) in wishes {
            let before = oprofilefs::read(knob)?;
            if before != value {
                oprofilefs::set(knob, value)?;
                self.0.push((knob.into(), before));
            }
        }
        Ok(())
    }

    /// Takes note of every group, since the files show only one.
    pub fn remember_counters(&mut self) -> Result<()> {
        let present = |knob: &str| oprofilefs::read(knob).map(|value| (knob.to_owned(), value));
        let (count, selected) = (present("groups/count")?, present("groups/selected")?);
        let mut writes = vec![count.clone(), present("groups/timeout_ms")?];
        for group in 1..=count.1.max(1) {
            oprofilefs::set("groups/selected", group)?;
            for knob in ["selected", "trigger", "overflows"] {
                writes.push(present(&format!("groups/{knob}"))?);
            }
            for number in 0..OPROFILE_MAX_COUNTERS {
                for file in COUNTER_FILES {
                    writes.push(present(&format!("{number}/{file}"))?);
                }
            }
        }
        writes.extend([selected, present(TIMER)?]);
        self.0.extend(writes.into_iter().rev());
        Ok(())
    }

    /// Goes on after a failure, and returns the first.
    pub fn restore(&mut self) -> Result<()> {
        let undone = self
            .0
            .drain(..)
            .rev()
            .map(|(knob, value)| oprofilefs::set(&knob, value));
        let undone = Vec::from_iter(undone).into_iter().collect::<Result<()>>();
        undone.context("a setting is not as it was")
    }
}

impl Drop for Knobs {
    fn drop(&mut self) {
        if let Err(error) = self.restore() {
            log::warn!("{error:#}");
        }
    }
}
