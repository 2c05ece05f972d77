// SPDX-License-Identifier: MIT OR Apache-2.0

//! Making room for a new profile in a way that a failed start can undo.

use anyhow::{Context, Result};
use oprofile_store::{Profile, SessionDir};
use std::io::{self, ErrorKind};

/// The profiles from before this run. Dropping it puts them back, unless the run has begun.
pub struct EarlierProfiles {
    session: SessionDir,
    /// Whether `current` has become `previous`.
    is_moved: bool,
    has_begun: bool,
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

impl EarlierProfiles {
    /// Changes nothing yet.
    pub fn new(session: &SessionDir) -> Self {
        Self {
            session: session.clone(),
            is_moved: false,
            has_begun: false,
        }
    }

    /// The last profile, the one before it, and where that waits until it is sure to be replaced.
    fn profiles(&self) -> [Profile; 3] {
        ["current", "previous", ".replaced"].map(|name| self.session.profile(name.as_ref()))
    }

    /// Makes the current profile the previous one, and sets the one before it aside.
    pub fn make_room(&mut self) -> Result<()> {
        let _lock = self.session.lock_samples()?;
        let ([current, previous, replaced], tree) = (self.profiles(), self.session.tree());
        if current.names().next().is_none() {
            return Ok(current.reset()?);
        }
        let set_aside = unless_missing(tree.remove_all(replaced.path()))
            .and_then(|()| unless_missing(tree.rename(previous.path(), replaced.path())));
        let moved = set_aside.and_then(|()| {
            let put_back = |_: &_| drop(tree.rename(replaced.path(), previous.path()));
            tree.rename(current.path(), previous.path())
                .inspect_err(put_back)
        });
        self.is_moved = moved.is_ok();
        moved.with_context(|| format!("cannot make {:?}", previous.path()))
    }

    /// Notes that the run has begun, so that the profile which was set aside can go.
    pub fn note_beginning(&mut self) {
        self.has_begun = true;
    }

    fn settle(&self) -> Result<()> {
        let _lock = self.session.lock_samples()?;
        let ([current, previous, replaced], tree) = (self.profiles(), self.session.tree());
        if self.has_begun {
            return Ok(unless_missing(tree.remove_all(replaced.path()))?);
        }
        unless_missing(tree.remove_all(current.path()))?;
        tree.rename(previous.path(), current.path())?;
        Ok(unless_missing(
            tree.rename(replaced.path(), previous.path()),
        )?)
    }
}

impl Drop for EarlierProfiles {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.is_moved.then(|| self.settle()) {
            let samples = self.session.samples();
            log::warn!("the earlier profiles in {samples:?} are not in their places: {error:#}");
        }
    }
}
