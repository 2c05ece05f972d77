// SPDX-License-Identifier: MIT OR Apache-2.0

//! What is to be sampled, and the attributes that ask perf for it.

use super::capabilities::{facility, may_sample_kernel};
use crate::convert::{Architecture, Origin, Rules};
use anyhow::{ensure, Context, Result};
use linux_perf_event_reader::{
    BranchSampleFormat, Endianness, ReadFormat, RecordIdParseInfo, RecordParseInfo, SampleFormat,
};
use oprofile_events::{
    perf::{Attributes, Flag},
    Encoding,
};
use oprofile_plan::{out_of_step, CounterChoice, CounterPlan, EventSpec, SourceKind};
use oprofile_record::Source;
use perf_event_open_sys::bindings::{
    PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_DUMMY, PERF_TYPE_SOFTWARE,
};

const fn software(config: u32) -> Encoding {
    Encoding {
        kind: PERF_TYPE_SOFTWARE,
        config: config as u64,
        config1: 0,
    }
}

pub(super) const CPU_CLOCK: Encoding = software(PERF_COUNT_SW_CPU_CLOCK);
/// IBM Z's basic sampling.
pub(super) const FACILITY: Encoding = Encoding {
    kind: Encoding::RAW,
    config: 0xb0000,
    config1: 0,
};
/// A record has at most 64 KiB, with its registers and its call chain.
const MOST_STACK_BYTES: u64 = 63 << 10;
const LEAST_SAMPLES_IN_A_RING: u64 = 32;
const SHORTEST_FITTED_COPY: u64 = 16 << 10;
/// The bytes of a sample without callers.
const SAMPLE_BYTES: u64 = 32;
/// The usual bytes of a call chain, and those of the registers.
const CALLER_BYTES: u64 = 512;
/// The rate that a counter is taken to have.
const COUNTER_HZ: u64 = 4000;

/// However fast the hardware samples, stacks are taken no more often than this.
const SHORTEST_STACK_INTERVAL_NS: u64 = 1_000_000;

/// Whose samples are wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The samples of every task.
    Machine,
    /// The samples of these processes and their descendants.
    Processes(Vec<i32>),
    /// The samples of the next program that a child of this process's main thread runs, and of its descendants.
    CommandOf(i32),
}

/// One event that takes samples.
#[derive(Clone, Copy, Debug)]
pub struct SampledEvent {
    /// What the samples are filed under.
    pub source: Source,
    encoding: Encoding,
    /// Whether the event takes samples of the kernel.
    pub kernel: bool,
    user: bool,
}

impl SampledEvent {
    /// The event of the sampling facility, or that of the timer with a count in nanoseconds.
    pub fn single(event: EventSpec) -> Result<Self> {
        let (source, encoding) = match event.source {
            SourceKind::Hardware => {
                let facility = facility().ok().context("the sampling facility has gone")?;
                let source = Source::Hardware {
                    cycles: event
                        .count
                        .clamp(*facility.intervals.start(), *facility.intervals.end()),
                    cycles_per_us: facility.cycles_per_second / 1_000_000,
                };
                (source, FACILITY)
            }
            _ => (
                Source::Timer {
                    nanoseconds: event.count.max(1),
                },
                CPU_CLOCK,
            ),
        };
        Self::allowed(source, encoding, event.kernel, event.user)
    }

    /// The timer that takes a stack for every so many `samples` of this event, if that has none.
    pub fn stack_timer(&self, samples: u64) -> Option<Self> {
        let interval = self.interval_ns().filter(|_| self.is_late())?;
        let ideal = interval
            .saturating_mul(samples)
            .max(SHORTEST_STACK_INTERVAL_NS);
        let nanoseconds = out_of_step(SourceKind::Timer, ideal, 1_000_000_000, &(1..=u64::MAX));
        Some(Self {
            source: Source::StackTimer { nanoseconds },
            encoding: CPU_CLOCK,
            ..*self
        })
    }

    /// The events of counters. Fails for groups that take turns.
    pub fn counters(plan: &CounterPlan) -> Result<Vec<Self>> {
        ensure!(
            matches!(plan.choice, CounterChoice::Events(_)),
            "weighted groups need the modules. Give the events with --event, and perf lets them \
             take equal turns"
        );
        let counters = plan.events().zip(plan.groups.iter().flatten());
        let event = |((id, event), counter): (
            (_, oprofile_events::CounterEvent),
            &oprofile_plan::ResolvedCounter,
        )| {
            Self::allowed(
                Source::Counter(id),
                event.encoding,
                counter.spec.kernel,
                counter.spec.user,
            )
        };
        counters.map(event).collect()
    }

    /// The event, without the kernel if this user may not sample that and has wanted more.
    fn allowed(source: Source, encoding: Encoding, kernel: bool, user: bool) -> Result<Self> {
        let kernel = kernel && (!user || may_sample_kernel()?);
        Ok(Self {
            source,
            encoding,
            kernel,
            user,
        })
    }

    /// The time between two samples, unless the event is a counter's.
    pub fn interval_ns(&self) -> Option<u64> {
        match self.source {
            Source::Timer { nanoseconds } | Source::StackTimer { nanoseconds } => Some(nanoseconds),
            Source::Hardware {
                cycles,
                cycles_per_us,
            } => (cycles * 1000).checked_div(cycles_per_us),
            Source::Counter(_) => None,
        }
    }

    pub(super) fn is_late(&self) -> bool {
        matches!(self.source, Source::Hardware { .. })
    }

    pub(super) fn on(&self, cpu: u32) -> Origin {
        Origin {
            source: self.source,
            cpu: Some(cpu),
            is_late: self.is_late(),
        }
    }
}

/// All that a [`PerfEvents`](crate::PerfEvents) samples.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The events, of which there is at least one.
    pub events: Vec<SampledEvent>,
    /// Whose samples are wanted.
    pub scope: Scope,
    /// The most callers of a sample.
    pub depth: usize,
    /// How much of a program's stack is copied with each sample that has callers.
    pub stack_bytes: u64,
    /// How many samples each ring is to hold, if the rate is not to decide.
    pub ring_samples: Option<u64>,
}

impl Setup {
    pub(super) fn rules(&self) -> Rules {
        let late = self.events.iter().find(|event| event.is_late());
        Rules {
            architecture: Architecture::named(std::env::consts::ARCH),
            depth: self.depth,
            hardware_interval_ns: late.and_then(SampledEvent::interval_ns),
            has_own_vdso: true,
            has_outsiders: false,
        }
    }

    /// This setup, as it holds for one of its events. The facility's samples have no callers.
    pub(super) fn of_event(&self, event: &SampledEvent) -> Self {
        Self {
            events: vec![*event],
            depth: if event.is_late() { 0 } else { self.depth },
            ..self.clone()
        }
    }

    /// The registers and the bytes of the stack that are copied, if any are.
    fn copy(&self) -> Option<(u64, u64)> {
        let architecture = self
            .rules()
            .architecture
            .filter(|_| self.depth > 0 && self.stack_bytes > 0)?;
        Some((
            architecture.register_mask(),
            self.stack_bytes.min(MOST_STACK_BYTES).next_multiple_of(8),
        ))
    }

    fn sample_format(&self) -> SampleFormat {
        let mut format = SampleFormat::IP | SampleFormat::TID | SampleFormat::TIME;
        format.set(SampleFormat::CALLCHAIN, self.depth > 0);
        format.set(
            SampleFormat::REGS_USER | SampleFormat::STACK_USER,
            self.copy().is_some(),
        );
        format
    }

    /// The bytes that a sample's record usually has.
    pub(super) fn sample_bytes(&self) -> u64 {
        let callers = if self.depth > 0 { CALLER_BYTES } else { 0 };
        SAMPLE_BYTES + callers + self.copy().map_or(0, |(_, bytes)| bytes)
    }

    /// The bytes of a ring that holds a quarter of a second's samples.
    pub(super) fn wanted_ring_bytes(&self) -> u64 {
        let hertz = |event: &SampledEvent| {
            event
                .interval_ns()
                .map_or(COUNTER_HZ, |ns| 1_000_000_000 / ns.max(1))
        };
        let bytes = |event| hertz(event) / 4 * self.of_event(event).sample_bytes();
        let usual = self.events.iter().map(bytes).max().unwrap_or(0);
        match self.ring_samples {
            Some(samples) => samples.saturating_mul(self.sample_bytes()),
            None => usual.clamp(256 << 10, 16 << 20),
        }
    }

    /// This setup, with copies so short that a ring of `bytes` holds enough of them. A stack that is
    /// cut costs less than a sample that is lost.
    pub(super) fn fitted_to(&self, bytes: u64) -> Self {
        let fitting = (bytes / LEAST_SAMPLES_IN_A_RING).max(SHORTEST_FITTED_COPY);
        Self {
            stack_bytes: match self.ring_samples {
                Some(_) => self.stack_bytes,
                None => self.stack_bytes.min(fitting),
            },
            ..self.clone()
        }
    }

    fn common(&self, attributes: Attributes, waits_for_exec: bool, watermark: u64) -> Attributes {
        let attributes = attributes
            .with(Flag::Disabled, true)
            .with(Flag::Inherit, self.scope != Scope::Machine)
            .with(Flag::EnableOnExec, waits_for_exec);
        attributes.adjusted(|raw| {
            raw.sample_type = (SampleFormat::TID | SampleFormat::TIME).bits();
            raw.set_sample_id_all(1);
            raw.set_use_clockid(1);
            raw.clockid = libc::CLOCK_MONOTONIC;
            raw.set_watermark(1);
            raw.wakeup_watermark = watermark as u32;
        })
    }

    /// The event that tells of processes and mappings. Each record wakes the reader, which has to
    /// look at a short process's files before they go.
    ///
    /// It asks for no build ids, because the kernel would then mark other tools' records as having some.
    pub(super) fn tracker(&self, waits_for_exec: bool) -> Attributes {
        let attributes = Attributes::new(software(PERF_COUNT_SW_DUMMY), 1, false, true);
        self.common(attributes, waits_for_exec, 1).adjusted(|raw| {
            raw.set_mmap(1);
            raw.set_mmap2(1);
            raw.set_comm(1);
            raw.set_comm_exec(1);
            raw.set_task(1);
        })
    }

    pub(super) fn sampler(
        &self,
        event: &SampledEvent,
        waits_for_exec: bool,
        ring_bytes: u64,
    ) -> Attributes {
        let period = match event.source {
            Source::Timer { nanoseconds } | Source::StackTimer { nanoseconds } => nanoseconds,
            Source::Hardware { cycles, .. } => cycles,
            Source::Counter(counter) => counter.count,
        };
        let attributes = Attributes::new(event.encoding, period, event.kernel, event.user);
        self.common(attributes, waits_for_exec, ring_bytes / 4)
            .adjusted(|raw| {
                raw.sample_type = self.sample_format().bits();
                raw.set_exclude_callchain_kernel((!event.kernel).into());
                if let Some((registers, bytes)) = self.copy() {
                    (raw.sample_regs_user, raw.sample_stack_user) = (registers, bytes as u32);
                    // Without a back chain, which most programs lack, IBM Z's kernel guesses at callers.
                    let is_z = self.rules().architecture == Some(Architecture::S390x);
                    raw.set_exclude_callchain_user(is_z.into());
                }
                // A task's switch drains the facility, which tells when its next samples can begin.
                raw.set_context_switch((event.is_late() && self.scope != Scope::Machine).into());
                // The facility serves one event at a time. This lets a later profile see that it is taken.
                raw.set_pinned((event.is_late() && self.scope == Scope::Machine).into());
            })
    }

    /// How the records of all rings are laid out.
    pub(super) fn layout(&self) -> RecordParseInfo {
        let registers = self.copy().map_or(0, |(registers, _)| registers);
        RecordParseInfo {
            endian: Endianness::NATIVE,
            sample_format: self.sample_format(),
            branch_sample_format: BranchSampleFormat::empty(),
            read_format: ReadFormat::empty(),
            // Other records end with the task and the time. A sample has its address before those.
            common_data_offset_from_end: Some(16),
            nonsample_record_time_offset_from_end: Some(8),
            sample_record_time_offset_from_start: Some(16),
            sample_regs_user: registers,
            user_regs_count: registers.count_ones() as u8,
            sample_regs_intr: 0,
            intr_regs_count: 0,
            id_parse_info: RecordIdParseInfo {
                nonsample_record_id_offset_from_end: None,
                sample_record_id_offset_from_start: None,
            },
        }
    }
}
