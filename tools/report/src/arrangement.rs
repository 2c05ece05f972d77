// SPDX-License-Identifier: MIT OR Apache-2.0

//! Sorting sample files into the columns of a report.

use crate::{text::printable, SelectedFile, Selection};
use anyhow::{bail, ensure, Result};
use clap::ValueEnum;
use oprofile_store::Header;
use std::{collections::BTreeMap, fmt};

/// A distinction between sample files that a report can give up, so that their samples are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Merge {
    /// Add up all CPUs.
    Cpu,
    /// Add up the applications that share an image.
    #[value(alias = "library")]
    Lib,
    /// Add up the threads of each process.
    Tid,
    /// Add up all processes, and so all threads.
    Tgid,
    /// Add up the unit masks of each event.
    Unitmask,
    /// Add up all times, which only the formats for other programs tell apart.
    Time,
    /// Give up every one of these distinctions.
    All,
}

/// The CPU, process, thread or unit mask of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColumnId {
    /// The report adds them all up.
    Merged,
    /// The column has only the CPU, task or mask with this number.
    One(u64),
    /// The daemon did not record them separately.
    All,
}

impl ColumnId {
    /// The number, if the column is of a single CPU, task or mask.
    pub fn number(self) -> Option<u64> {
        match self {
            Self::One(number) => Some(number),
            Self::Merged | Self::All => None,
        }
    }
}

impl fmt::Display for ColumnId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Merged => Ok(()),
            Self::One(number) => number.fmt(formatter),
            Self::All => formatter.write_str("all"),
        }
    }
}

/// What the files of a column have in common. Columns sort in the order in which a report shows
/// them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column {
    /// The CPU that took the samples.
    pub cpu: ColumnId,
    /// The process that was sampled.
    pub tgid: ColumnId,
    /// The thread that was sampled.
    pub tid: ColumnId,
    /// The event's counter group, if it has one.
    pub group: Option<u64>,
    /// The event's unit mask.
    pub unit_mask: ColumnId,
    /// The event's name.
    pub event: String,
    /// The event's interval. It is text, because OProfile sorts 100000 before 20000.
    pub count: String,
}

impl Column {
    fn of(file: &SelectedFile, merged: &[Merge]) -> Self {
        let id = |number: Option<u64>, by: &[Merge]| {
            if merged
                .iter()
                .any(|merge| *merge == Merge::All || by.contains(merge))
            {
                ColumnId::Merged
            } else {
                number.map_or(ColumnId::All, ColumnId::One)
            }
        };
        let name = &file.name;
        Self {
            cpu: id(name.cpu, &[Merge::Cpu]),
            tgid: id(name.tgid, &[Merge::Tgid]),
            tid: id(name.tid, &[Merge::Tid, Merge::Tgid]),
            unit_mask: id(Some(name.event.unit_mask), &[Merge::Unitmask]),
            group: name.event.group,
            event: name.event.name.clone(),
            count: name.event.count.to_string(),
        }
    }

    /// Whether both columns count the same event at the same interval.
    pub fn has_event_of(&self, other: &Self) -> bool {
        self.event == other.event && self.count == other.count && self.group == other.group
    }

    /// The name of the column's event, with `@GROUP` if it has a group.
    pub fn title(&self) -> String {
        let group = self.group.map(|group| format!("@{group}"));
        printable(self.event.as_bytes()) + &group.unwrap_or_default()
    }
}

/// What tells the columns of a table apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// The event, its interval or its unit mask. It is also the axis of a single column.
    Event,
    /// The process.
    Tgid,
    /// The thread.
    Tid,
    /// The CPU.
    Cpu,
}

impl Axis {
    fn name_and_remedy(self) -> (&'static str, &'static str) {
        match self {
            Self::Event => (
                "event",
                "event:, group:, count:, unit-mask: or --merge=unitmask",
            ),
            Self::Tgid => ("tgid", "tgid: or --merge=tgid"),
            Self::Tid => ("tid", "tid: or --merge=tid"),
            Self::Cpu => ("cpu", "cpu: or --merge=cpu"),
        }
    }
}

/// The sample files of a [`Selection`], sorted into columns.
#[derive(Debug)]
pub struct Arrangement {
    /// The files. If libraries are merged, each file's application is its image.
    pub selection: Selection,
    /// The columns, of which there is at least one.
    pub columns: Vec<Column>,
    /// The distinctions that have been given up.
    merged: Vec<Merge>,
    /// For each column, the indices of its files.
    members: Vec<Vec<usize>>,
}

impl Arrangement {
    /// Gives a column to each event, CPU, process, thread and unit mask that is not `merged`.
    pub fn new(mut selection: Selection, merged: &[Merge]) -> Self {
        let mut columns: BTreeMap<Column, Vec<usize>> = BTreeMap::new();
        for (index, file) in selection.files.iter_mut().enumerate() {
            if merged.contains(&Merge::Lib) || merged.contains(&Merge::All) {
                file.application = file.image.clone();
            }
            columns
                .entry(Column::of(file, merged))
                .or_default()
                .push(index);
        }
        for (column, files) in &columns {
            log::debug!(target: "debug", "{column:?} has {} files", files.len());
        }
        let (columns, members) = columns.into_iter().unzip();
        Self {
            selection,
            columns,
            merged: merged.into(),
            members,
        }
    }

    /// Each file with the index of its column, in the order of the columns.
    pub fn files(&self) -> impl Iterator<Item = (usize, &SelectedFile)> {
        (0..self.columns.len())
            .flat_map(|column| self.files_of(column).map(move |file| (column, file)))
    }

    /// Like [`Arrangement::files`], with the index of each file in the selection.
    pub(crate) fn file_indices(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let columns = self.members.iter().enumerate();
        columns.flat_map(|(column, files)| files.iter().map(move |index| (column, *index)))
    }

    /// Whether the report gives up a distinction.
    pub(crate) fn merges(&self, merge: Merge) -> bool {
        self.merged.contains(&merge) || self.merged.contains(&Merge::All)
    }

    fn files_of(&self, column: usize) -> impl Iterator<Item = &SelectedFile> {
        let members = self.members[column].iter();
        members.map(|&index| &self.selection.files[index])
    }

    /// The header of a column's first file, with the unit masks of all.
    pub fn header(&self, column: usize) -> Header {
        let headers = self.files_of(column).map(|file| file.samples.header);
        let merged = headers.reduce(|first, other| Header {
            unit_mask: first.unit_mask | other.unit_mask,
            ..first
        });
        merged.unwrap_or_default()
    }

    /// Whether a row needs its application's name to be told from others in some column.
    pub fn has_several_applications(&self) -> bool {
        (0..self.columns.len()).any(|column| {
            let mut applications = self.files_of(column).map(|file| &file.application);
            let first = applications.next();
            applications.any(|other| Some(other) != first)
        })
    }

    /// The one way in which the columns differ. Fails if there are several, since a table has only
    /// one axis.
    pub fn axis(&self) -> Result<Axis> {
        let varies = |axis: &Axis| {
            self.columns.windows(2).any(|pair| {
                let (left, right) = (&pair[0], &pair[1]);
                match axis {
                    Axis::Event => !left.has_event_of(right) || left.unit_mask != right.unit_mask,
                    Axis::Tgid => left.tgid != right.tgid,
                    Axis::Tid => left.tid != right.tid,
                    Axis::Cpu => left.cpu != right.cpu,
                }
            })
        };
        let mut axes = vec![Axis::Event, Axis::Tgid, Axis::Tid, Axis::Cpu];
        axes.retain(varies);
        if self.columns.iter().all(|column| column.tgid == column.tid) {
            axes.retain(|&axis| axis != Axis::Tgid);
        }
        match axes[..] {
            [] => Ok(Axis::Event),
            [axis] => Ok(axis),
            [first, second, ..] => {
                let [(first, one_remedy), (second, other_remedy)] =
                    [first, second].map(Axis::name_and_remedy);
                bail!(
                    "Already displaying results for parameter {first}, which conflicts with \
                     parameter {second}. Give {one_remedy}; or {other_remedy}"
                )
            }
        }
    }

    /// Fails unless each column can be compared with that of `other` in the same position.
    pub fn ensure_comparable(&self, other: &Self) -> Result<()> {
        let mut pairs = self.columns.iter().zip(&other.columns);
        let is_like = match (self.axis()?, other.axis()?) {
            (Axis::Event, _) => pairs.all(|(own, other)| own.event == other.event),
            (Axis::Tgid | Axis::Tid, axis) => matches!(axis, Axis::Tgid | Axis::Tid),
            (Axis::Cpu, axis) => axis == Axis::Cpu,
        };
        ensure!(
            is_like && self.columns.len() == other.columns.len(),
            "profile classes are incompatible: both profiles need the same columns; choose them \
             with event:, count: and --merge"
        );
        Ok(())
    }
}
