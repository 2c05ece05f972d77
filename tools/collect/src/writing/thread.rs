// SPDX-License-Identifier: MIT OR Apache-2.0

//! The thread that changes the profile, and waits for the disk while the others go on.

use super::{
    periods::Periods,
    profile_writer::{ProfileWriter, WriteSummary},
};
use crate::{counts::ProfileUpdate, names::ImageNames, session_setup};
use anyhow::{anyhow, Result};
use oprofile_record::{HeldFile, ProcessId};
use std::{
    io,
    sync::{
        mpsc::{self, Receiver, SyncSender},
        Arc,
    },
    thread::{self, JoinHandle},
};

/// The length of the queue. A job can hold two descriptors.
const MOST_WAITING_JOBS: usize = 128;

/// What is to follow a write.
#[derive(Clone, Copy, Default)]
pub struct AfterWrite {
    pub closes_period: bool,
    /// Whether to make the marker that a client has removed to ask for a dump.
    pub confirms_dump: bool,
}

/// The writer's answer to a write.
pub struct WriteReport {
    pub summary: WriteSummary,
    /// Whether a client waits for the marker of a dump.
    pub lacks_marker: bool,
}

enum Job {
    SaveJitNames(HeldFile),
    /// The job holds a clone of [`WriterThread::jit_update`] for as long as it waits or runs.
    UpdateJitNames(Vec<ProcessId>, Arc<()>),
    SaveOwnNames(Vec<ImageNames>),
    Write(Box<ProfileUpdate>, AfterWrite),
}

pub struct WriterThread {
    jobs: SyncSender<Job>,
    reports: Receiver<WriteReport>,
    is_writing: bool,
    /// Is shared while an update of generated code's names is pending. One at a time is enough.
    jit_update: Arc<()>,
    thread: JoinHandle<(ProfileWriter, Option<Periods>)>,
}

impl WriterThread {
    /// Starts the thread, which calls `notify` whenever a report is ready.
    pub fn start(
        mut writer: ProfileWriter,
        mut periods: Option<Periods>,
        notify: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        let (jobs, queue) = mpsc::sync_channel(MOST_WAITING_JOBS);
        let (answers, reports) = mpsc::channel();
        let run = move || {
            for job in queue {
                match job {
                    Job::SaveJitNames(file) => writer.save_jit_names(&file),
                    Job::UpdateJitNames(processes, _pending) => writer.update_jit_names(processes),
                    Job::SaveOwnNames(names) => writer.save_own_names(&names),
                    Job::Write(update, after) => {
                        // Nobody listens once the collector has failed.
                        let _ = answers.send(write(&mut writer, &mut periods, *update, after));
                        notify();
                    }
                }
            }
            (writer, periods)
        };
        Ok(Self {
            jobs,
            reports,
            is_writing: false,
            jit_update: Arc::default(),
            thread: thread::Builder::new().spawn(run)?,
        })
    }

    /// Passes on the map or the jitdump file of a process that has ended.
    pub fn save_jit_names(&self, file: HeldFile) {
        // The thread lives for as long as `self` does.
        let _ = self.jobs.send(Job::SaveJitNames(file));
    }

    /// Asks for the latest names of living processes' generated code, unless the writer is busy.
    /// Returns whether it has asked.
    pub fn update_jit_names(&self, processes: Vec<ProcessId>) -> bool {
        let is_free = !self.is_writing && Arc::strong_count(&self.jit_update) == 1;
        let job = || Job::UpdateJitNames(processes.clone(), self.jit_update.clone());
        is_free && !processes.is_empty() && self.jobs.try_send(job()).is_ok()
    }

    /// Passes on names for the watchers, unless the queue is full. The next write has them too.
    pub fn save_own_names(&self, names: Vec<ImageNames>) {
        if !names.is_empty() {
            let _ = self.jobs.try_send(Job::SaveOwnNames(names));
        }
    }

    pub fn write(&mut self, update: ProfileUpdate, after: AfterWrite) {
        self.is_writing = self.jobs.send(Job::Write(Box::new(update), after)).is_ok();
    }

    pub fn is_writing(&self) -> bool {
        self.is_writing
    }

    /// The report of the write in progress, if that has ended. If `waits`, it waits for the end.
    pub fn take_report(&mut self, waits: bool) -> Option<WriteReport> {
        let report = match self.is_writing && waits {
            true => self.reports.recv().ok(),
            false => self.reports.try_recv().ok(),
        };
        self.is_writing &= report.is_none();
        report
    }

    /// Waits for the thread's last job, and takes back what it was given.
    pub fn finish(self) -> Result<(ProfileWriter, Option<Periods>)> {
        drop(self.jobs);
        self.thread
            .join()
            .map_err(|_| anyhow!("the writer has failed"))
    }
}

fn write(
    writer: &mut ProfileWriter,
    periods: &mut Option<Periods>,
    update: ProfileUpdate,
    after: AfterWrite,
) -> WriteReport {
    let summary = writer.write(update);
    if let Some(periods) = periods {
        if periods.is_full(summary) || after.closes_period {
            periods.close(writer);
        }
    }
    let session = writer.session();
    if after.confirms_dump {
        session_setup::confirm_dump(session);
    }
    WriteReport {
        summary,
        lacks_marker: !after.confirms_dump && session.tree().touch(&session.dump_marker()).is_err(),
    }
}
