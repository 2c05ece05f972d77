// SPDX-License-Identifier: GPL-2.0

//! Feeding the history from the probes, and getting out of the way of unmounts.

use super::{
    pipeline::Pipeline,
    sweep::Sweeper, //
};
use crate::{
    history::{
        Recorded,
        Thread,
        ThreadIds, //
    },
    throttle::Throttle, //
};
use kernel::{
    prelude::*,
    sync::{
        atomic::Relaxed,
        Arc, //
    },
    task::Task, //
};
use kext::{
    mapping::Intent,
    mm::LockedMm,
    mount::{
        self,
        Unmount, //
    },
    probes::TaskObserver,
    task::{
        Names,
        Process, //
    }, //
};

fn ids_of(task: &Task) -> ThreadIds {
    ThreadIds {
        tid: task.pid() as u32,
        tgid: task.tgid() as u32,
    }
}

/// Passes what the probes see on to the history.
pub(super) struct Recorder {
    pipeline: Arc<Pipeline>,
    sweeper: Sweeper,
    user_unmounts: Pin<KBox<Throttle>>,
}

impl Recorder {
    pub(super) fn new(pipeline: &Arc<Pipeline>) -> Result<Self> {
        Ok(Self {
            pipeline: pipeline.clone(),
            sweeper: Sweeper::new(pipeline)?,
            user_unmounts: KBox::pin_init(Throttle::new(), GFP_KERNEL)?,
        })
    }

    // Out of line, so that a harmless call saves no registers for it.
    #[inline(never)]
    fn record_remap(&self, mm: &LockedMm<'_>, intent: Intent) {
        let history = &self.pipeline.history;
        if let Intent::Change {
            adds_code: true, ..
        } = intent
        {
            kext::remap::with_file_being_mapped(|file| history.files.note_new_mapping(file));
        }
        if let Some(recorded) = history.record_remap(current!().pid() as u32, mm, intent) {
            self.recorded(recorded);
        }
    }

    /// Keeps a jitdump file that a new record has found, and tells the sweeper of that record.
    fn recorded(&self, recorded: Recorded) {
        if let Some(dump) = &recorded.jit_dump {
            self.pipeline.buffer.jit_files.keep_dump(dump);
        }
        self.sweeper.note_growth();
    }
}

impl TaskObserver for Recorder {
    fn before_birth(&self, task: &Task) {
        let describe = |task| (ids_of(task), kext::task::mm_address(task));
        self.pipeline
            .history
            .record_birth(describe(current!()), describe(task));
    }

    fn before_exit(&self, last: bool) {
        let Pipeline {
            history, buffer, ..
        } = &*self.pipeline;
        let task = current!();
        let thread = Thread {
            tid: task.pid() as u32,
            process: Process::of(task),
            names: Names::of(task),
        };
        let space = history.record_departure(thread, task.mm(), last);
        if space.is_some() {
            buffer.jit_files.keep_maps(&history.files);
        }
        self.recorded(Recorded::of(space));
    }

    fn before_exec(&self) {
        self.before_exit(true);
        self.pipeline.history.record_exec(ids_of(current!()));
    }

    fn before_rename(&self, task: &Task) {
        let (history, tid) = (&self.pipeline.history, task.pid() as u32);
        // The departure at the start of an exec has the old name.
        if kext::task::current_is_in_exec() {
            return history.record_new_program(tid);
        }
        history.record_rename(tid, task.pid() == current!().pid(), Names::of(task).thread);
        self.sweeper.note_growth();
    }

    fn before_migration(&self, task: &Task) {
        (self.pipeline.history).record_migration(task.pid() as u32, kext::task::cpu(task) as usize);
    }

    fn after_move(&self, task: &Task) {
        (self.pipeline.moves).note(task.tgid() as u32, kext::irq::now_ns());
    }

    #[inline]
    fn before_remap(&self, mm: &LockedMm<'_>, intent: Intent) {
        if !self.pipeline.history.is_harmless(mm, &intent) {
            self.record_remap(mm, intent);
        }
    }

    /// Our references would make the unmount fail. So their samples are passed on first.
    fn before_unmount(&self, unmount: Unmount) {
        let (pipeline, device) = (&*self.pipeline, unmount.device);
        if !pipeline.history.files.set_held(device, false) {
            return;
        }
        match unmount.is_by_admin {
            true => self.sweeper.clear_history(),
            false => self.user_unmounts.run(|| self.sweeper.clear_history()),
        }
        let gives_up = || pipeline.is_over.load(Relaxed) || current!().signal_pending();
        pipeline.buffer.release_files_of(device, gives_up);
        mount::finish_closes();
    }
}
