// SPDX-License-Identifier: GPL-2.0

//! The state that all drains of one run share.

use super::{
    moves::Moves,
    workspace::{
        describe,
        Stages,
        Workspace, //
    }, //
};
use crate::{
    buffer::{
        stream::SourceInfo,
        EventBuffer, //
    },
    history::{
        FollowedSet,
        History, //
    },
    stats::{
        CpuTimeMeter,
        Stats, //
    }, //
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
use kext::modules;
use kext_base::cpu::{
    self,
    LazyPerCpu,
    PerCpu, //
};
use sample_source::{
    QueueSet,
    Reach, //
};

/// Connects the queues of a source with the history, the event buffer and the statistics.
pub(super) struct Pipeline {
    pub(super) history: History,
    pub(super) moves: Moves,
    pub(super) meter: CpuTimeMeter,
    /// Whether the run has stopped, and waits for the probes to return.
    pub(super) is_over: Atomic<bool>,
    has_been_online: PerCpu<Atomic<bool>>,
    workspaces: LazyPerCpu<Pin<KBox<Mutex<Workspace>>>>,
    /// When the run began, in nanoseconds since the boot.
    began: u64,
    /// What the queues' events are called in the stream.
    sources: KVVec<SourceInfo>,
    pub(super) queues: QueueSet,
    pub(super) buffer: Arc<EventBuffer>,
    stats: Arc<Stats>,
}

impl Pipeline {
    /// Makes the pipeline of a new run, and resets `stats` for it.
    pub(super) fn new(
        queues: QueueSet,
        followed: Option<FollowedSet>,
        buffer: Arc<EventBuffer>,
        stats: Arc<Stats>,
    ) -> Result<Arc<Self>> {
        let mut sources = KVVec::new();
        for interval in queues.iter().flat_map(|queues| queues.intervals()) {
            sources.push(describe(*interval), GFP_KERNEL)?;
        }
        if buffer.is_extended() {
            buffer.unread_stats.open(&sources)?;
        } else if sources.iter().any(|source| source.group > 0) {
            pr_warn!("cannot start: only the extended stream tells groups apart\n");
            return Err(EOPNOTSUPP);
        }
        stats.reset(sources.first().map_or(0, |source| source.interval));
        let pipeline = try_init!(Self {
            meter: CpuTimeMeter::new()?,
            is_over: Atomic::new(false),
            history: History::new(queues.clone(), followed)?,
            moves: Moves::new()?,
            has_been_online: PerCpu::new(GFP_KERNEL, |_| Ok(Atomic::new(false)))?,
            workspaces: LazyPerCpu::new()?,
            began: kext::time::boot_ns(),
            sources,
            queues,
            buffer,
            stats,
        });
        Arc::init(pipeline, GFP_KERNEL)
    }

    /// Takes in a CPU that has come online, before any program runs on it.
    pub(super) fn add_cpu(&self, cpu: CpuId) {
        self.history.add_cpu(cpu.as_u32() as usize);
        self.has_been_online[cpu].store(true, Relaxed);
        self.meter.set_online(cpu, true);
    }

    /// The CPUs that can have samples.
    pub(super) fn cpus(&self) -> impl Iterator<Item = CpuId> + '_ {
        cpu::ids().filter(|cpu| self.has_been_online[*cpu].load(Relaxed))
    }

    pub(super) fn workspace(&self, cpu: CpuId) -> Result<&Pin<KBox<Mutex<Workspace>>>> {
        self.workspaces.get_or_make(cpu, || {
            self.buffer.unread_stats.reserve(&self.sources, cpu)?;
            let workspace = Workspace::new(self.sources.len(), self.began)?;
            KBox::pin_init(new_mutex!(workspace), GFP_KERNEL)
        })
    }

    /// Returns `false` if the CPU has come online when memory was short, and it still is.
    pub(super) fn drain(&self, cpu: CpuId, reach: Reach) -> bool {
        let Ok(workspace) = self.workspace(cpu) else {
            return false;
        };
        let mut workspace = workspace.lock();
        let stages @ Stages {
            sources, buffer, ..
        } = Stages {
            sources: &self.sources,
            history: &self.history,
            moves: &self.moves,
            buffer: &self.buffer,
        };
        let counts = workspace.drain(cpu, reach, &self.queues, stages);
        // A timer that runs only for its stacks takes no samples of the profile.
        let main = counts.iter().take(self.queues.main.intervals().len());
        main.for_each(|counts| self.stats.add(cpu, counts));
        buffer
            .unread_stats
            .add(sources, cpu, counts, self.meter.read(cpu));
        true
    }

    pub(super) fn drain_everything(&self) {
        for cpu in self.cpus() {
            self.drain(cpu, Reach::Everything);
        }
    }
}

impl modules::ModuleObserver for Pipeline {
    // The samples so far have to be in the stream before the event buffer tells of the change.
    const PRIORITY: i32 = 1;

    fn module_changes(&self, change: modules::Change, module: &modules::Module) {
        if !matches!(change, modules::Change::Live) || !module.init_code.is_empty() {
            self.drain_everything();
        }
    }
}
