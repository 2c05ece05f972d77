// SPDX-License-Identifier: GPL-2.0

//! The counters as a sample source, kept running on each online CPU.

use super::{
    cpu_counters::CpuCounters,
    files,
    overflow_queue::{
        self,
        OverflowQueue, //
    },
    plan::{
        self,
        Plan, //
    },
    settings, //
};
use crate::sources::{
    queue::Queue, //
    selectable::{
        SelectableSource,
        SettingsLock, //
    },
};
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
    fs::Directory,
    thread::{
        Thread,
        ThreadFn,
        Waker, //
    }, //
};
use kext_base::{
    cpu::{
        self,
        LazyPerCpu,
        PerCpu, //
    },
    hotplug::{
        self,
        Hotplug, //
    }, //
};
use sample_source::{
    DrainStats,
    Gap,
    Interval,
    Knobs,
    Listener,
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
        overflow_queue::forget_delivery();
        Queue::check_room(&request, cpu::online().count())?;
        let queues = CounterQueues {
            plan: Arc::new(settings::with(|settings| Plan::new(settings))?, GFP_KERNEL)?,
            request,
            cpus: LazyPerCpu::new()?,
            unsampled: PerCpu::new(GFP_KERNEL, |_| Ok(Atomic::new(false)))?,
        };
        Ok(Arc::new(queues, GFP_KERNEL)?)
    }
}

impl SelectableSource for Counters {
    fn is_selected(&self) -> bool {
        settings::is_selected()
    }

    fn select(&self, is_selected: bool) -> Result {
        settings::select(is_selected)
    }

    fn has_counters(&self) -> bool {
        true
    }

    fn add_files(&self, root: &mut Directory, lock: Arc<dyn SettingsLock>) -> Result {
        files::add_to(root, &lock)
    }
}

/// The queue and the counters of one CPU.
#[pin_data]
struct PerCpuState {
    overflows: Arc<OverflowQueue>,
    #[pin]
    counters: Mutex<CpuCounters>,
}

struct CounterQueues {
    plan: Arc<Plan>,
    request: Request,
    cpus: LazyPerCpu<Arc<PerCpuState>>,
    /// Whether a CPU has come online without the memory for its state, since its last drain.
    unsampled: PerCpu<Atomic<bool>>,
}

impl CounterQueues {
    fn allocate(&self, cpu: CpuId) -> Result<&Arc<PerCpuState>> {
        self.cpus.get_or_make(cpu, || {
            Queue::check_room(&self.request, 1)?;
            let overflows = OverflowQueue::new(self.plan.events.len(), self.request.clone())?;
            let counters = CpuCounters::new(cpu, self.plan.clone(), overflows.clone())?;
            Arc::pin_init(
                pin_init!(PerCpuState { overflows, counters <- new_mutex!(counters) }),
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
        let handler = try_pin_init!(CounterHotplug {
            queues: self,
            listener,
            threads <- new_mutex!(PerCpu::new(GFP_KERNEL, |_| Ok(None))?),
            has_started: Atomic::new(false),
        });
        let handler = Arc::pin_init(handler, GFP_KERNEL)?;
        let registration =
            hotplug::Registration::new(c"oprofile/counters:online", handler.clone())?;
        handler.has_started.store(true, Relaxed);
        Ok(KBox::new(registration, GFP_KERNEL)?)
    }

    fn position(&self, cpu: CpuId) -> u64 {
        (self.cpus.get(cpu)).map_or(0, |state| state.overflows.queue.position())
    }

    fn drain(&self, cpu: CpuId, _reach: Reach, sink: &mut dyn Sink) {
        if self.unsampled[cpu].xchg(false, Relaxed) {
            for event in 0..self.plan.events.len() {
                sink.add_stats(event as u16, &DrainStats::of_gap(Gap::NoMemory));
            }
        }
        if let Some(state) = self.cpus.get(cpu) {
            state.overflows.queue.drain(sink);
            state.counters.lock().report(sink);
        }
    }
}

/// Keeps the counters and a thread on each online CPU.
#[pin_data]
struct CounterHotplug {
    queues: Arc<CounterQueues>,
    listener: Arc<dyn Listener>,
    #[pin]
    threads: Mutex<PerCpu<Option<Thread<SwitchThread>>>>,
    /// Whether the CPUs that were online at the start have all started.
    has_started: Atomic<bool>,
}

impl CounterHotplug {
    fn start(&self, cpu: CpuId) -> Result {
        let state = self.queues.allocate(cpu)?.clone();
        state.counters.lock().open()?;
        let thread = SwitchThread {
            cpu,
            state,
            listener: self.listener.clone(),
        };
        let thread = Arc::new(thread, GFP_KERNEL)?;
        self.threads.lock()[cpu] = Some(Thread::spawn(c"oprofile", cpu, thread)?);
        Ok(())
    }
}

impl Hotplug for CounterHotplug {
    fn online(&self, cpu: CpuId) -> Result {
        let started = self.start(cpu).inspect_err(|_| self.offline(cpu));
        let gap = match started {
            Err(_) if !self.has_started.load(Relaxed) => return started,
            Err(ENOMEM) => Gap::NoMemory,
            Err(_) => Gap::Refused,
            Ok(()) => return Ok(()),
        };
        // A profiler is no reason to keep a CPU offline.
        match self.queues.cpus.get(cpu) {
            Some(state) => state.counters.lock().note_gap(gap),
            None => self.queues.unsampled[cpu].store(true, Relaxed),
        }
        Ok(())
    }

    fn offline(&self, cpu: CpuId) {
        self.threads.lock()[cpu] = None;
        if let Some(state) = self.queues.cpus.get(cpu) {
            state.counters.lock().close();
        }
    }
}

/// Switches a CPU's groups and asks for its drains, which an overflow in an NMI may not do.
struct SwitchThread {
    cpu: CpuId,
    state: Arc<PerCpuState>,
    listener: Arc<dyn Listener>,
}

impl ThreadFn for SwitchThread {
    fn waker(&self) -> &Waker {
        &self.state.overflows.waker
    }

    fn run(&self) -> Option<u32> {
        let timeout = self.state.counters.lock().follow_schedule();
        if self.state.overflows.take_drain_request() {
            self.listener.needs_draining(self.cpu);
        }
        timeout
    }
}
