// SPDX-License-Identifier: MIT OR Apache-2.0

//! Closing the profile at intervals or when it is full, and keeping a bounded number of those.

use crate::{
    arguments::Arguments,
    courier::Courier,
    filing::{Filer, Outcome},
    log::{self, log},
};
use anyhow::{ensure, Context, Result};
use oprofile_store::{Manifest, Profile, SessionDir};
use oprofile_tools::bound;
use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

pub struct Periods {
    session: SessionDir,
    keep: usize,
    /// Whether profiles are closed by their size, and not by time.
    is_bounded: bool,
    /// How many more files may be written before the profile is measured again.
    writes_left: u64,
    /// Its name need not say so, since the clock can be set back.
    newest: Option<PathBuf>,
    courier: Option<Courier>,
}

impl Periods {
    /// `None` unless they are asked for.
    pub fn new(session: &SessionDir, arguments: &Arguments) -> Result<Option<Self>> {
        let options = &arguments.options;
        let periods = Self {
            session: session.clone(),
            keep: options.keep.try_into()?,
            is_bounded: arguments.bounded,
            writes_left: 0,
            newest: None,
            courier: Courier::new(session, options)?,
        };
        Ok((arguments.bounded || options.rotate.is_some()).then_some(periods))
    }

    /// Whether the profile is to be closed after this filing, whatever the time.
    pub fn is_full(&mut self, filing: Outcome) -> bool {
        // A log that stays long costs only room.
        let _ = log::shorten(&self.session);
        // Samples of builds beyond the most would be lost.
        if filing.builds >= Manifest::MOST_BUILDS / 2 {
            return true;
        }
        self.writes_left = self.writes_left.saturating_sub(filing.files as u64 + 1);
        if !self.is_bounded || self.writes_left > 0 {
            return false;
        }
        let (files, bytes) = self.session.current().size();
        // Measuring visits every file, so its cost is kept in step with that of the writing.
        self.writes_left = files / 16;
        files >= bound::MOST_FILES || bytes >= bound::MOST_MIB << 20
    }

    /// A sample is in the files and the books by now, or else will be in the next profile's.
    pub fn close(&mut self, filer: &Filer) {
        if let Err(error) = self.try_to_close(filer) {
            log(format_args!(
                "the profile goes on into the next period: {error:#}"
            ));
        }
        self.remove_oldest();
    }

    /// Closes the last period of time, and waits until it is spooled.
    pub fn finish(mut self, filer: &Filer) {
        if self.is_bounded {
            return;
        }
        self.close(filer);
        self.courier.take().into_iter().for_each(Courier::finish);
        self.remove_oldest();
    }

    fn try_to_close(&mut self, filer: &Filer) -> Result<()> {
        ensure!(filer.is_settled(), "its books are not up to date");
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
        if let Some(courier) = self
            .courier
            .as_mut()
            .filter(|_| closed.names().next().is_some())
        {
            courier.take(name);
        }
        self.newest = Some(closed.path().into());
        Ok(())
    }

    fn remove_oldest(&mut self) {
        let waiting = self.courier.as_mut().map(Courier::waiting);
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
                log(format_args!("cannot remove {path:?}: {error}"));
            }
        }
    }
}
