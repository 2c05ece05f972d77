// SPDX-License-Identifier: GPL-2.0

//! Keeping all CPUs sampling: the start, hotplug, alerts and the stop.

use crate::{
    capabilities::{
        capabilities,
        Unavailable, //
    },
    facility::Alert,
    fault::Fault,
    sampler::Sampler, //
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
        Arc, //
    }, //
};
use kext_base::{
    cpu,
    hotplug::{
        self,
        Hotplug, //
    },
    s390::{
        alert::{
            self,
            Subclass, //
        },
        sampling::Reservation, //
    }, //
};

/// A listener is told when it is time to drain.
pub trait Listener: Send + Sync {
    /// `cpu` has filled some blocks, or has a fault. Runs on that CPU, and must not sleep.
    ///
    /// An idle CPU puts this off until its ring is well filled.
    fn needs_draining(&self, cpu: CpuId);
}

/// Sampling in progress. Dropping it stops every CPU, and may sleep.
pub struct Sampling {
    // Fields drop in this order: the CPUs stop before their alerts are silenced, or perf is let in.
    _cpus: hotplug::Registration<CpuHandler>,
    _subclass: Subclass,
    _alerts: alert::Registration<CpuHandler>,
    _reservation: Option<Reservation>,
    handler: Arc<CpuHandler>,
}

/// Without a reservation, fails if perf has an event, of sampling or of counting: it then holds
/// the subclass open.
///
/// A sampler shows perf's event only once that has run on it. If we started under an idle one,
/// perf would later take our cursor for its own, and load it again after we had freed the ring.
/// Once we have started there is no such danger, since perf's first event disables every sampler.
fn check_perf_is_absent(reservation: Option<&Reservation>) -> Result {
    if reservation.is_none() && Subclass::is_open() {
        pr_warn!("cannot start: CPU measurement is in use, probably by perf\n");
        return Err(EBUSY);
    }
    Ok(())
}

impl Sampler {
    /// Starts sampling on every CPU, and on those that come online later. May sleep.
    ///
    /// Fails with `EBUSY` if perf or another [`Sampler`] is using CPU measurement, and with
    /// `EIO` if a CPU refuses. No CPU is sampling then.
    pub fn start(self: Arc<Self>, listener: Arc<dyn Listener>) -> Result<Sampling> {
        Sampling::start(self, listener)
    }
}

impl Sampling {
    fn start(sampler: Arc<Sampler>, listener: Arc<dyn Listener>) -> Result<Self> {
        let handler = CpuHandler {
            sampler,
            listener,
            has_started: Atomic::new(false),
        };
        let handler = Arc::new(handler, GFP_KERNEL)?;
        let reservation = Reservation::new(c"hwsampler")?;
        let alerts = alert::Registration::new(handler.clone())?;
        check_perf_is_absent(reservation.as_ref())?;
        // Alerts that an earlier user has left pending must arrive while no sampler is ours.
        drop(Subclass::open());
        let cpus = hotplug::Registration::new(c"s390/hwsampler:online", handler.clone())?;
        handler.has_started.store(true, Relaxed);
        // perf may have come while the CPUs were starting.
        check_perf_is_absent(reservation.as_ref())?;
        Ok(Self {
            _cpus: cpus,
            _subclass: Subclass::open(),
            _alerts: alerts,
            _reservation: reservation,
            handler,
        })
    }

    /// Changes the interval on all CPUs. Fails with `EINVAL` if it is out of range.
    pub fn set_interval(&mut self, interval: u64) -> Result {
        let sampler = &self.handler.sampler;
        if sampler.capabilities.clamp(interval) != interval {
            return Err(EINVAL);
        }
        let shortest = sampler.shortest_interval.load(Relaxed).min(interval);
        sampler.shortest_interval.store(shortest, Relaxed);
        sampler.interval.store(interval, Relaxed);
        for cpu in cpu::online() {
            // A CPU that is offline, or not started yet, reads the interval when it starts.
            let _ = cpu::run_on(cpu, |here| {
                if let Some(control) = sampler.control(cpu) {
                    control.while_paused(here, sampler.faults(cpu), Some(interval), || ());
                }
            });
        }
        Ok(())
    }
}

struct CpuHandler {
    sampler: Arc<Sampler>,
    listener: Arc<dyn Listener>,
    /// Whether the CPUs that were online at the start have all started.
    has_started: Atomic<bool>,
}

impl CpuHandler {
    /// Whether we still have the facility. perf takes it from all CPUs at once.
    fn samples_somewhere(&self) -> bool {
        cpu::online().any(|cpu| {
            let control = self.sampler.control(cpu);
            control.is_some_and(|control| {
                cpu::run_on(cpu, |here| control.is_running(here)) == Ok(true)
            })
        })
    }
}

impl Hotplug for CpuHandler {
    fn online(&self, cpu: CpuId) -> Result {
        let sampler = &self.sampler;
        let started = sampler.allocate(cpu).and_then(|control| {
            if self.has_started.load(Relaxed) && !self.samples_somewhere() {
                return Err(EBUSY);
            }
            control.ring().mark_stopped();
            cpu::run_on(cpu, |here| {
                control.start(here, sampler.interval.load(Relaxed))
            })?
        });
        let Err(error) = started else {
            return Ok(());
        };
        let fault = match error {
            ENOMEM => Fault::NoMemory,
            _ if matches!(capabilities(), Err(Unavailable::Unauthorized)) => Fault::Unauthorized,
            EBUSY => Fault::TakenOver,
            _ => Fault::Refused,
        };
        if self.has_started.load(Relaxed) {
            // A profiler is no reason to keep a CPU offline.
            sampler.faults(cpu).add(fault);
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
            let faults = self.sampler.faults(cpu);
            // This cannot fail, since we are running on that CPU.
            let _ = cpu::run_on(cpu, |here| control.stop(here, faults));
            control.ring().mark_stopped();
        }
    }
}

impl alert::Handler for CpuHandler {
    fn alert(&self, here: &LocalInterruptDisabled, parameter: u32) {
        let (cpu, alert) = (CpuId::current(), Alert::from(parameter));
        if let Some(control) = self.sampler.control(cpu).filter(|_| alert.is_trouble()) {
            control.handle(here, alert, self.sampler.faults(cpu));
        }
        // A worker's run on an idle CPU brings half a dozen timer interrupts after it.
        let can_wait = || {
            cpu::was_idle()
                && (self.sampler.control(cpu)).is_some_and(|control| control.ring().can_wait())
        };
        // Anything else is the counter facility's.
        if alert.is_trouble() || alert.block_full() && !can_wait() {
            self.listener.needs_draining(cpu);
        }
    }
}
