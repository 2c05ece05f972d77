// SPDX-License-Identifier: GPL-2.0

//! Profiling, from one start to its stop.

use super::{
    pipeline::Pipeline,
    recorder::Recorder, //
};
use crate::{
    buffer::{
        EventBuffer,
        ReaderConfig, //
    },
    history::FollowedSet,
    stats::Stats, //
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        atomic::Relaxed,
        Arc, //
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
        LazyPerCpu, //
    },
    hotplug::{
        self,
        Hotplug, //
    }, //
};
use sample_source::{
    Interval,
    Listener,
    QueueSet,
    Reach, //
};

/// The time between two marks, for a reader that wants exact times.
const MARK_PERIOD_MS: u32 = 12;

/// Sampling goes on for as long as this exists. Dropping it delivers the last samples.
pub(crate) struct Run {
    sampling: [Option<KBox<dyn Send>>; QueueSet::MOST_PER_CPU],
    pipeline: Arc<Pipeline>,
    dump: Pin<KBox<Work<DumpJob>>>,
    _marks: Option<Pin<KBox<Work<MarkJob>>>>,
    _cpus: hotplug::Registration<Workers>,
    _probes: Probes<Recorder>,
    _modules: Pin<KBox<modules::Notifier<Pipeline>>>,
}

impl Run {
    pub(crate) fn start(
        queues: QueueSet,
        followed: Option<FollowedSet>,
        config: ReaderConfig,
        buffer: Arc<EventBuffer>,
        stats: Arc<Stats>,
    ) -> Result<Self> {
        let is_timeless = |interval| matches!(interval, &Interval::Facility { .. });
        let needs_marks =
            config.wants_exact_times && queues.main.intervals().iter().any(is_timeless);
        let pipeline = Pipeline::new(queues, followed, buffer, stats)?;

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
        if let Some(tgid) = pipeline.history.followed_process() {
            kext::task::visit_descendants(tgid, &mut |member| {
                pipeline.history.add_followed(member)
            });
        }
        let modules = modules::Notifier::new(pipeline.clone())?;
        let dump = kext::new_work!(DumpJob(pipeline.clone()))?;
        let marks = needs_marks.then(|| kext::new_work!(MarkJob(pipeline.clone())));
        let marks = marks.transpose()?;
        let QueueSet { main, stacks } = pipeline.queues.clone();
        let main = main.start(workers.clone())?;
        let sampling = [Some(main), stacks.map(|it| it.start(workers)).transpose()?];
        marks.iter().for_each(|job| job.queue(MARK_PERIOD_MS));
        pipeline.meter.set_sampling(true);
        Ok(Self {
            sampling,
            pipeline,
            dump,
            _marks: marks,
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
        self.sampling = Default::default();
        self.drain_everything();
        self.pipeline.is_over.store(true, Relaxed);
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

/// Ties each CPU's position to the time, again and again. One CPU does so for all.
struct MarkJob(Arc<Pipeline>);

impl Job for MarkJob {
    fn run(&self, work: &Work<Self>) {
        self.0.cpus().for_each(|cpu| self.0.queues.main.mark(cpu));
        work.queue(MARK_PERIOD_MS);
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
        self.pipeline.add_cpu(cpu);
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
