// SPDX-License-Identifier: GPL-2.0

//! Draining every queue now and then, so that the history can let go of its records and files.

use super::pipeline::Pipeline;
use crate::history::Fill;
use core::mem;
use kernel::{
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
    time::boot_ns,
    work::{
        Job,
        Work, //
    }, //
};
use sample_source::Reach;

const PERIOD_MS: u32 = 1000;
/// The time between sweeps while the history is empty.
const QUIET_PERIOD_MS: u32 = 8000;
/// The least time between sweeps of a crowded history. Any user can crowd the history, and a sweep
/// interrupts every CPU.
const CROWDED_PERIOD_NS: u64 = 250_000_000;

/// Keeps the sweeps coming. Dropping it may sleep.
pub(super) struct Sweeper {
    state: Arc<SweepState>,
    periodic: Pin<KBox<Work<PeriodicJob>>>,
    clear: Pin<KBox<Work<ClearJob>>>,
}

#[pin_data]
struct SweepState {
    pipeline: Arc<Pipeline>,
    /// Whether the next sweep is far off.
    is_quiet: Atomic<bool>,
    /// When the last sweep began, in nanoseconds since the boot.
    last: Atomic<u64>,
    #[pin]
    positions: Mutex<Positions>,
}

/// Where the queues stood.
struct Positions {
    /// The position of each queue before the last sweep that drained it to its end.
    swept: KVVec<u64>,
    /// The position of each queue before the last sweep of any kind.
    seen: KVVec<u64>,
}

impl Sweeper {
    pub(super) fn new(pipeline: &Arc<Pipeline>) -> Result<Self> {
        let queues = kernel::cpu::nr_cpu_ids() as usize * pipeline.queues.per_cpu();
        let state = try_pin_init!(SweepState {
            pipeline: pipeline.clone(),
            is_quiet: Atomic::new(false),
            last: Atomic::new(0),
            positions <- new_mutex!(Positions {
                swept: KVVec::from_elem(0, queues, GFP_KERNEL)?,
                seen: KVVec::from_elem(0, queues, GFP_KERNEL)?,
            }),
        });
        let state = Arc::pin_init(state, GFP_KERNEL)?;
        let sweeper = Self {
            periodic: kext::new_work!(PeriodicJob(state.clone()))?,
            clear: kext::new_work!(ClearJob(state.clone()))?,
            state,
        };
        sweeper.periodic.queue(PERIOD_MS);
        Ok(sweeper)
    }

    /// Brings the next sweep forward, if the history's growth calls for that. Does not sleep.
    pub(super) fn note_growth(&self) {
        let SweepState { is_quiet, last, .. } = &*self.state;
        let is_due = match self.state.pipeline.history.fill() {
            Fill::Low => false,
            Fill::Crowded => boot_ns().saturating_sub(last.load(Relaxed)) >= CROWDED_PERIOD_NS,
            Fill::Urgent => true,
        };
        if is_due || is_quiet.load(Relaxed) && is_quiet.xchg(false, Relaxed) {
            self.periodic.queue_now();
        }
    }

    /// Drains every queue, and drops the records so far with their files.
    pub(super) fn clear_history(&self) {
        self.clear.run_and_wait();
    }
}

impl SweepState {
    /// Drains each queue to its end if `is_thorough`.
    fn sweep(&self, positions: &mut Positions, is_thorough: bool) {
        let pipeline = &*self.pipeline;
        self.last.store(boot_ns(), Relaxed);
        for cpu in pipeline.cpus() {
            // To reach the end, a source may have to wake the CPU. So an idle machine is spared
            // that, unless a queue stands still and may have lost its source.
            let per_cpu = pipeline.queues.per_cpu();
            let first = cpu.as_u32() as usize * per_cpu;
            let (own, mut is_moving) = (first..first + per_cpu, true);
            for queue in own.clone() {
                let position = pipeline.queues.position(queue);
                is_moving &= mem::replace(&mut positions.seen[queue], position) != position;
            }
            if is_moving && !is_thorough {
                pipeline.drain(cpu, Reach::Ready);
            } else if pipeline.drain(cpu, Reach::Everything) {
                positions.swept[own.clone()].copy_from_slice(&positions.seen[own]);
            }
        }
        pipeline.history.finish_sweep(&positions.swept);
    }
}

struct PeriodicJob(Arc<SweepState>);

impl Job for PeriodicJob {
    fn run(&self, work: &Work<Self>) {
        let (state, positions) = (&*self.0, &mut *self.0.positions.lock());
        let Pipeline {
            history, buffer, ..
        } = &*state.pipeline;
        state.sweep(positions, !history.is_empty());
        let has_records = !history.is_empty();
        if buffer.jit_files.is_waiting() {
            buffer.wake_reader();
        }
        state.is_quiet.store(!has_records, Relaxed);
        work.queue(if has_records {
            PERIOD_MS
        } else {
            QUIET_PERIOD_MS
        });
    }
}

struct ClearJob(Arc<SweepState>);

impl Job for ClearJob {
    fn run(&self, _: &Work<Self>) {
        let positions = &mut *self.0.positions.lock();
        self.0.sweep(positions, true);
        // An unmount cannot wait for the newest records to outlive a sweep.
        let history = &self.0.pipeline.history;
        history.finish_sweep(&positions.swept);
    }
}
