// SPDX-License-Identifier: MIT OR Apache-2.0

//! The thread that changes the profile, and waits for the disk while the others go on.

use crate::{
    buffer::Taken,
    filing::{Filer, Filing, Outcome},
    periods::Periods,
    tenancy, Message,
};
use anyhow::{anyhow, Context, Result};
use oprofile_store::SessionDir;
use std::{
    sync::mpsc::{self, Receiver, Sender, SyncSender},
    thread::{self, JoinHandle},
};

/// Each holds two descriptors.
const MOST_WAITING_JOBS: usize = 128;

/// What is to follow a filing.
#[derive(Clone, Copy, Default)]
pub struct Sequel {
    pub closes_period: bool,
    /// Makes the marker that a client has removed to ask for a dump.
    pub confirms_dump: bool,
}

/// The writer's answer to a filing.
pub struct Receipt {
    pub outcome: Outcome,
    /// Whether a client waits for the marker of a dump.
    pub lacks_marker: bool,
}

enum Job {
    SaveNames(Taken),
    File(Filing, Sequel),
}

pub struct Writer {
    jobs: SyncSender<Job>,
    receipts: Receiver<Receipt>,
    is_filing: bool,
    thread: JoinHandle<(Filer, Option<Periods>)>,
}

impl Writer {
    /// The thread sends [`Message::Filed`] to `messages` after each receipt.
    pub fn start(
        session: SessionDir,
        mut filer: Filer,
        mut periods: Option<Periods>,
        messages: Sender<Message>,
    ) -> Result<Self> {
        let (jobs, queue) = mpsc::sync_channel(MOST_WAITING_JOBS);
        let (answers, receipts) = mpsc::channel();
        let run = move || {
            for job in queue {
                match job {
                    Job::SaveNames(file) => filer.save_names(&file),
                    Job::File(filing, sequel) => {
                        let receipt = file(&session, &mut filer, &mut periods, filing, sequel);
                        // Nobody listens once the daemon has failed.
                        let _ = answers.send(receipt);
                        let _ = messages.send(Message::Filed);
                    }
                }
            }
            (filer, periods)
        };
        Ok(Self {
            jobs,
            receipts,
            is_filing: false,
            thread: thread::Builder::new()
                .spawn(run)
                .context("cannot start a thread")?,
        })
    }

    /// Passes on the map or the jitdump file of a process.
    pub fn save_names(&self, file: Taken) {
        // The thread lives for as long as we do.
        let _ = self.jobs.send(Job::SaveNames(file));
    }

    pub fn file(&mut self, filing: Filing, sequel: Sequel) {
        self.is_filing = self.jobs.send(Job::File(filing, sequel)).is_ok();
    }

    pub fn is_filing(&self) -> bool {
        self.is_filing
    }

    /// That of the filing in progress, if it has ended or `waits` says so.
    pub fn take_receipt(&mut self, waits: bool) -> Option<Receipt> {
        let receipt = match self.is_filing && waits {
            true => self.receipts.recv().ok(),
            false => self.receipts.try_recv().ok(),
        };
        self.is_filing &= receipt.is_none();
        receipt
    }

    /// Waits for its last job.
    pub fn finish(self) -> Result<(Filer, Option<Periods>)> {
        drop(self.jobs);
        self.thread
            .join()
            .map_err(|_| anyhow!("the writer has failed"))
    }
}

fn file(
    session: &SessionDir,
    filer: &mut Filer,
    periods: &mut Option<Periods>,
    filing: Filing,
    sequel: Sequel,
) -> Receipt {
    let outcome = filer.file(filing);
    if let Some(periods) = periods {
        if periods.is_full(outcome) || sequel.closes_period {
            periods.close(filer);
        }
    }
    if sequel.confirms_dump {
        tenancy::confirm_dump(session);
    }
    Receipt {
        outcome,
        lacks_marker: !sequel.confirms_dump
            && session.tree().touch(&session.dump_marker()).is_err(),
    }
}
