// SPDX-License-Identifier: MIT OR Apache-2.0

//! Setting the module up for one short profile, and putting every knob back afterwards.

use crate::{
    counter_knobs, files,
    knobs::{knob_values, Knob},
    limits::MOST_CALLERS,
    sampling::{self, StartError},
    uapi::{OPROFILE_CPUS_PER_LANE, OPROFILE_MAX_BUFFER_SIZE},
};
use anyhow::{anyhow, Context, Result};
use oprofile_plan::{Capabilities, Plan, Platform, SourceKind};
use procfs::{CurrentSI, KernelStats};

const SIZES: [Knob; 3] = [Knob::BufferSize, Knob::Watershed, Knob::QueueSize];
/// Room for 50 of the longest stacks on each CPU, and for 250 in each lane of the event buffer.
const SIZES_WITH_STACKS: [u64; 3] = [1 << 21, 7 << 18, 1 << 18];
/// Beside the hardware, stacks are taken more seldom, and a quarter of that room does.
const SIZES_WITH_LENT_STACKS: [u64; 3] = [1 << 19, 7 << 16, 1 << 16];

/// The sizes that give so many `cpus` their lanes of the event buffer, each with the room of `sizes`.
fn for_cpus([buffer, watershed, queue]: [u64; 3], cpus: u64) -> [u64; 3] {
    let most = u64::from(OPROFILE_MAX_BUFFER_SIZE) / buffer;
    let lanes = cpus.div_ceil(OPROFILE_CPUS_PER_LANE.into()).clamp(1, most);
    [buffer * lanes, watershed * lanes, queue]
}

fn for_this_machine(sizes: [u64; 3]) -> Result<[u64; 3]> {
    let statistics = KernelStats::current().context("cannot count the CPUs")?;
    Ok(for_cpus(sizes, statistics.cpu_time.len() as u64))
}

/// Changes to the knobs, which dropping it undoes.
#[derive(Default)]
pub struct TemporarySetup {
    /// The writes that undo the changes. The last one comes first.
    undo: Vec<(String, u64)>,
}

impl TemporarySetup {
    /// Sets the sizes of the buffers. They count only while a reader opens the event buffer.
    pub fn of_buffers(plan: &Plan, machine: &Capabilities, has_stacks: bool) -> Result<Self> {
        let sizes = match has_stacks {
            true if plan.source == SourceKind::Hardware => SIZES_WITH_LENT_STACKS,
            true => SIZES_WITH_STACKS,
            false => SIZES.map(|knob| knob.initial(machine)),
        };
        let mut setup = Self::default();
        setup.set_all(SIZES.into_iter().zip(for_this_machine(sizes)?))?;
        Ok(setup)
    }

    /// Makes room for every CPU, and for a stack with each sample if it `has_stacks`, in those
    /// buffers that have their initial sizes.
    pub fn of_room(machine: &Capabilities, has_stacks: bool) -> Result<Self> {
        let sizes = match has_stacks {
            true => SIZES_WITH_STACKS,
            false => SIZES.map(|knob| knob.initial(machine)),
        };
        let mut setup = Self::default();
        let wanted = Vec::from_iter(SIZES.into_iter().zip(for_this_machine(sizes)?));
        // The watershed goes with the event buffer's size.
        for buffer in wanted.chunks(2) {
            let is_initial =
                |(knob, _): &(Knob, u64)| knob.read().is_ok_and(|it| it == knob.initial(machine));
            if buffer.iter().all(is_initial) {
                setup.set_all(buffer.iter().copied())?;
            }
        }
        Ok(setup)
    }

    /// Sets the most callers of a sample, which the daemon reads at its start.
    pub fn of_depth(has_stacks: bool) -> Result<Self> {
        let mut setup = Self::default();
        setup.set_all([(Knob::Depth, if has_stacks { MOST_CALLERS } else { 0 })])?;
        Ok(setup)
    }

    /// Starts sampling by `plan`. The timer stands in for a source that nobody has asked for by
    /// name, if that turns out to be in use.
    pub fn start(&mut self, plan: &Plan, machine: &Capabilities) -> Result<()> {
        if machine.platform() == Platform::Other {
            self.undo
                .extend(counter_knobs::snapshot()?.into_iter().rev());
            counter_knobs::apply(plan.counters.as_ref())?;
        }
        self.set_all(knob_values(plan, machine))?;
        let mut started = sampling::start(plan.counters.as_ref());
        let has_fallback = !plan.is_source_chosen && plan.source != SourceKind::Timer;
        if let Some(error) = started.as_ref().err().filter(|_| has_fallback) {
            let cause = match error {
                StartError::Unavailable { cause, .. } => cause,
                StartError::NoMemory => "there is too little free memory for the buffers",
                StartError::Counter { cause: text, .. } | StartError::Other(text) => text.as_str(),
            };
            log::warn!("the timer is used, because {cause}");
            self.set_all([(Knob::Timer, 1)])?;
            started = sampling::start(None);
        }
        started.map_err(|error| match error {
            // The usual remedy names options that only opcontrol has.
            StartError::NoMemory => {
                anyhow!("there is too little free memory for the buffers. Free some")
            }
            other => other.into(),
        })
    }

    fn set_all(&mut self, values: impl IntoIterator<Item = (Knob, u64)>) -> Result<()> {
        for (knob, value) in values {
            let before = knob.read()?;
            if before != value {
                knob.set(value)?;
                self.undo.push((knob.name().into(), before));
            }
        }
        Ok(())
    }

    /// Undoes the changes now. It goes on after a failure, and returns the first.
    pub fn restore(&mut self) -> Result<()> {
        let undone = self
            .undo
            .drain(..)
            .rev()
            .map(|(knob, value)| files::set(&knob, value));
        let undone = Vec::from_iter(undone).into_iter().collect::<Result<()>>();
        undone.context("a setting is not as it was")
    }
}

impl Drop for TemporarySetup {
    fn drop(&mut self) {
        if let Err(error) = self.restore() {
            log::warn!("{error:#}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_event_buffer_grows_by_lanes_up_to_its_limit() {
        let words = |cpus| for_cpus(SIZES_WITH_STACKS, cpus).map(|size| size >> 18);
        assert_eq!([words(1), words(8)], [[8, 7, 1]; 2]);
        assert_eq!(words(9), [16, 14, 1]);
        assert_eq!(words(200), [64, 56, 1]);
    }
}
