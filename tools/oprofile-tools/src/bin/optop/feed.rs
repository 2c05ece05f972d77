// SPDX-License-Identifier: MIT OR Apache-2.0

//! What a daemon's profile has gained since the last look.

use anyhow::{Context, Result};
use oprofile_demangle::Demangling;
use oprofile_report::{
    text::printable, FileScope, FunctionRef, ImageLoader, SearchPaths, Selection, Specification,
};
use oprofile_store::{Build, Class, Image, Manifest, Profile, SessionDir};
use oprofile_tools::daemon::Daemon;
use std::{collections::BTreeMap, ffi::OsString};

/// Where some samples lie.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub image: String,
    pub function: String,
    pub cpu: Option<u64>,
}

/// What is counted for each CPU.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figure {
    Nanoseconds,
    Taken,
    Idle,
    /// The idle samples that a shared CPU has not taken.
    Unsampled,
    Lost,
    Gaps,
}

/// The counts of one event.
#[derive(Clone, Default)]
pub struct Counts {
    pub spots: BTreeMap<Spot, u64>,
    pub cpus: BTreeMap<(u64, Figure), u64>,
}

/// By the events' names.
pub type Update = BTreeMap<String, Counts>;

pub struct Feed {
    session: SessionDir,
    /// When the profile began, and what it had at the last look.
    last: Option<(Option<u64>, Update)>,
    /// For as long as the profile has just these builds.
    images: Option<(BTreeMap<Image, Build>, ImageLoader)>,
}

/// A profile may have no samples yet.
type Contents = (Manifest, Option<Selection>);

fn begin_of(manifest: &Manifest) -> Option<u64> {
    let accounts = manifest.books.0.iter();
    accounts.filter_map(|account| account.begin_ns).min()
}

fn subtract<K: Ord>(now: &mut BTreeMap<K, u64>, before: &BTreeMap<K, u64>) {
    for (key, count) in now.iter_mut() {
        *count = count.saturating_sub(before.get(key).copied().unwrap_or(0));
    }
}

impl Feed {
    pub fn new(session: SessionDir) -> Self {
        Self {
            session,
            last: None,
            images: None,
        }
    }

    /// `None` the first time.
    pub fn next(&mut self) -> Result<Option<Update>> {
        Daemon::find(&self.session)
            .context("the daemon has ended")?
            .dump()?;
        // It keeps the books and the files in step, but only root can have it.
        let lock = self.session.lock_samples().ok();
        let current = self.read(&self.session.current());
        let current = current.context("the samples cannot be read; use sudo")?;
        let closed = self.closed_since_last();
        drop(lock);

        let (begin, mut update) = (begin_of(&current.0), Update::new());
        self.count(&mut update, current);
        let Some((earlier_begin, before)) = self.last.replace((begin, update.clone())) else {
            return Ok(None);
        };
        // After a reset, it is all new.
        let mut has_earlier = earlier_begin == begin;
        for period in closed {
            has_earlier |= earlier_begin == begin_of(&period.0);
            self.count(&mut update, period);
        }
        for (event, counts) in update.iter_mut().filter(|_| has_earlier) {
            if let Some(before) = before.get(event) {
                subtract(&mut counts.spots, &before.spots);
                subtract(&mut counts.cpus, &before.cpus);
            }
            counts.spots.retain(|_, count| *count > 0);
        }
        Ok(Some(update))
    }

    fn closed_since_last(&self) -> Vec<Contents> {
        let Some((Some(earlier), _)) = self.last else {
            return Vec::new();
        };
        let is_recent = |period: &Profile| {
            let manifest = period.manifest().ok().flatten();
            manifest.is_some_and(|manifest| begin_of(&manifest) >= Some(earlier))
        };
        let periods = self
            .session
            .periods()
            .into_iter()
            .rev()
            .take_while(is_recent);
        periods.flat_map(|period| self.read(&period)).collect()
    }

    fn read(&self, profile: &Profile) -> Result<Contents> {
        let paths = SearchPaths {
            session_dir: self.session.path().into(),
            ..SearchPaths::default()
        };
        let scope = FileScope {
            arcs: false,
            dependents: true,
        };
        let mut word = OsString::from("session:");
        word.extend(profile.path().file_name());
        let (manifest, wanted) = (profile.manifest()?, Specification::parse(&[word])?);
        let selection = profile
            .names()
            .next()
            .and_then(|_| Selection::load(&wanted, &paths, scope).ok());
        Ok((manifest.unwrap_or_default(), selection))
    }

    fn count(&mut self, update: &mut Update, (manifest, selection): Contents) {
        for account in &manifest.books.0 {
            let counts = update
                .entry(printable(account.as_event().title().as_bytes()))
                .or_default();
            for (cpu, page) in &account.cpus {
                for (figure, count) in [
                    (Figure::Nanoseconds, page.sampled_ns),
                    (Figure::Taken, page.taken()),
                    (Figure::Idle, page.total(Class::Idle)),
                    (Figure::Unsampled, account.unsampled_waits(page)),
                    (Figure::Lost, page.total(Class::Lost)),
                    (Figure::Gaps, page.get(oprofile_store::Page::GAPS)),
                ] {
                    let sum = counts.cpus.entry((*cpu, figure)).or_default();
                    *sum = sum.saturating_add(count);
                }
            }
        }
        let Some(selection) = selection else {
            return;
        };
        // Generated code gets new names all the time.
        let has_jit = manifest
            .builds
            .keys()
            .any(|image| matches!(image, Image::Anonymous { .. }));
        self.images
            .take_if(|(builds, _)| has_jit || *builds != manifest.builds);
        let fresh = || {
            (
                manifest.builds,
                ImageLoader::new(&selection.locator, Demangling::Smart),
            )
        };
        let (_, images) = self.images.get_or_insert_with(fresh);
        for file in &selection.files {
            let counts = update
                .entry(printable(file.name.event.title().as_bytes()))
                .or_default();
            let (code, image) = (images.of_samples(file), file.image.to_string());
            // Names are slow to compare, and a function has many addresses.
            let mut functions = BTreeMap::new();
            for (key, count) in file.counts() {
                let place = FunctionRef::at(&code, key);
                functions.entry(place.symbol_index).or_insert((place, 0)).1 += count;
            }
            for (place, count) in functions.into_values() {
                let function = place.name().into();
                *counts
                    .spots
                    .entry(Spot {
                        image: image.clone(),
                        function,
                        cpu: file.name.cpu,
                    })
                    .or_default() += count;
            }
        }
    }
}
