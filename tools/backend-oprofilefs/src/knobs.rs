// SPDX-License-Identifier: MIT OR Apache-2.0

//! The settings in oprofilefs that hold one number, and the values that a plan wants there.

use crate::{files, uapi::*};
use anyhow::Result;
use oprofile_plan::{Capabilities, EventSpec, Plan, Platform, SourceKind};
use std::ops::RangeInclusive;

/// A setting in oprofilefs. The counters have theirs in [`counter_knobs`](crate::counter_knobs).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Knob {
    /// 1 selects the sampling facility, and 0 the timer.
    Hardware,
    /// The cycles between two hardware samples.
    HardwareInterval,
    /// Whether hardware samples of the kernel are kept.
    HardwareKernel,
    /// Whether hardware samples of programs are kept.
    HardwareUser,
    /// The size of each CPU's ring, in tables of 2 MiB.
    HardwareTables,
    /// 1 selects the timer. It reads as 0 while another source is selected.
    Timer,
    /// The nanoseconds between two samples of the timer, or 0 for the kernel's tick.
    TimerInterval,
    /// The most callers of a sample.
    Depth,
    /// The event buffer's size in words.
    BufferSize,
    /// The free words at which the event buffer's reader wakes.
    Watershed,
    /// The size of each CPU's queue, for the timer and the counters.
    QueueSize,
}

impl Knob {
    /// The knob's path within oprofilefs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hardware => "hwsampling/hwsampler",
            Self::HardwareInterval => "hwsampling/hw_interval",
            Self::HardwareKernel => "0/kernel",
            Self::HardwareUser => "0/user",
            Self::HardwareTables => "hwsampling/hw_sdbt_blocks",
            Self::Timer => "timer/enabled",
            Self::TimerInterval => "timer/interval_ns",
            Self::Depth => "backtrace_depth",
            Self::BufferSize => "buffer_size",
            Self::Watershed => "buffer_watershed",
            Self::QueueSize => "cpu_buffer_size",
        }
    }

    /// The knob that holds a source's interval. Each counter has its own.
    pub fn interval_of(source: SourceKind) -> Option<Self> {
        match source {
            SourceKind::Hardware => Some(Self::HardwareInterval),
            SourceKind::Timer => Some(Self::TimerInterval),
            SourceKind::Counters => None,
        }
    }

    /// Whether the machine has this knob.
    pub fn exists_on(self, machine: &Capabilities) -> bool {
        use Knob::*;
        let is_of_facility = matches!(
            self,
            Hardware | HardwareInterval | HardwareKernel | HardwareUser | HardwareTables
        );
        !is_of_facility || machine.platform() == Platform::IbmZ
    }

    /// The values that a size can have. Other knobs take any value, and clamp it.
    pub fn range(self) -> RangeInclusive<u64> {
        match self {
            Self::BufferSize => OPROFILE_MIN_BUFFER_SIZE.into()..=OPROFILE_MAX_BUFFER_SIZE.into(),
            Self::Watershed => 1..=OPROFILE_MAX_BUFFER_SIZE.into(),
            Self::QueueSize => 1..=OPROFILE_MAX_CPU_BUFFER_SIZE.into(),
            Self::HardwareTables => 1..=1024,
            _ => 0..=u64::MAX,
        }
    }

    /// The value that the knob has when the modules have just been loaded.
    pub fn initial(self, machine: &Capabilities) -> u64 {
        match self {
            Self::Hardware => machine.hardware.available().is_some().into(),
            Self::Timer => machine.hardware.available().is_none().into(),
            Self::HardwareInterval => EventSpec::of(SourceKind::Hardware).count,
            Self::HardwareKernel | Self::HardwareUser | Self::HardwareTables => 1,
            Self::TimerInterval | Self::Depth => 0,
            Self::BufferSize => OPROFILE_DEFAULT_BUFFER_SIZE.into(),
            Self::Watershed => OPROFILE_DEFAULT_WATERSHED.into(),
            Self::QueueSize => OPROFILE_DEFAULT_CPU_BUFFER_SIZE.into(),
        }
    }

    /// Reads the knob's present value.
    pub fn read(self) -> Result<u64> {
        files::read(self.name())
    }

    /// Changes the knob. Most refuse that during sampling.
    pub fn set(self, value: u64) -> Result<()> {
        files::set(self.name(), value)
    }
}

/// The values that carry out a plan, apart from its counters.
pub fn knob_values(plan: &Plan, machine: &Capabilities) -> Vec<(Knob, u64)> {
    let modes = plan.hardware_modes.map(|modes| modes.map(u64::from));
    let values = [
        (
            Knob::Hardware,
            Some((plan.source == SourceKind::Hardware).into()),
        ),
        (Knob::HardwareKernel, modes.map(|[kernel, _]| kernel)),
        (Knob::HardwareUser, modes.map(|[_, user]| user)),
        (Knob::HardwareInterval, plan.hardware_interval),
        (Knob::TimerInterval, plan.timer_interval),
    ];
    let present = values
        .into_iter()
        .filter(|(knob, _)| knob.exists_on(machine));
    present
        .filter_map(|(knob, value)| Some((knob, value?)))
        .collect()
}

/// The source that the next start would take.
pub fn selected_source(machine: &Capabilities) -> Result<SourceKind> {
    Ok(match (Knob::Timer.read()?, machine.platform()) {
        (0, Platform::IbmZ) => SourceKind::Hardware,
        (0, Platform::Other) => SourceKind::Counters,
        _ => SourceKind::Timer,
    })
}
