// SPDX-License-Identifier: MIT OR Apache-2.0

//! Starting the threads, and passing the work between them.

use crate::{
    collector::Collector,
    config::{Config, Rotation},
    counts::Totals,
    live::{self, Watchers},
    reader::{self, QueuedBatch},
    writing::{AfterWrite, PeriodConsumer, Periods, ProfileWriter, WriteReport, WriterThread},
};
use anyhow::{ensure, Context, Result};
use oprofile_record::Backend;
use std::{
    io, mem,
    sync::{
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
        Arc,
    },
    time::{Duration, Instant},
};

/// What the collector's thread waits for.
enum Message<B: Backend> {
    Batch(io::Result<QueuedBatch<B::Batch>>),
    WriteHasEnded,
    PeriodIsOver,
    FlushIsDue,
    AskTotals(Sender<Totals>),
    Finish,
}

/// Steers a [`Pipeline`] from another thread. After the pipeline's end, it does nothing.
pub struct Controller<B: Backend>(Sender<Message<B>>);

impl<B: Backend> Controller<B> {
    /// Stops sampling, and makes [`Pipeline::run`] return once every sample is written.
    pub fn finish(&self) {
        let _ = self.0.send(Message::Finish);
    }

    /// Waits for the pipeline to say what it has seen so far.
    pub fn totals(&self) -> Option<Totals> {
        let (sender, answer) = mpsc::channel();
        self.0.send(Message::AskTotals(sender)).ok()?;
        answer.recv().ok()
    }
}

/// The way from a back end to a profile.
pub struct Pipeline<B: Backend> {
    backend: Arc<B>,
    config: Arc<Config>,
    collector: Collector<B>,
    writer: WriterThread,
    watchers: Arc<Watchers>,
    sender: Sender<Message<B>>,
    messages: Receiver<Message<B>>,
    /// When the present period ends, and how long each is.
    period: Option<(Instant, Duration)>,
}

impl<B: Backend> Pipeline<B> {
    /// Looks at the running kernel, and starts the reader and the writer. `consumer` gets each
    /// period that is closed.
    pub fn start(
        backend: B,
        config: Config,
        consumer: Option<Box<dyn PeriodConsumer>>,
    ) -> Result<Self> {
        let (backend, config, watchers) = (Arc::new(backend), Arc::new(config), Arc::default());
        let profile_writer = ProfileWriter::new(Arc::clone(&config))?;
        let collector = Collector::new(
            Arc::clone(&backend),
            Arc::clone(&config),
            Arc::clone(&watchers),
        )?;

        let (sender, messages) = mpsc::channel();
        let (from_writer, from_reader) = (sender.clone(), sender.clone());
        let notify = move || drop(from_writer.send(Message::WriteHasEnded));
        let writer = WriterThread::start(profile_writer, Periods::new(&config, consumer), notify);
        let writer = writer.context("cannot start a thread")?;
        let deliver = move |batch| from_reader.send(Message::Batch(batch)).is_ok();
        reader::start(Arc::clone(&backend), deliver).context("cannot start a thread")?;
        let period = match config.rotation {
            Some(Rotation::Every(length)) => Some((Instant::now() + length, length)),
            _ => None,
        };
        Ok(Self {
            backend,
            config,
            collector,
            writer,
            watchers,
            sender,
            messages,
            period,
        })
    }

    /// A handle for other threads.
    pub fn controller(&self) -> Controller<B> {
        Controller(self.sender.clone())
    }

    /// Lets whoever can read the session's samples connect a [`LiveWatcher`](crate::LiveWatcher).
    pub fn serve_watchers(&self) -> io::Result<()> {
        let backend = Arc::clone(&self.backend);
        live::serve(
            &self.config.session,
            Arc::clone(&self.watchers),
            move || backend.flush(),
        )
    }

    /// Counts samples until [`Controller::finish`], and until the last of them has been written.
    pub fn run(mut self) -> Result<Finished> {
        let (mut after_write, mut is_ending) = (AfterWrite::default(), false);
        loop {
            match self.next_message(after_write.closes_period || is_ending)? {
                Message::Batch(queued) => {
                    let queued = queued.context("cannot read samples")?;
                    (self.collector).add(&queued.batch, queued.read_at, &self.writer);
                }
                Message::FlushIsDue => self.collector.flush(),
                Message::WriteHasEnded => {}
                Message::PeriodIsOver => {
                    after_write.closes_period = true;
                    self.collector.dump()?;
                }
                Message::AskTotals(answer) => drop(answer.send(*self.collector.totals())),
                Message::Finish => {
                    is_ending = true;
                    self.backend.stop().context("cannot stop sampling")?;
                    self.collector.dump()?;
                }
            }
            // OProfile's opcontrol removes the marker and takes its return for the end of the dump.
            // That write may have begun before the request, so only another is sure to have it all.
            if self
                .take_report(self.collector.is_full())
                .is_some_and(|report| report.lacks_marker)
            {
                after_write.confirms_dump = true;
                self.collector.dump()?;
            }
            if !self.writer.is_writing() && self.collector.is_write_due()? {
                let update = self.collector.take_update(&self.writer);
                self.writer.write(update, mem::take(&mut after_write));
                if is_ending {
                    return self.finish();
                }
            }
        }
    }

    /// While a period `is_closing`, no other ends, so that slow dumps cannot crowd the batches out.
    fn next_message(&mut self, is_closing: bool) -> Result<Message<B>> {
        let period = self.period.as_mut().filter(|_| !is_closing);
        let flush = self.collector.next_flush().filter(|_| !is_closing);
        let Some(due) = period.iter().map(|(end, _)| *end).chain(flush).min() else {
            return Ok(self.messages.recv()?);
        };
        // The time comes first, so that a stream of batches cannot put the period's end off.
        if let Some(left) = due.checked_duration_since(Instant::now()) {
            match self.messages.recv_timeout(left) {
                Err(RecvTimeoutError::Timeout) => {}
                message => return Ok(message?),
            }
        }
        let Some((end, length)) = period.filter(|(end, _)| *end == due) else {
            return Ok(Message::FlushIsDue);
        };
        // Periods that have been missed are not made up for.
        while *end <= Instant::now() {
            *end += *length;
        }
        Ok(Message::PeriodIsOver)
    }

    fn take_report(&mut self, waits: bool) -> Option<WriteReport> {
        let (report, totals) = (self.writer.take_report(waits)?, self.collector.totals());
        totals.filtered += report.summary.filtered;
        totals.unwritten += report.summary.unwritten;
        Some(report)
    }

    fn finish(mut self) -> Result<Finished> {
        self.take_report(true).context("the writer has failed")?;
        let (writer, periods) = self.writer.finish()?;
        Ok(Finished {
            totals: *self.collector.totals(),
            writer,
            periods,
        })
    }
}

/// A pipeline that has made its last write.
#[must_use = "only closing it tells whether the profile is complete"]
pub struct Finished {
    /// What the pipeline has seen.
    pub totals: Totals,
    writer: ProfileWriter,
    periods: Option<Periods>,
}

impl Finished {
    /// Closes the last period, if there are periods of time. Fails if samples are missing from
    /// both the files and the books.
    pub fn close(self) -> Result<()> {
        ensure!(
            self.writer.is_settled(),
            "the last samples are neither stored nor in the books; make room on the session's disk"
        );
        if let Some(periods) = self.periods {
            periods.finish(&self.writer);
        }
        Ok(())
    }
}
