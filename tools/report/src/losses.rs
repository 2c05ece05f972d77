// SPDX-License-Identifier: MIT OR Apache-2.0

//! Warnings about samples that a profile lacks.

use crate::{document::percent, gaps, text::printable};
use oprofile_record::Cause;
use oprofile_store::{DaemonLock, Event, Manifest, Profile, SessionDir, SourceStats};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

pub(crate) fn warn(profile: &Profile, manifest: Option<&Manifest>, is_call_graph: bool) {
    // Prefer the books, which cover the whole profile. The statistics files cover only the last
    // start.
    let stats = match manifest.map(|manifest| manifest.books.total().counts) {
        Some(counts) => counts
            .into_iter()
            .map(|(name, count)| (name.into(), count))
            .collect(),
        None => profile.stats(),
    };
    for (name, value) in &stats {
        log::debug!(target: "stats", "{name:?} is {value}");
    }
    let matters = |cause: &&&Cause| is_call_graph || !cause.is_about_stacks;
    for cause @ Cause { name, .. } in Cause::ALL.iter().filter(matters) {
        let of_all_cpus = stats.get(Path::new(name)).copied();
        let total = of_all_cpus.unwrap_or_else(|| sum(&stats, |path| path.ends_with(name)));
        let warning = cause.warning(total);
        if total > 0 && !warning.is_empty() {
            log::warn!("{total} {warning}");
        }
    }

    let sources = manifest.iter().flat_map(|manifest| &manifest.books.0);
    for estimate in sources
        .filter(|_| is_call_graph)
        .filter_map(describe_estimate)
    {
        log::info!("{estimate}");
    }
    manifest.into_iter().for_each(warn_of_gaps_and_fallback);
    let session = profile.session();
    let is_current = |session: &SessionDir| session.current().path() == profile.path();
    if session
        .is_some_and(|session| is_current(&session) && session.daemon_lock() == DaemonLock::Dead)
    {
        log::warn!("{}", gaps::DAEMON_IS_DEAD);
    }

    let is_operfs = |path: &Path| path.to_string_lossy().starts_with("lost_");
    if let total @ 1.. = sum(&stats, is_operfs) {
        log::warn!("{total} samples were lost by operf; operf.log says why");
    }
    if profile.stats_directory().join("throttled").is_dir() {
        log::warn!("the kernel throttled sampling; give operf a larger count");
    }
}

/// What the callers of a source's samples rest on, if they are estimated.
pub fn describe_estimate(source: &SourceStats) -> Option<String> {
    let ([stacks, lost], total) = (source.stacks?, source.total());
    let mut text = format!("Callers are estimated from {stacks} stacks that a timer took");
    if lost > 0 {
        text += &format!(", and {lost} more were lost");
    }
    let unseen = total.get(Cause::NO_STACK_SEEN);
    if unseen > 0 {
        let share = percent(unseen, total.get(Cause::RECORDED).max(unseen));
        text += &format!("; {share:.1} % of the samples hang under [no stack seen]");
    }
    Some(text + ".")
}

fn warn_of_gaps_and_fallback(Manifest { books, machine, .. }: &Manifest) {
    for gap in gaps::of_books(books) {
        log::warn!("{gap}");
    }
    let has_timer = books
        .0
        .iter()
        .any(|source_stats| source_stats.event == Event::TIMER);
    if has_timer && !machine.obstacle.is_empty() {
        let obstacle = printable(machine.obstacle.as_bytes());
        log::warn!("the timer stood in for the hardware: {obstacle}");
    }
}

fn sum(stats: &BTreeMap<PathBuf, u64>, is_wanted: impl Fn(&Path) -> bool) -> u64 {
    let wanted = stats.iter().filter(|(path, _)| is_wanted(path));
    wanted.fold(0, |sum, (_, &value)| sum.saturating_add(value))
}
