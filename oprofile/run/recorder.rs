// SPDX-License-Identifier: GPL-2.0

//! Feeding the history, and keeping it short.

use super::Pipeline;
use crate::history::Recorded;
use core::mem;
use kernel::{
    prelude::*,
    sync::{
        atomic::Relaxed,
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
    probes::Observer,
    work::{
        Job,
        Work, //
    }, //
};
use sample_source::Reach;

const SWEEP_PERIOD_MS: u32 = 1000;
/// While the history is empty.
const QUIET_SWEEP_PERIOD_MS: u32 = 8000;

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

pub(super) struct Recorder {
    pipeline: Arc<Pipeline>,
    sweep: Pin<KBox<Work<Sweep>>>,
}

impl Recorder {
    pub(super) fn new(pipeline: &Arc<Pipeline>) -> Result<Self> {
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
