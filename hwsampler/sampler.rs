// SPDX-License-Identifier: GPL-2.0

//! The rings of all CPUs, and draining them.

use crate::{
    block::Batch,
    capabilities::{
        capabilities,
        Capabilities, //
    },
    control::Control,
    fault::{
        Fault,
        Faults,
        SharedFaults, //
    },
    position::AlertPolicy,
    ring::{
        Ring,
        RingView, //
    },
    table::BLOCKS_PER_TABLE,
    visibility::{
        Evidence,
        Pause, //
    }, //
};
use core::ops::RangeInclusive;
use kernel::{
    cpu::CpuId,
    page::PAGE_SIZE,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        Arc,
        SetOnce, //
    },
    time::Delta, //
};
use kext_base::{
    cpu::{
        self,
        PerCpu, //
    },
    s390::clock, //
};

/// The blocks that one CPU's ring may have: up to 2 GiB.
pub const RING_LENGTHS: RangeInclusive<usize> = 2..=1024 * BLOCKS_PER_TABLE;

/// A pause may restart the interval, so pauses in quick succession would stop all sampling.
const INTERVALS_BETWEEN_PAUSES: u64 = 20;

/// How to sample.
#[derive(Clone, Copy)]
pub struct Config {
    /// Cycles from one sample to the next, within the machine's [`Capabilities`].
    pub interval: u64,
    /// The length of each CPU's ring, at least 2. A block is a page, and holds 126 samples.
    pub blocks: usize,
}

/// How far a drain goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// To the last full block. The sampled CPU is not disturbed.
    FullBlocks,
    /// To the last sample. The sampled CPU is interrupted, to pause its sampler for an instant.
    /// That waits until 20 intervals have passed since the pause before.
    Everything,
}

/// What one CPU has lost since the drain before.
pub struct Drained {
    /// Samples that found the ring full.
    pub overflow: u64,
    faults: Faults,
}

impl Drained {
    /// The causes of losses whose size is unknown.
    pub fn faults(&self) -> impl Iterator<Item = Fault> {
        self.faults.iter()
    }
}

struct CpuState {
    /// The CPU's ring and sampler, from when that CPU is first seen online.
    control: SetOnce<Pin<KBox<Control>>>,
    unreported: SharedFaults,
    logged: SharedFaults,
    /// The position at its last pause.
    paused_at: Atomic<u64>,
    /// When a mark has last needed a pause.
    last_marking_pause: Atomic<u64>,
}

/// A ring for each CPU. It keeps its samples after sampling has stopped.
///
/// It can start again, unless a [`Fault`] has stopped one of its CPUs.
pub struct Sampler {
    cpus: PerCpu<CpuState>,
    pub(crate) capabilities: Capabilities,
    pub(crate) interval: Atomic<u64>,
    /// The shortest of all intervals so far.
    pub(crate) shortest_interval: Atomic<u64>,
    blocks: usize,
    /// The [`Evidence`] of all CPUs.
    evidence: Atomic<i32>,
}

impl Sampler {
    /// Allocates the rings of the online CPUs. May sleep.
    ///
    /// Fails with `EINVAL` if `config` is out of range, with `ENOMEM` if the rings would take more
    /// than half of the available memory, or as [`capabilities`] does.
    pub fn new(config: Config) -> Result<Arc<Self>> {
        let capabilities = capabilities()?;
        if capabilities.clamp(config.interval) != config.interval
            || !RING_LENGTHS.contains(&config.blocks)
        {
            return Err(EINVAL);
        }
        kext_base::memory::check_room(config.blocks * PAGE_SIZE * cpu::online().count())?;

        let cpus = PerCpu::new(GFP_KERNEL, |_| {
            Ok(CpuState {
                control: SetOnce::new(),
                unreported: SharedFaults::new(),
                logged: SharedFaults::new(),
                paused_at: Atomic::new(0),
                last_marking_pause: Atomic::new(0),
            })
        })?;
        let sampler = Self {
            cpus,
            capabilities,
            interval: Atomic::new(config.interval),
            shortest_interval: Atomic::new(config.interval),
            blocks: config.blocks,
            evidence: Atomic::new(Evidence::default().0),
        };
        for cpu in cpu::online() {
            sampler.allocate(cpu)?;
        }
        Ok(Arc::new(sampler, GFP_KERNEL)?)
    }

    pub(crate) fn faults(&self, cpu: CpuId) -> &SharedFaults {
        &self.cpus[cpu].unreported
    }

    pub(crate) fn control(&self, cpu: CpuId) -> Option<&Control> {
        self.cpus[cpu].control.as_ref().map(|control| &**control)
    }

    pub(crate) fn allocate(&self, cpu: CpuId) -> Result<&Control> {
        if self.control(cpu).is_none() {
            kext_base::memory::check_room(self.blocks * PAGE_SIZE)?;
            let rate = self.capabilities.cycles_per_us * 1_000_000 / self.interval.load(Relaxed);
            let ring = Ring::new(
                self.blocks,
                AlertPolicy::new(self.blocks, rate, cpu.as_u32()),
            )?;
            self.cpus[cpu].control.populate(Control::new(ring)?);
        }
        self.control(cpu).ok_or(ENOMEM)
    }

    fn time_between_pauses(&self) -> Delta {
        let cycles = self
            .interval
            .load(Relaxed)
            .saturating_mul(INTERVALS_BETWEEN_PAUSES);
        let microseconds = cycles.checked_div(self.capabilities.cycles_per_us);
        Delta::from_micros(microseconds.unwrap_or(0).min(1_000_000) as i64)
    }

    /// The number of samples that `cpu` has stored so far, which is the position of its next.
    ///
    /// A sample with a lower position was taken before this call returned, and any other after it
    /// began. It does not sleep, but needs interrupts on. It interrupts `cpu` only until the
    /// machine has been seen to store each entry at once, which takes a few samples.
    pub fn position(&self, cpu: CpuId) -> u64 {
        self.control(cpu).map_or(0, |control| {
            control.ring().with_view(|view| {
                if Evidence(self.evidence.load(Relaxed)).entries_are_prompt() {
                    view.position()
                } else {
                    self.position_in_pause(cpu, control, view)
                }
            })
        })
    }

    /// Notes where `cpu` stands now, so that [`Batch::time`] can tell its samples so far from
    /// later ones. Only a CPU that is not sampled all the time, as a shared one, needs that.
    ///
    /// It has the demands of [`Sampler::position`]. Where that would pause the sampler, this does
    /// so only once in 20 intervals.
    pub fn mark(&self, cpu: CpuId) {
        if !Evidence(self.evidence.load(Relaxed)).entries_are_prompt() {
            let (last, now) = (&self.cpus[cpu].last_marking_pause, clock::now_ns());
            if now < last.load(Relaxed) + self.time_between_pauses().as_nanos() as u64 {
                return;
            }
            last.store(now, Relaxed);
        }
        if let Some(control) = self.control(cpu) {
            control.ring().mark(|| self.position(cpu));
        }
    }

    /// Pauses `cpu`'s sampler, which makes all its entries visible, and learns from that.
    fn position_in_pause(&self, cpu: CpuId, control: &Control, view: RingView<'_>) -> u64 {
        let state = &self.cpus[cpu];
        let paused = cpu::run_on(cpu, |here| {
            let (is_running, before) = (control.is_running(here), view.position());
            let during = control.while_paused(here, &state.unreported, None, || view.position());
            let previous = state.paused_at.xchg(during, Relaxed);
            if is_running {
                self.learn(Pause {
                    previous,
                    before,
                    during,
                });
            }
            during
        });
        // An offline CPU stores nothing.
        paused.unwrap_or_else(|_| view.position())
    }

    fn learn(&self, pause: Pause) {
        let mut old = self.evidence.load(Relaxed);
        while let Err(newer) = self
            .evidence
            .cmpxchg(old, Evidence(old).after(pause).0, Relaxed)
        {
            old = newer;
        }
    }

    /// Hands `cpu`'s new samples to `consume`, oldest first, and frees their blocks.
    ///
    /// Each sample comes once, and was taken before `consume` is first called. Any CPU may call
    /// this. It may sleep, and so may `consume`.
    pub fn drain(&self, cpu: CpuId, reach: Reach, consume: &mut dyn FnMut(Batch<'_>)) -> Drained {
        let state = &self.cpus[cpu];
        let overflow = self.control(cpu).map_or(0, |control| {
            let mut reader = control.ring().reader();
            let end = match reach {
                Reach::FullBlocks => reader.end_of_full_blocks(),
                Reach::Everything => {
                    control.wait_after_last_pause(self.time_between_pauses());
                    (control.ring()).mark(|| self.position_in_pause(cpu, control, reader.view()))
                }
            };
            let cycles = self.shortest_interval.load(Relaxed).saturating_mul(1000);
            let spacing = cycles.checked_div(self.capabilities.cycles_per_us);
            reader.read_to(end, spacing.unwrap_or(0), consume)
        });

        let faults = state.unreported.take();
        for fault in faults.iter().filter(|fault| state.logged.add(*fault)) {
            pr_warn!("CPU {}: {}\n", cpu.as_u32(), fault.describe());
        }
        Drained { overflow, faults }
    }
}
