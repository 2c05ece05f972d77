// SPDX-License-Identifier: GPL-2.0

//! Sampling on all CPUs: what other modules use.

use crate::{
    block::Batch,
    capabilities::{
        capabilities,
        Capabilities, //
    },
    control::Control,
    facility::Alert,
    fault::{
        Fault,
        Faults,
        SharedFaults, //
    },
    position::alert_spacing,
    ring::Ring,
    table::BLOCKS_PER_TABLE, //
};
use kernel::{
    cpu::CpuId,
    interrupt::LocalInterruptDisabled,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        Arc,
        SetOnce, //
    }, //
};
use kext::{
    cpu::{
        self,
        PerCpu, //
    },
    hotplug::{
        self,
        Hotplug, //
    },
    s390::alert, //
};

/// The most tables that one CPU's ring may have: 2 GiB of blocks.
pub const MAX_TABLES: usize = 1024;

/// How to sample.
#[derive(Clone, Copy)]
pub struct Config {
    /// Cycles from one sample to the next, within the machine's [`Capabilities`].
    pub interval: u64,
    /// The length of each CPU's ring, at least 2. A block is a page, and holds 126 samples.
    pub blocks: usize,
}

/// Is told when it is time to drain.
pub trait Listener: Send + Sync {
    /// `cpu` has filled some blocks, or has a fault. Runs on that CPU, and must not sleep.
    fn needs_draining(&self, cpu: CpuId);
}

/// How far a drain goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// To the last full block. The sampled CPU is not disturbed.
    FullBlocks,
    /// To the last sample. The sampled CPU is interrupted, to pause its sampler for an instant.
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

struct Cpu {
    /// Empty until the CPU is first seen online.
    control: SetOnce<Pin<KBox<Control>>>,
    unreported: SharedFaults,
    logged: SharedFaults,
}

/// A ring for each CPU. It keeps its samples after sampling has stopped, and can start again.
pub struct Sampler {
    cpus: PerCpu<Cpu>,
    capabilities: Capabilities,
    interval: Atomic<u64>,
    blocks: usize,
}

impl Sampler {
    /// Allocates the rings of the online CPUs. May sleep.
    ///
    /// Fails with `EINVAL` if `config` is out of range, with `ENOMEM` if the rings would take more
    /// than half of the available memory, or as [`capabilities`] does.
    pub fn new(config: Config) -> Result<Arc<Self>> {
        let capabilities = capabilities()?;
        if capabilities.clamp(config.interval) != config.interval
            || !(2..=MAX_TABLES * BLOCKS_PER_TABLE).contains(&config.blocks)
        {
            return Err(EINVAL);
        }
        if config.blocks * cpu::online().count() > kext::mm::available_pages() / 2 {
            return Err(ENOMEM);
        }

        let cpus = PerCpu::new(GFP_KERNEL, |_| {
            Ok(Cpu {
                control: SetOnce::new(),
                unreported: SharedFaults::new(),
                logged: SharedFaults::new(),
            })
        })?;
        let sampler = Self {
            cpus,
            capabilities,
            interval: Atomic::new(config.interval),
            blocks: config.blocks,
        };
        for cpu in cpu::online() {
            sampler.allocate(cpu)?;
        }
        Ok(Arc::new(sampler, GFP_KERNEL)?)
    }

    fn control(&self, cpu: CpuId) -> Option<&Control> {
        self.cpus[cpu].control.as_ref().map(|control| &**control)
    }

    fn allocate(&self, cpu: CpuId) -> Result<&Control> {
        if self.control(cpu).is_none() {
            let rate = self.capabilities.cycles_per_us * 1_000_000 / self.interval.load(Relaxed);
            let ring = Ring::new(self.blocks, alert_spacing(self.blocks, rate))?;
            self.cpus[cpu].control.populate(Control::new(ring)?);
        }
        self.control(cpu).ok_or(ENOMEM)
    }

    /// Starts sampling on every CPU, and on those that come online later. May sleep.
    ///
    /// Fails with `EBUSY` if the facility is in use, by perf or by another [`Sampler`], and with
    /// `EIO` if a CPU refuses. No CPU is sampling then.
    pub fn start(self: Arc<Self>, listener: Arc<dyn Listener>) -> Result<Sampling> {
        let session = Session {
            sampler: self,
            listener,
            established: Atomic::new(false),
        };
        let session = Arc::new(session, GFP_KERNEL)?;
        let alerts = alert::Registration::new(session.clone())?;
        let cpus = hotplug::Registration::new(c"s390/hwsampler:online", session.clone())?;
        session.established.store(true, Relaxed);
        Ok(Sampling {
            _cpus: cpus,
            _alerts: alerts,
            session,
        })
    }

    /// The number of samples that `cpu` has stored so far, which is the position of its next.
    ///
    /// A sample with a lower position was taken before this call returned, and any other after it
    /// began. It interrupts no CPU and does not sleep, but is not for use in an interrupt.
    pub fn position(&self, cpu: CpuId) -> u64 {
        self.control(cpu)
            .map_or(0, |control| control.ring().position())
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
                    let position = reader.position_probe();
                    cpu::run_on(cpu, |here| {
                        control.while_paused(here, &state.unreported, None, position)
                    })
                    // An offline CPU stores nothing.
                    .unwrap_or_else(|_| position())
                }
            };
            reader.read_to(end, consume)
        });

        let faults = state.unreported.take();
        for fault in faults.iter().filter(|fault| state.logged.add(*fault)) {
            pr_warn!("CPU {}: {}\n", cpu.as_u32(), fault.describe());
        }
        Drained { overflow, faults }
    }
}

/// Sampling in progress. Dropping it stops every CPU, and may sleep.
pub struct Sampling {
    // Fields drop in this order: the CPUs stop before their alerts are silenced.
    _cpus: hotplug::Registration<Session>,
    _alerts: alert::Registration<Session>,
    session: Arc<Session>,
}

impl Sampling {
    /// Changes the interval on all CPUs. Fails with `EINVAL` if it is out of range.
    pub fn set_interval(&mut self, interval: u64) -> Result {
        let sampler = &self.session.sampler;
        if sampler.capabilities.clamp(interval) != interval {
            return Err(EINVAL);
        }
        sampler.interval.store(interval, Relaxed);
        for cpu in cpu::online() {
            // A CPU that is offline, or not started yet, reads the interval when it starts.
            let _ = cpu::run_on(cpu, |here| {
                if let Some(control) = sampler.control(cpu) {
                    control.while_paused(
                        here,
                        &sampler.cpus[cpu].unreported,
                        Some(interval),
                        || (),
                    );
                }
            });
        }
        Ok(())
    }
}

struct Session {
    sampler: Arc<Sampler>,
    listener: Arc<dyn Listener>,
    /// Whether the CPUs that were online at the start have all started.
    established: Atomic<bool>,
}

impl Hotplug for Session {
    fn online(&self, cpu: CpuId) -> Result {
        let sampler = &self.sampler;
        let started = sampler.allocate(cpu).and_then(|control| {
            cpu::run_on(cpu, |here| {
                control.start(here, sampler.interval.load(Relaxed))
            })?
        });
        let Err(error) = started else {
            return Ok(());
        };
        let fault = match error {
            ENOMEM => Fault::NoMemory,
            EBUSY => Fault::TakenOver,
            _ => Fault::Refused,
        };
        if self.established.load(Relaxed) {
            // A profiler is no reason to keep a CPU offline.
            sampler.cpus[cpu].unreported.add(fault);
            self.listener.needs_draining(cpu);
            return Ok(());
        }
        let why = match fault {
            Fault::TakenOver => "the facility is in use, probably by perf",
            Fault::NoMemory => "no memory for its buffer",
            _ => "the controls were refused",
        };
        pr_warn!("CPU {}: cannot start: {}\n", cpu.as_u32(), why);
        Err(error)
    }

    fn offline(&self, cpu: CpuId) {
        if let Some(control) = self.sampler.control(cpu) {
            let faults = &self.sampler.cpus[cpu].unreported;
            // This cannot fail, since we are running on that CPU.
            let _ = cpu::run_on(cpu, |here| control.stop(here, faults));
        }
    }
}

impl alert::Handler for Session {
    fn alert(&self, here: &LocalInterruptDisabled, parameter: u32) {
        let (cpu, alert) = (CpuId::current(), Alert::from(parameter));
        if let Some(control) = self.sampler.control(cpu).filter(|_| alert.is_trouble()) {
            control.handle(here, alert, &self.sampler.cpus[cpu].unreported);
        }
        // Anything else is the counter facility's.
        if alert.is_trouble() || alert.block_full() {
            self.listener.needs_draining(cpu);
        }
    }
}
