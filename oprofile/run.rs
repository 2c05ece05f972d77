// SPDX-License-Identifier: GPL-2.0

//! Profiling, from one start to its stop.

use crate::{
    drain::Workspace,
    event_buffer::EventBuffer,
    history::History,
    stats::Stats, //
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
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
    mm::LockedMm,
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

/// Sampling goes on for as long as this exists. Dropping it delivers the last samples.
pub(crate) struct Run {
    sampling: Option<KBox<dyn Send>>,
    pipeline: Arc<Pipeline>,
    _probes: Probes<Recorder>,
}

impl Run {
    pub(crate) fn start(
        queues: Arc<dyn Queues>,
        buffer: Arc<EventBuffer>,
        stats: Arc<Stats>,
    ) -> Result<Self> {
        let pipeline = try_pin_init!(Pipeline {
            history <- History::new(queues.clone()),
            workspaces: PerCpu::new(GFP_KERNEL, |_| {
                KBox::pin_init(new_mutex!(Workspace::new()?), GFP_KERNEL)
            })?,
            queues,
            buffer,
            stats,
        });
        let pipeline = Arc::pin_init(pipeline, GFP_KERNEL)?;

        // The history has to be complete from the first sample on.
        let probes = Probes::attach(Recorder::new(&pipeline)?)?;
        let workers = PerCpu::new(GFP_KERNEL, |cpu| Work::new(DrainJob(pipeline.clone(), cpu)))?;
        let workers = Arc::new(Workers(workers), GFP_KERNEL)?;
        Ok(Self {
            sampling: Some(pipeline.queues.clone().start(workers)?),
            pipeline,
            _probes: probes,
        })
    }

    /// Moves every sample taken so far to the event buffer.
    pub(crate) fn drain_everything(&self) {
        self.pipeline.drain_everything();
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.sampling = None;
        self.drain_everything();
    }
}

#[pin_data]
struct Pipeline {
    #[pin]
    history: History,
    workspaces: PerCpu<Pin<KBox<Mutex<Workspace>>>>,
    queues: Arc<dyn Queues>,
    buffer: Arc<EventBuffer>,
    stats: Arc<Stats>,
}

impl Pipeline {
    fn drain(&self, cpu: CpuId, reach: Reach) {
        let mut workspace = self.workspaces[cpu].lock();
        let counts = workspace.drain(cpu, reach, &*self.queues, &self.history, &self.buffer);
        self.stats.add(cpu, &counts);
    }

    fn drain_everything(&self) {
        cpu::possible().for_each(|cpu| self.drain(cpu, Reach::Everything));
    }
}

struct DrainJob(Arc<Pipeline>, CpuId);

impl Job for DrainJob {
    fn run(&self, _: &Work<Self>) {
        self.0.drain(self.1, Reach::Ready);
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
    /// Where the queues stood before the last sweep.
    swept: Pin<KBox<Mutex<PerCpu<u64>>>>,
}

impl Job for Sweep {
    fn run(&self, work: &Work<Self>) {
        let Pipeline {
            queues, history, ..
        } = &*self.pipeline;
        let mut swept = self.swept.lock();
        // Records outlive one sweep, for the samples that a thread leaves after its exit's cut.
        history.forget_before(&swept);
        for (position, cpu) in swept.values_mut().iter_mut().zip(cpu::ids()) {
            *position = queues.position(cpu);
        }
        self.pipeline.drain_everything();
        work.queue(SWEEP_PERIOD_MS);
    }
}

/// Feeds the history, and keeps it short.
struct Recorder {
    pipeline: Arc<Pipeline>,
    sweep: Pin<KBox<Work<Sweep>>>,
}

impl Recorder {
    fn new(pipeline: &Arc<Pipeline>) -> Result<Self> {
        let swept = PerCpu::new(GFP_KERNEL, |_| Ok(0))?;
        let sweep = Work::new(Sweep {
            pipeline: pipeline.clone(),
            swept: KBox::pin_init(new_mutex!(swept), GFP_KERNEL)?,
        })?;
        sweep.queue(SWEEP_PERIOD_MS);
        Ok(Self {
            pipeline: pipeline.clone(),
            sweep,
        })
    }

    fn record(&self, what: impl FnOnce(&History)) {
        what(&self.pipeline.history);
        if self.pipeline.history.is_crowded() {
            self.sweep.hasten();
        }
    }
}

impl Observer for Recorder {
    fn before_exit(&self, last: bool) {
        self.record(|history| history.record_departure(last));
    }

    fn before_exec(&self) {
        self.record(|history| history.record_departure(true));
    }

    fn before_remap(&self, mm: &LockedMm<'_>) {
        self.record(|history| drop(history.record_space(mm)));
    }
}
