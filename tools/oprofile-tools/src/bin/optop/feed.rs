// SPDX-License-Identifier: MIT OR Apache-2.0

//! Asking the daemon what it has counted since the last update, and naming that.

use anyhow::{bail, ensure, Context, Result};
use indexmap::IndexSet;
use oprofile_collect::{LiveCounts, LiveWatcher};
use oprofile_control::Daemon;
use oprofile_demangle::Demangling;
use oprofile_report::{text::printable, KeyCount, LiveAggregator};
use oprofile_store::{log::Thread, Event, SessionDir, SourceStats};
use std::{cmp::Reverse, collections::BTreeMap, io::ErrorKind, sync::Arc};

/// The samples of one function, in one thread on one CPU.
pub struct FunctionSamples {
    pub image: String,
    pub function: String,
    pub cpu: Option<u64>,
    pub thread: Arc<Thread>,
    pub samples: u64,
}

/// What one event has had since the last update.
pub struct EventUpdate {
    pub stats: SourceStats,
    pub functions: Vec<FunctionSamples>,
}

impl EventUpdate {
    /// Adds up the functions that have one key, and sorts the sums from the largest on.
    pub fn ranked<'a, K: Ord>(
        &'a self,
        key: impl Fn(&'a FunctionSamples) -> Option<K>,
    ) -> Vec<(K, u64)> {
        let mut sums = BTreeMap::new();
        for function in &self.functions {
            if let Some(key) = key(function) {
                *sums.entry(key).or_default() += function.samples;
            }
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|(_, count)| Reverse(*count));
        sums
    }
}

/// The updates of all events, by their titles.
pub type Update = BTreeMap<String, EventUpdate>;

pub struct Feed {
    session: SessionDir,
    watcher: Option<LiveWatcher>,
    aggregator: LiveAggregator,
}

impl Feed {
    pub fn new(session: SessionDir) -> Result<Self> {
        let aggregator = LiveAggregator::new(&session, Demangling::Smart)?;
        Ok(Self {
            session,
            watcher: None,
            aggregator,
        })
    }

    /// The next update, or `None` if the connection is new.
    pub fn next(&mut self) -> Result<Option<Update>> {
        if let Some(counts) = self
            .watcher
            .as_mut()
            .map(LiveWatcher::take)
            .transpose()?
            .flatten()
        {
            let with_functions = |stats: &SourceStats| {
                let (event, stats) = (stats.as_event(), stats.clone());
                let functions = self.functions(&counts, &event);
                (
                    printable(event.title().as_bytes()),
                    EventUpdate { stats, functions },
                )
            };
            return Ok(Some(
                counts.manifest.books.0.iter().map(with_functions).collect(),
            ));
        }
        // A daemon drops a watcher that has been stopped for hours.
        Daemon::find(&self.session).context("the daemon has ended")?;
        let mut watcher = match LiveWatcher::connect(&self.session) {
            Ok(watcher) => watcher,
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                bail!("the samples cannot be read; use sudo")
            }
            Err(_) if Daemon::find(&self.session).is_none() => bail!("the daemon has ended"),
            Err(error) => bail!(
                "this daemon gives no live counts: {error}. See {:?}, or use opcontrol --dump and opreport",
                self.session.log_file()
            ),
        };
        let is_refused = watcher.take()?.is_none() && Daemon::find(&self.session).is_some();
        ensure!(
            !is_refused,
            "the daemon is ending, or has too many watchers; end another optop"
        );
        self.watcher = Some(watcher);
        Ok(None)
    }

    fn functions(&mut self, live: &LiveCounts, event: &Event) -> Vec<FunctionSamples> {
        let threads = Vec::from_iter(live.threads.iter().cloned().map(Arc::new));
        let files = live.files.iter().filter(|file| file.name.event == *event);
        let (mut origins, mut counts) = (IndexSet::new(), Vec::new());
        for file in files.filter(|file| file.thread < threads.len()) {
            let group = origins.insert_full((file.name.cpu, file.thread)).0;
            counts.extend(file.counts.iter().map(|(&key, &count)| KeyCount {
                image: &file.name.image,
                is_kernel: file.is_kernel,
                group,
                key,
                count,
            }));
        }
        let mut functions = Vec::new();
        for (group, function, samples) in self.aggregator.aggregate(&live.manifest, &counts) {
            let (cpu, thread) = origins[group];
            functions.push(FunctionSamples {
                image: function.image.name.to_string(),
                function: function.name().into(),
                cpu,
                thread: Arc::clone(&threads[thread]),
                samples,
            });
        }
        functions
    }
}
