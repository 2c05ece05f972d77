// SPDX-License-Identifier: GPL-2.0

//! What the profiler needs of a source that can take the timer's place.

use kernel::{
    prelude::*,
    sync::Arc, //
};
use kext::fs::Directory;
use sample_source::Source;

/// Keeps a start from seeing a setting that is half changed.
pub(crate) trait SettingsLock: Send + Sync {
    /// Runs `change`, or fails with `EBUSY` while sampling is on.
    fn while_stopped(&self, change: &dyn Fn() -> Result) -> Result;
}

/// A source that the user can select in place of the timer.
pub(crate) trait SelectableSource: Source {
    /// Whether the next run is to use this source.
    fn is_selected(&self) -> bool;

    /// Selects or deselects this source. Selecting fails with `EINVAL` if it cannot sample.
    fn select(&self, is_selected: bool) -> Result;

    /// Whether this source can take callers with its samples.
    fn sees_callers(&self) -> bool {
        true
    }

    /// Whether this source reports on performance counters, so that `stats` needs their files.
    fn has_counters(&self) -> bool {
        false
    }

    /// Adds the files that [`Source::knobs`] cannot express to the root of oprofilefs.
    fn add_files(&self, _root: &mut Directory, _lock: Arc<dyn SettingsLock>) -> Result {
        Ok(())
    }
}
