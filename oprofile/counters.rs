// SPDX-License-Identifier: GPL-2.0

//! The counter source: performance counters that interrupt on overflow.
//!
//! The `settings` become a `plan`. On each CPU, a `bank` holds a counter for each of its events,
//! and their overflows put samples into the `inbox`. A thread moves the bank on to the next group
//! when the `schedule` says so, because an NMI may not.

mod bank;
pub(crate) mod files;
mod inbox;
mod plan;
mod schedule;
pub(crate) mod settings;

use crate::queue::Queue;
use bank::Bank;
use inbox::Inbox;
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        new_mutex,
        Arc,
        Mutex, //
    }, //
};
use kext::{
    cpu::{
        self,
        LazyPerCpu,
        PerCpu, //
    },
    hotplug::{
        self,
        Hotplug, //
    },
    thread::{
        Bell,
        Duty,
        Thread, //
    }, //
};
use plan::Plan;
use sample_source::{
    Gap,
    Interval,
    Knobs,
    Listener,
    Notes,
    Queues,
    Reach,
    Request,
    Sink,
    Source, //
};

pub(crate) struct Counters;

impl Source for Counters {
    fn knobs(&self) -> &'static [Knobs] {
        &files::KNOBS
    }

    fn prepare(&self, request: Request) -> Result<Arc<dyn Queues>> {
        plan::forget_refusal();
        inbox::forget_delivery();
        Queue::check_room(request.queue_length, cpu::online().count())?;
        let queues = CounterQueues {
            plan: Arc::new(settings::with(|settings| Plan::new(settings))?, GFP_KERNEL)?,
            request,
            stations: LazyPerCpu::new()?,
            unsampled: PerCpu::new(GFP_KERNEL, |_| Ok(Atomic::new(false)))?,
        };
        Ok(Arc::new(queues, GFP_KERNEL)?)
    }
}

/// What one CPU has.
#[pin_data]
struct Station {
    inbox: Arc<Inbox>,
    #[pin]
    bank: Mutex<Bank>,
}

struct CounterQueues {
    plan: Arc<Plan>,
    request: Request,
    stations: LazyPerCpu<Arc<Station>>,
    /// Whether a CPU has come online without the memory for its station, since its last drain.
    unsampled: PerCpu<Atomic<bool>>,
}

impl CounterQueues {
    fn allocate(&self, cpu: CpuId) -> Result<&Arc<Station>> {
        self.stations.get_or_make(cpu, || {
            Queue::check_room(self.request.queue_length, 1)?;
            let inbox = Inbox::new(self.plan.events.len(), self.request.clone())?;
            let bank = Bank::new(cpu, self.plan.clone(), inbox.clone())?;
            Arc::pin_init(
                pin_init!(Station { inbox, bank <- new_mutex!(bank) }),
                GFP_KERNEL,
            )
        })
    }
}

impl Queues for CounterQueues {
    fn intervals(&self) -> &[Interval] {
        &self.plan.intervals
    }

    fn start(self: Arc<Self>, listener: Arc<dyn Listener>) -> Result<KBox<dyn Send>> {
        let crew = try_pin_init!(Crew {
            queues: self,
            listener,
            threads <- new_mutex!(PerCpu::new(GFP_KERNEL, |_| Ok(None))?),
            is_established: Atomic::new(false),
        });
        let crew = Arc::pin_init(crew, GFP_KERNEL)?;
        let registration = hotplug::Registration::new(c"oprofile/counters:online", crew.clone())?;
        crew.is_established.store(true, Relaxed);
        Ok(KBox::new(registration, GFP_KERNEL)?)
    }

    fn position(&self, cpu: CpuId) -> u64 {
        (self.stations.get(cpu)).map_or(0, |station| station.inbox.queue.position())
    }

    fn drain(&self, cpu: CpuId, _reach: Reach, sink: &mut dyn Sink) {
        if self.unsampled[cpu].xchg(false, Relaxed) {
            for event in 0..self.plan.events.len() {
                sink.note(event as u16, &Notes::of_gap(Gap::NoMemory));
            }
        }
        if let Some(station) = self.stations.get(cpu) {
            station.inbox.queue.drain(sink);
            station.bank.lock().account(sink);
        }
    }
}

/// Keeps the counters and a thread on each online CPU.
#[pin_data]
struct Crew {
    queues: Arc<CounterQueues>,
    listener: Arc<dyn Listener>,
    #[pin]
    threads: Mutex<PerCpu<Option<Thread<Attendant>>>>,
    /// Whether the CPUs that were online at the start have all started.
    is_established: Atomic<bool>,
}

impl Crew {
    fn start(&self, cpu: CpuId) -> Result {
        let station = self.queues.allocate(cpu)?.clone();
        station.bank.lock().open()?;
        let attendant = Attendant {
            cpu,
            station,
            listener: self.listener.clone(),
        };
        let attendant = Arc::new(attendant, GFP_KERNEL)?;
        self.threads.lock()[cpu] = Some(Thread::spawn(c"oprofile", cpu, attendant)?);
        Ok(())
    }
}

impl Hotplug for Crew {
    fn online(&self, cpu: CpuId) -> Result {
        let started = self.start(cpu).inspect_err(|_| self.offline(cpu));
        let gap = match started {
            Err(_) if !self.is_established.load(Relaxed) => return started,
            Err(ENOMEM) => Gap::NoMemory,
            Err(_) => Gap::Refused,
            Ok(()) => return Ok(()),
        };
        // A profiler is no reason to keep a CPU offline.
        match self.queues.stations.get(cpu) {
            Some(station) => station.bank.lock().note_gap(gap),
            None => self.queues.unsampled[cpu].store(true, Relaxed),
        }
        Ok(())
    }

    fn offline(&self, cpu: CpuId) {
        self.threads.lock()[cpu] = None;
        if let Some(station) = self.queues.stations.get(cpu) {
            station.bank.lock().close();
        }
    }
}

/// Does what an overflow has asked for.
struct Attendant {
    cpu: CpuId,
    station: Arc<Station>,
    listener: Arc<dyn Listener>,
}

impl Duty for Attendant {
    fn bell(&self) -> &Bell {
        &self.station.inbox.bell
    }

    fn run(&self) -> Option<u32> {
        let patience = self.station.bank.lock().follow_schedule();
        if self.station.inbox.take_call_for_drain() {
            self.listener.needs_draining(self.cpu);
        }
        patience
    }
}
