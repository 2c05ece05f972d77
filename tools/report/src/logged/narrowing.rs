// SPDX-License-Identifier: MIT OR Apache-2.0

//! Giving sample files the counts that the logs have for a part of their samples.

use super::{column_of, Exactness};
use crate::{
    time_range::{seconds, TimeRange},
    Selection,
};
use anyhow::{Context, Result};
use foldhash::HashMap;
use indexmap::IndexSet;
use jiff::tz::TimeZone;
use oprofile_record::SampleClass;
use oprofile_store::{
    log::{file_counts, Frame, NodeCounts, Run, Segment, Span},
    Books, SampleName,
};

/// The counts of some sample files, by the index of the file and a key.
type FileCounts = HashMap<(usize, u64), u64>;

impl Selection {
    /// Finds out when the profiles were taken, and which part of that `range` stands for.
    pub(crate) fn find_time(&mut self, range: Option<TimeRange>) -> Result<()> {
        let mut frames: Vec<Frame> = Vec::new();
        for log in self
            .profiles
            .iter()
            .filter_map(|profile| profile.log().ok()?)
        {
            frames.extend(log.sample_frames());
            if log.has_damaged_header {
                log::warn!(
                    "{:?} is damaged. Some samples may have lost their names.",
                    log.path()
                );
            }
        }
        let mut books = Books::default();
        self.machines.values().for_each(|(_, own)| books.add(own));
        let booked = books.0.iter().filter_map(|source| {
            let (begin, end) = (
                source.begin_ns? / 1_000_000,
                source.end_ns?.div_ceil(1_000_000),
            );
            (begin <= end).then_some(Span { begin, end })
        });
        let logged = frames.iter().map(|frame| Span {
            begin: frame.time.begin,
            end: frame.time.end + 1,
        });
        let whole = logged
            .reduce(Span::join)
            .map(|logged| booked.fold(logged, Span::join));
        if let Some(range) = range {
            let whole = whole.context(
                "this profile does not record when its samples were taken; take another with \
                 these tools, or leave out time:",
            )?;
            self.filter.time = Some(widened(
                range.within(whole, &TimeZone::system())?,
                whole,
                &frames,
            ));
        }
        let logged = frames
            .iter()
            .fold(0, |sum, frame| frame.samples.saturating_add(sum));
        self.unlogged = books
            .total()
            .total(SampleClass::Recorded)
            .saturating_sub(logged);
        frames.retain(|frame| self.filter.may_allow(frame));
        if frames
            .iter()
            .any(|frame| self.filter.asks_too_much_of(frame))
        {
            log::warn!(
                "the oldest samples no longer have their CPUs or ids, and may be left out; choose \
                 a later time:, or names in place of ids"
            );
        }
        self.whole_time = whole;
        self.kept_step = frames.iter().map(Frame::step).max().unwrap_or(0);
        Ok(())
    }

    /// The time that the selected samples lie in, if they have times.
    pub fn time(&self) -> Option<Span> {
        self.filter.time.or(self.whole_time)
    }

    /// Whether some file has fewer samples here than on the disk.
    pub fn is_narrowed(&self) -> bool {
        self.files
            .iter()
            .any(|file| self.filter.needs_log(&file.name))
    }

    /// Takes the unwanted samples out of the files, and gives reused code its keys.
    pub(crate) fn narrow(&mut self) {
        let is_narrowed = self.is_narrowed();
        if !is_narrowed && self.reused.is_empty() {
            return;
        }
        let (mut logged, mut replaced) = (FileCounts::default(), FileCounts::default());
        let mut exactness = Exactness::default();
        for (profile, indices) in self.files_by_profile().iter().enumerate() {
            let by_name = HashMap::from_iter(indices.iter().map(|&it| (&self.files[it].name, it)));
            for segment in self.segments(profile).take_while(|_| !indices.is_empty()) {
                let rekeyed = self.reused.rekey(profile, &segment);
                if is_narrowed || rekeyed.is_some() {
                    let own = rekeyed.as_ref().unwrap_or(&segment);
                    self.add_up(own, &by_name, &mut logged, &mut exactness);
                }
                if !self
                    .files
                    .iter()
                    .all(|file| self.filter.needs_log(&file.name))
                    && (is_narrowed || rekeyed.is_some())
                {
                    self.add_up(&segment, &by_name, &mut replaced, &mut Exactness::default());
                }
            }
        }
        for ((index, key), count) in replaced {
            let own = self.files[index].samples.counts.entry(key).or_default();
            *own = own.saturating_sub(count);
        }
        for file in self
            .files
            .iter_mut()
            .filter(|file| self.filter.needs_log(&file.name))
        {
            file.samples.counts.clear();
        }
        for ((index, key), count) in logged {
            let own = self.files[index].samples.counts.entry(key).or_default();
            *own = own.saturating_add(count);
        }
        self.files.retain_mut(|file| {
            file.samples.counts.retain(|_, count| *count > 0);
            !file.samples.counts.is_empty()
        });
        if is_narrowed && self.unlogged > 0 {
            log::warn!(
                "{} samples have no thread and no time, and are left out; a report of the whole \
                 profile has them",
                self.unlogged
            );
        }
        self.exactness = exactness;
    }

    /// Adds the allowed samples of `segment`, and their arcs, to the counts of their files.
    fn add_up(
        &self,
        segment: &Segment,
        by_name: &HashMap<&SampleName, usize>,
        sums: &mut FileCounts,
        exactness: &mut Exactness,
    ) {
        let (mut columns, mut counts) = (
            IndexSet::<_, foldhash::fast::RandomState>::default(),
            NodeCounts::default(),
        );
        for run @ Run { origin, time, .. } in self.filter.allowed_runs(segment) {
            let (column, mut sum) = (columns.insert_full(column_of(segment, *origin)).0, 0u64);
            for (node, count) in segment.runs.samples_of(run, segment.nodes.len()) {
                counts.add(column as u32, node, count);
                sum = sum.saturating_add(count);
            }
            exactness.add(*time, sum);
        }
        for (key, counts) in file_counts(&counts, |index| segment.nodes[index], self.scope.arcs) {
            let (origin, place) = (
                columns[key.column as usize],
                &segment.places[key.place as usize],
            );
            let thread = &segment.threads[origin.thread as usize];
            let name = SampleName {
                callee: key
                    .callee
                    .map(|callee| segment.places[callee as usize].image.clone()),
                ..segment.series[origin.series as usize].file(place, thread, origin.cpu)
            };
            let is_its_build =
                |index: &&usize| self.files[**index].samples.header.mtime == place.mtime;
            if let Some(&index) = by_name.get(&name).filter(is_its_build) {
                for (key, count) in counts {
                    let sum = sums.entry((index, key)).or_default();
                    *sum = sum.saturating_add(count);
                }
            }
        }
    }
}

/// `range`, with each end moved outwards to the end of the step that it lies in.
fn widened(range: Span, whole: Span, frames: &[Frame]) -> Span {
    let step_at = |time: u64| {
        let frames = frames
            .iter()
            .filter(|it| it.time.begin <= time && time < it.time.end);
        frames.map(Frame::step).max().unwrap_or(0).max(1)
    };
    let (first, last) = (step_at(range.begin), step_at(range.end - 1));
    let wider = Span {
        begin: (range.begin - range.begin % first).max(whole.begin),
        end: range.end.next_multiple_of(last).min(whole.end),
    };
    if wider != range {
        log::warn!(
            "samples of that age are kept in steps of {} s, so this is time:{}-{}",
            seconds(first.max(last)),
            seconds(wider.begin - whole.begin),
            seconds(wider.end - whole.begin)
        );
    }
    wider
}
