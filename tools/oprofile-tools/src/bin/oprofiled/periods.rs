// SPDX-License-Identifier: MIT OR Apache-2.0

//! Closing the profile at intervals, and keeping a bounded number of those.

use crate::{courier::Courier, filing::Filer, log::log};
use anyhow::{ensure, Context, Result};
use oprofile_store::{Profile, SessionDir};
use oprofile_tools::daemon_options::DaemonOptions;
use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

pub struct Periods {
    session: SessionDir,
    keep: usize,
    /// Its name need not say so, since the clock can be set back.
    newest: Option<PathBuf>,
    courier: Option<Courier>,
}

impl Periods {
    /// `None` unless they are asked for.
    pub fn new(session: &SessionDir, options: &DaemonOptions) -> Result<Option<Self>> {
        let periods = Self {
            session: session.clone(),
            keep: options.keep.try_into()?,
            newest: None,
            courier: Courier::new(session, options)?,
        };
        Ok(options.rotate.map(|_| periods))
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

    /// Closes the last, and waits until it is spooled.
    pub fn finish(mut self, filer: &Filer) {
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
