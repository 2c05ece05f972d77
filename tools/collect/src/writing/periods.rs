// SPDX-License-Identifier: MIT OR Apache-2.0

//! Closing the profile at intervals or when it is full, and keeping a bounded number of those.

use super::profile_writer::{ProfileWriter, WriteSummary};
use crate::config::{Config, Rotation};
use anyhow::{ensure, Context, Result};
use oprofile_store::{Manifest, Profile, SessionDir};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::SystemTime,
};

/// Does something with each closed profile, such as sending it to a server.
pub trait PeriodConsumer: Send {
    /// Takes the name of a new period that has samples. It must not wait for the work to be done.
    fn take(&mut self, name: String);

    /// The names of the periods that are still needed, and so must not be removed.
    fn waiting(&mut self) -> &BTreeSet<String>;

    /// Waits for the work on all periods, as far as it can.
    fn finish(self: Box<Self>);
}

pub struct Periods {
    session: SessionDir,
    keep: usize,
    /// Whether profiles are closed by their size, and not by time.
    is_bounded: bool,
    /// How many more files may be written before the profile is measured again.
    writes_left: u64,
    /// The period that was closed last. Its name need not sort last, since the clock can be set back.
    newest: Option<PathBuf>,
    consumer: Option<Box<dyn PeriodConsumer>>,
}

impl Periods {
    /// Returns `None` unless `config` asks for periods.
    pub fn new(config: &Config, consumer: Option<Box<dyn PeriodConsumer>>) -> Option<Self> {
        Some(Self {
            session: config.session.clone(),
            keep: config.kept_periods,
            is_bounded: config.rotation? == Rotation::WhenFull,
            writes_left: 0,
            newest: None,
            consumer,
        })
    }

    /// Whether the profile is to be closed after this write, whatever the time.
    pub fn is_full(&mut self, write: WriteSummary) -> bool {
        // Samples of builds beyond the most would be lost.
        if write.builds >= Manifest::MOST_BUILDS / 2 {
            return true;
        }
        self.writes_left = self.writes_left.saturating_sub(write.files as u64 + 1);
        if !self.is_bounded || self.writes_left > 0 {
            return false;
        }
        let (files, bytes) = self.session.current().size();
        // Measuring visits every file, so its cost is kept in step with that of the writing.
        self.writes_left = files / 16;
        files >= Rotation::MOST_FILES || bytes >= Rotation::MOST_MIB << 20
    }

    /// Closes the profile. Each sample is in the files and the books by now, or else will be in the next profile's.
    pub fn close(&mut self, writer: &ProfileWriter) {
        if let Err(error) = self.try_to_close(writer) {
            log::info!("the profile goes on into the next period: {error:#}");
        }
        self.remove_oldest();
    }

    /// Closes the last period of time, and waits for its consumer.
    pub fn finish(mut self, writer: &ProfileWriter) {
        if self.is_bounded {
            return;
        }
        self.close(writer);
        self.consumer
            .take()
            .into_iter()
            .for_each(PeriodConsumer::finish);
        self.remove_oldest();
    }

    fn try_to_close(&mut self, writer: &ProfileWriter) -> Result<()> {
        ensure!(writer.is_settled(), "its books are not up to date");
        let _lock = self.session.lock_samples()?;
        let (tree, current) = (self.session.tree(), self.session.current());
        if current.manifest()?.is_none() {
            // Sampling is stopped.
            return Ok(());
        }
        let name = SessionDir::period_name(SystemTime::now());
        let closed = self.session.profile(name.as_ref());
        tree.rename(current.path(), closed.path())
            .with_context(|| format!("cannot make {name}"))?;
        if let Some(consumer) = self
            .consumer
            .as_mut()
            .filter(|_| closed.names().next().is_some())
        {
            consumer.take(name);
        }
        self.newest = Some(closed.path().into());
        Ok(())
    }

    fn remove_oldest(&mut self) {
        let waiting = self.consumer.as_mut().map(|consumer| consumer.waiting());
        let is_waiting = |path: &Path| {
            waiting.is_some_and(|names| names.iter().any(|name| path.ends_with(name)))
        };
        let periods = self.session.periods();
        let mut paths = Vec::from_iter(periods.iter().map(Profile::path).rev());
        paths.sort_by_key(|path| Some(*path) != self.newest.as_deref());
        for path in paths
            .into_iter()
            .skip(self.keep)
            .filter(|path| !is_waiting(path))
        {
            if let Err(error) = self.session.tree().remove_all(path) {
                log::info!("cannot remove {path:?}: {error}");
            }
        }
    }
}
