// SPDX-License-Identifier: GPL-2.0

//! Profiling, from one start to its stop.

mod recorder;

use crate::{
    drain::{
        describe,
        Workspace, //
    },
    event_buffer::{
        EventBuffer,
        Wishes, //
    },
    history::History,
    meter::Meter,
    stats::Stats,
    stream::Source, //
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        atomic::Atomic,
        new_mutex,
        Arc,
        Mutex, //
    }, //
};
use kext::{
    cpu::{
        self,
        PerCpu, //
    },
    modules,
    probes::Probes,
    work::{
        Job,
        Work, //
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
    _probes: Probes<Recorder>,
    _modules: Pin<KBox<modules::Notifier<Pipeline>>>,
}

impl Run {
    pub(crate) fn start(
        queues: Arc<dyn Queues>,
        wishes: Wishes,
        buffer: Arc<EventBuffer>,
        stats: Arc<Stats>,
    ) -> Result<Self> {
        let mut sources = KVVec::new();
        for interval in queues.intervals() {
            sources.push(describe(*interval), GFP_KERNEL)?;
        }
        if buffer.is_extended() {
            buffer.ledger.open(&sources)?;
        } else if sources.iter().any(|source| source.group > 0) {
            pr_warn!("cannot start: only the extended stream tells groups apart\n");
            return Err(EOPNOTSUPP);
        }
        stats.reset(sources.first().map_or(0, |source| source.interval));
        let pipeline = try_pin_init!(Pipeline {
            meter <- Meter::new(),
            is_quiet: Atomic::new(false),
            history <- History::new(queues.clone(), wishes.follow),
            workspaces: PerCpu::new(GFP_KERNEL, |_| {
                let workspace = Workspace::new(sources.len(), wishes.stack_bytes)?;
                KBox::pin_init(new_mutex!(workspace), GFP_KERNEL)
            })?,
            sources,
            queues,
            buffer,
            stats,
        });
        let pipeline = Arc::pin_init(pipeline, GFP_KERNEL)?;

        // The history has to be complete from the first sample on.
        let probes = Probes::attach(Recorder::new(&pipeline)?)?;
        pipeline.history.find_family();
        let workers = PerCpu::new(GFP_KERNEL, |cpu| Work::new(DrainJob(pipeline.clone(), cpu)))?;
        let workers = Arc::new(Workers(workers), GFP_KERNEL)?;
        let modules = modules::Notifier::new(pipeline.clone())?;
        let dump = Work::new(DumpJob(pipeline.clone()))?;
        let sampling = pipeline.queues.clone().start(workers)?;
        pipeline.meter.start();
        Ok(Self {
            sampling: Some(sampling),
            pipeline,
            dump,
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
        self.pipeline.meter.stop();
        self.sampling = None;
        self.drain_everything();
    }
}

#[pin_data]
struct Pipeline {
    #[pin]
    history: History,
    #[pin]
    meter: Meter,
    /// Whether the next sweep is far off.
    is_quiet: Atomic<bool>,
    workspaces: PerCpu<Pin<KBox<Mutex<Workspace>>>>,
    /// What the queues' events are called in the stream.
    sources: KVVec<Source>,
    queues: Arc<dyn Queues>,
    buffer: Arc<EventBuffer>,
    stats: Arc<Stats>,
}

impl Pipeline {
    fn drain(&self, cpu: CpuId, reach: Reach) {
        let mut workspace = self.workspaces[cpu].lock();
        let Self {
            sources,
            history,
            buffer,
            ..
        } = self;
        let counts = workspace.drain(cpu, reach, &*self.queues, sources, history, buffer);
        counts.iter().for_each(|counts| self.stats.add(cpu, counts));
        buffer
            .ledger
            .post(sources, cpu, counts, self.meter.read(cpu));
    }

    fn drain_everything(&self) {
        cpu::possible().for_each(|cpu| self.drain(cpu, Reach::Everything));
    }
}

impl modules::Observer for Pipeline {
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

struct Workers(PerCpu<Pin<KBox<Work<DrainJob>>>>);

impl Listener for Workers {
    fn needs_draining(&self, cpu: CpuId) {
        self.0[cpu].queue(0);
    }
}
