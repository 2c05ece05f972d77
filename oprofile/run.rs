// SPDX-License-Identifier: GPL-2.0

//! Profiling, from one start to its stop.

use crate::{
    drain::{
        describe,
        Workspace, //
    },
    event_buffer::{
        EventBuffer,
        Wishes, //
    },
    history::{
        History,
        Recorded, //
    },
    meter::Meter,
    stats::Stats,
    stream::Source, //
};
use core::mem;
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
    },
    task::Task, //
};
use kext::{
    cpu::{
        self,
        PerCpu, //
    },
    mm::{
        Intent,
        LockedMm, //
    },
    modules,
    probes::{
        Observer,
        Probes, //
    },
    work::{
        Job,
        Work, //
    }, //
};
use sample_source::{
    Listener,
    Queues,
    Reach, //
};

const SWEEP_PERIOD_MS: u32 = 1000;
/// While the history is empty.
const QUIET_SWEEP_PERIOD_MS: u32 = 8000;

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

/// Drains every queue now and then, so that the history can let go of its records and files.
struct Sweep {
    pipeline: Arc<Pipeline>,
    positions: Pin<KBox<Mutex<Positions>>>,
}

/// Where the queues stood.
struct Positions {
    /// Before the last sweep that drained them to their ends.
    swept: PerCpu<u64>,
    /// Before the last of all.
    seen: PerCpu<u64>,
}

impl Job for Sweep {
    fn run(&self, work: &Work<Self>) {
        let Pipeline {
            queues,
            history,
            buffer,
            ..
        } = &*self.pipeline;
        let Positions { swept, seen } = &mut *self.positions.lock();
        // Records outlive one sweep, for the samples that a thread leaves after its exit's cut.
        let has_records = history.forget_before(swept);
        if has_records {
            cpu::ids().for_each(|cpu| swept[cpu] = queues.position(cpu));
        }
        for cpu in cpu::possible() {
            // To reach the end, a source may have to wake the CPU. So an idle machine is spared
            // that, unless a queue stands still and may have lost its source.
            let position = queues.position(cpu);
            let is_moving = mem::replace(&mut seen[cpu], position) != position;
            let reach = if has_records || !is_moving {
                Reach::Everything
            } else {
                Reach::Ready
            };
            self.pipeline.drain(cpu, reach);
        }
        if buffer.jit_files.is_waiting() {
            buffer.wake_reader();
        }
        self.pipeline.is_quiet.store(!has_records, Relaxed);
        work.queue(if has_records {
            SWEEP_PERIOD_MS
        } else {
            QUIET_SWEEP_PERIOD_MS
        });
    }
}

/// Feeds the history, and keeps it short.
struct Recorder {
    pipeline: Arc<Pipeline>,
    sweep: Pin<KBox<Work<Sweep>>>,
}

impl Recorder {
    fn new(pipeline: &Arc<Pipeline>) -> Result<Self> {
        let positions = Positions {
            swept: PerCpu::new(GFP_KERNEL, |_| Ok(0))?,
            seen: PerCpu::new(GFP_KERNEL, |_| Ok(0))?,
        };
        let sweep = Work::new(Sweep {
            pipeline: pipeline.clone(),
            positions: KBox::pin_init(new_mutex!(positions), GFP_KERNEL)?,
        })?;
        sweep.queue(SWEEP_PERIOD_MS);
        Ok(Self {
            pipeline: pipeline.clone(),
            sweep,
        })
    }

    // Out of line, so that a harmless call saves no registers for it.
    #[inline(never)]
    fn record_remap(&self, mm: &LockedMm<'_>, intent: Intent) {
        if let Some(recorded) = self.pipeline.history.record_remap(mm, intent) {
            self.recorded(recorded);
        }
    }

    /// Follows each record.
    fn recorded(&self, recorded: Recorded) {
        let Pipeline {
            history, buffer, ..
        } = &*self.pipeline;
        if let Some(dump) = &recorded.jit_dump {
            buffer.jit_files.keep_dump(dump);
        }
        let is_quiet = &self.pipeline.is_quiet;
        if history.is_crowded() || is_quiet.load(Relaxed) && is_quiet.xchg(false, Relaxed) {
            self.sweep.hasten();
        }
    }
}

impl Observer for Recorder {
    fn before_birth(&self, task: &Task) {
        self.pipeline.history.record_birth(task);
    }

    fn before_exit(&self, last: bool) {
        let space = self.pipeline.history.record_departure(last);
        if space.is_some() {
            self.pipeline.buffer.jit_files.keep_map();
        }
        self.recorded(Recorded::of(space));
    }

    fn before_exec(&self) {
        self.before_exit(true);
        self.pipeline.history.record_exec();
    }

    #[inline]
    fn before_remap(&self, mm: &LockedMm<'_>, intent: Intent) {
        if !self.pipeline.history.is_harmless(mm, &intent) {
            self.record_remap(mm, intent);
        }
    }
}
