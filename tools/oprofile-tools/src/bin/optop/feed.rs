// SPDX-License-Identifier: MIT OR Apache-2.0

//! Asking the daemon what it has counted since the last update, and naming that.

use anyhow::{bail, ensure, Context, Result};
use oprofile_collect::{LiveCounts, LiveWatcher};
use oprofile_control::Daemon;
use oprofile_demangle::Demangling;
use oprofile_report::{text::printable, KeyCount, LiveAggregator};
use oprofile_store::{Event, SessionDir, SourceStats};
use std::{collections::BTreeMap, io::ErrorKind};

/// The samples of one function.
pub struct FunctionSamples {
    pub image: String,
    pub function: String,
    /// The CPU that they are of, if the profile separates CPUs.
    pub cpu: Option<u64>,
    pub samples: u64,
}

/// What one event has had since the last update.
pub struct EventUpdate {
    pub stats: SourceStats,
    pub functions: Vec<FunctionSamples>,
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
        let mut by_cpu = BTreeMap::<_, Vec<_>>::new();
        for (name, file) in live.files.iter().filter(|(name, _)| name.event == *event) {
            let (image, is_kernel) = (&name.image, file.is_kernel);
            let key_count = |(&key, &count)| KeyCount {
                image,
                is_kernel,
                column: 0,
                key,
                count,
            };
            by_cpu
                .entry(name.cpu)
                .or_default()
                .extend(file.counts.iter().map(key_count));
        }
        let mut functions = Vec::new();
        for (cpu, counts) in by_cpu {
            let rows = self.aggregator.aggregate(&live.manifest, &counts).rows;
            functions.extend(rows.iter().map(|row| FunctionSamples {
                image: row.function.image.name.to_string(),
                function: row.function.name().into(),
                cpu,
                samples: row.counts.get(0),
            }));
        }
        functions
    }
}
