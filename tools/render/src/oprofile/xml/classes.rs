// SPDX-License-Identifier: MIT OR Apache-2.0

//! The events of an XML report, and the classes that its counts refer to.
//!
//! Processes and threads are elements. The other distinctions between columns are classes.

use super::markup::Tag;
use crate::oprofile::heading;
use oprofile_report::{Arrangement, Column, ColumnCounts, ColumnId};
use std::io::{self, Write};

#[derive(PartialEq)]
struct XmlClass {
    cpu: ColumnId,
    event: usize,
    unit_mask: ColumnId,
}

pub struct XmlClasses<'a> {
    arrangement: &'a Arrangement,
    /// The indices of the columns, in XML's order.
    pub order: Vec<usize>,
    /// For each event, its first column.
    events: Vec<usize>,
    classes: Vec<XmlClass>,
    /// For each column, the index of its class.
    class_of: Vec<usize>,
    /// One more than the highest CPU.
    pub cpus: u64,
    has_masks: bool,
}

impl<'a> XmlClasses<'a> {
    pub fn new(arrangement: &'a Arrangement) -> Self {
        let columns = &arrangement.columns;
        let mut order = Vec::from_iter(0..columns.len());
        // The CPU, which comes first in a table, here only settles ties.
        order.sort_by_key(|&index| Column {
            cpu: ColumnId::All,
            ..columns[index].clone()
        });

        let (mut events, mut classes) = (Vec::new(), Vec::new());
        let mut class_of = vec![0; columns.len()];
        for &index in &order {
            let column = &columns[index];
            let class = XmlClass {
                cpu: column.cpu,
                event: intern(&mut events, index, |&one, _| {
                    columns[one].has_event_of(column)
                }),
                unit_mask: column.unit_mask,
            };
            class_of[index] = intern(&mut classes, class, PartialEq::eq);
        }
        let highest_cpu = columns
            .iter()
            .filter_map(|column| column.cpu.number())
            .max();
        Self {
            arrangement,
            order,
            events,
            classes,
            class_of,
            cpus: highest_cpu.unwrap_or(0).saturating_add(1),
            has_masks: columns
                .iter()
                .any(|column| column.unit_mask.number() > Some(0)),
        }
    }

    fn are_named(&self) -> bool {
        self.cpus > 1 || self.events.len() > 1 || self.has_masks
    }

    pub fn write_setup(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "<setup>")?;
        for (id, &index) in self.events.iter().enumerate() {
            let (column, header) = (
                &self.arrangement.columns[index],
                self.arrangement.header(index),
            );
            // The schema allows a timer's element only on its own.
            let tag = if self.events.len() == 1 && heading::is_timer(column, &header) {
                Tag::new("timersetup").with("rtcinterrupts", &column.count)
            } else {
                Tag::new("eventsetup")
                    .with("id", id)
                    .with("eventname", column.title())
                    .with("unitmask", header.unit_mask)
                    .with("setupcount", &column.count)
            };
            writeln!(out, "{}", tag.empty())?;
        }
        writeln!(out, "</setup>\n")?;

        if self.are_named() {
            writeln!(out, "<classes>")?;
            for (index, class) in self.classes.iter().enumerate() {
                let tag = Tag::new("class")
                    .with("name", format_args!("c{index}"))
                    .with_some("cpu", class.cpu.number().filter(|_| self.cpus > 1))
                    .with_some("event", (self.events.len() > 1).then_some(class.event))
                    .with_some("mask", self.has_masks.then_some(class.unit_mask));
                writeln!(out, "{}", tag.empty())?;
            }
            writeln!(out, "</classes>")?;
        }
        Ok(())
    }

    /// The name of a column's class; empty if there is only one.
    pub fn name(&self, column: usize) -> String {
        let name = self
            .are_named()
            .then(|| format!("c{}", self.class_of[column]));
        name.unwrap_or_default()
    }

    /// Writes a `count` element for each of `columns` that has samples.
    pub fn write_counts(
        &self,
        out: &mut impl Write,
        counts: &ColumnCounts,
        columns: &[usize],
    ) -> io::Result<()> {
        for &column in columns.iter().filter(|&&column| counts.get(column) > 0) {
            if self.are_named() {
                writeln!(
                    out,
                    "{}",
                    Tag::new("count").with("class", self.name(column))
                )?;
            } else {
                writeln!(out, "<count>")?;
            }
            writeln!(out, "{}</count>", counts.get(column))?;
        }
        Ok(())
    }
}

/// The index of `item`, which is added if `known` has nothing like it.
fn intern<T>(known: &mut Vec<T>, item: T, is_like: impl Fn(&T, &T) -> bool) -> usize {
    let found = known.iter().position(|one| is_like(one, &item));
    found.unwrap_or_else(|| {
        known.push(item);
        known.len() - 1
    })
}
