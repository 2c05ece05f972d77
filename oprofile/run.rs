// SPDX-License-Identifier: GPL-2.0

//! Profiling, from one start to its stop.

mod recorder;
mod sweep;

use crate::{
    drain::{
        describe,
        Workspace, //
    },
    event_buffer::EventBuffer,
    history::{
        FollowedSet,
        History, //
    },
    meter::CpuTimeMeter,
    stats::Stats,
    stream::SourceInfo, //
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
    modules,
    probes::Probes,
    work::{
        Job,
        Work, //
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
use recorder::Recorder;
use sample_source::{
    Listener,
    Queues,
    Reach, //
};

/// Sampling goes on for as long as this exists. Dropping it delivers the last samples.
pub(crate) struct Run {
    sampling: Option<KBox<dyn Send>>,
    pipeline: Arc<Pipeline>,
    dump: Pin<KBox<Work<DumpJob>>>,
    _cpus: hotplug::Registration<Workers>,
    _probes: Probes<Recorder>,
    _modules: Pin<KBox<modules::Notifier<Pipeline>>>,
}

impl Run {
    pub(crate) fn start(
        queues: Arc<dyn Queues>,
        followed: Option<FollowedSet>,
        stack_bytes: usize,
        buffer: Arc<EventBuffer>,
        stats: Arc<Stats>,
    ) -> Result<Self> {
        let mut sources = KVVec::new();
        for interval in queues.intervals() {
            sources.push(describe(*interval), GFP_KERNEL)?;
        }
        if buffer.is_extended() {
            buffer.unread_stats.open(&sources)?;
        } else if sources.iter().any(|source| source.group > 0) {
            pr_warn!("cannot start: only the extended stream tells groups apart\n");
            return Err(EOPNOTSUPP);
        }
        stats.reset(sources.first().map_or(0, |source| source.interval));
        let pipeline = try_pin_init!(Pipeline {
            meter <- CpuTimeMeter::new(),
            is_over: Atomic::new(false),
            history <- History::new(queues.clone(), followed),
            has_been_online: PerCpu::new(GFP_KERNEL, |_| Ok(Atomic::new(false)))?,
            workspaces: LazyPerCpu::new()?,
            stack_bytes,
            began: kext::time::boot_ns(),
            sources,
            queues,
            buffer,
            stats,
        });
        let pipeline = Arc::pin_init(pipeline, GFP_KERNEL)?;

        let workers = Workers {
            pipeline: pipeline.clone(),
            jobs: LazyPerCpu::new()?,
        };
        // A failure fails the start here, and is passed over when a CPU comes online later.
        cpu::online().try_for_each(|cpu| workers.prepare(cpu))?;
        let workers = Arc::new(workers, GFP_KERNEL)?;
        let cpus = hotplug::Registration::new(c"oprofile/run:online", workers.clone())?;

        // The history has to be complete from the first sample on.
        let probes = Probes::attach(Recorder::new(&pipeline)?)?;
        pipeline.history.follow_descendants();
        let modules = modules::Notifier::new(pipeline.clone())?;
        let dump = kext::new_work!(DumpJob(pipeline.clone()))?;
        let sampling = pipeline.queues.clone().start(workers)?;
        pipeline.meter.set_sampling(true);
        Ok(Self {
            sampling: Some(sampling),
            pipeline,
            dump,
            _cpus: cpus,
            _probes: probes,
            _modules: modules,
        })
    }

    /// Moves every sample taken so far to the event buffer.
    pub(crate) fn drain_everything(&self) {
        self.dump.run_and_wait();
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.pipeline.meter.set_sampling(false);
        self.sampling = None;
        self.drain_everything();
        self.pipeline.is_over.store(true, Relaxed);
    }
}

#[pin_data]
struct Pipeline {
    #[pin]
    history: History,
    #[pin]
    meter: CpuTimeMeter,
    /// Whether the run has stopped, and waits for the probes to return.
    is_over: Atomic<bool>,
    has_been_online: PerCpu<Atomic<bool>>,
    workspaces: LazyPerCpu<Pin<KBox<Mutex<Workspace>>>>,
    stack_bytes: usize,
    /// In nanoseconds since the boot.
    began: u64,
    /// What the queues' events are called in the stream.
    sources: KVVec<SourceInfo>,
    queues: Arc<dyn Queues>,
    buffer: Arc<EventBuffer>,
    stats: Arc<Stats>,
}

impl Pipeline {
    /// The CPUs that can have samples.
    fn cpus(&self) -> impl Iterator<Item = CpuId> + '_ {
        cpu::ids().filter(|cpu| self.has_been_online[*cpu].load(Relaxed))
    }

    fn workspace(&self, cpu: CpuId) -> Result<&Pin<KBox<Mutex<Workspace>>>> {
        self.workspaces.get_or_make(cpu, || {
            self.buffer.unread_stats.reserve(&self.sources, cpu)?;
            let workspace = Workspace::new(self.sources.len(), self.stack_bytes, self.began)?;
            KBox::pin_init(new_mutex!(workspace), GFP_KERNEL)
        })
    }

    /// Returns `false` if the CPU has come online when memory was short, and it still is.
    fn drain(&self, cpu: CpuId, reach: Reach) -> bool {
        let Ok(workspace) = self.workspace(cpu) else {
            return false;
        };
        let mut workspace = workspace.lock();
        let Self {
            sources,
            history,
            buffer,
            ..
        } = self;
        let counts = workspace.drain(cpu, reach, &*self.queues, sources, history, buffer);
        counts.iter().for_each(|counts| self.stats.add(cpu, counts));
        buffer
            .unread_stats
            .add(sources, cpu, counts, self.meter.read(cpu));
        true
    }

    fn drain_everything(&self) {
        for cpu in self.cpus() {
            self.drain(cpu, Reach::Everything);
        }
    }
}

impl modules::ModuleObserver for Pipeline {
    // The samples so far have to be in the stream before the event buffer tells of the change.
    const PRIORITY: i32 = 1;

    fn module_changes(&self, change: modules::Change, _: &modules::Module) {
        if !matches!(change, modules::Change::Live) {
            self.drain_everything();
        }
    }
}

struct DrainJob(Arc<Pipeline>, CpuId);

impl Job for DrainJob {
    fn run(&self, _: &Work<Self>) {
        self.0.drain(self.1, Reach::Ready);
    }
}

/// Any user can ask for a dump, with a low priority or a pending signal, so a worker does it.
struct DumpJob(Arc<Pipeline>);

impl Job for DumpJob {
    fn run(&self, _: &Work<Self>) {
        self.0.drain_everything();
    }
}

/// Keeps a drain ready for each CPU that comes online.
struct Workers {
    pipeline: Arc<Pipeline>,
    jobs: LazyPerCpu<Pin<KBox<Work<DrainJob>>>>,
}

impl Workers {
    fn prepare(&self, cpu: CpuId) -> Result {
        self.pipeline.workspace(cpu)?;
        let make = || kext::new_work!(DrainJob(self.pipeline.clone(), cpu));
        self.jobs.get_or_make(cpu, make).map(drop)
    }
}

impl Hotplug for Workers {
    fn online(&self, cpu: CpuId) -> Result {
        self.pipeline.history.add_cpu(cpu);
        self.pipeline.has_been_online[cpu].store(true, Relaxed);
        self.pipeline.meter.set_online(cpu, true);
        // A profiler is no reason to keep a CPU offline. Without its job, the sweeps drain it.
        let _ = self.prepare(cpu);
        Ok(())
    }

    fn offline(&self, cpu: CpuId) {
        self.pipeline.meter.set_online(cpu, false);
    }
}

impl Listener for Workers {
    fn needs_draining(&self, cpu: CpuId) {
        if let Some(job) = self.jobs.get(cpu) {
            job.queue(0);
        }
    }
}
