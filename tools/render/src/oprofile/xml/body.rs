// SPDX-License-Identifier: MIT OR Apache-2.0

//! The body of an XML report: functions within applications, or within processes and threads.

use super::{classes::XmlClasses, markup::Tag, tables::XmlTables, XmlEntry};
use indexmap::IndexMap;
use oprofile_report::{Arrangement, CallList, ColumnCounts, ColumnId, ImageName};
use std::io::{self, Write};

/// The entries of one image.
type ImageEntries<'e, 'a> = Vec<&'e XmlEntry<'a>>;

pub struct XmlBody<'t, 'a, W> {
    pub out: &'t mut W,
    pub classes: &'t XmlClasses<'a>,
    pub tables: &'t mut XmlTables<'a>,
}

impl<W: Write> XmlBody<'_, '_, W> {
    pub fn write(mut self, arrangement: &Arrangement, entries: &[XmlEntry<'_>]) -> io::Result<()> {
        let (all, order) = (&arrangement.columns, &self.classes.order);
        if all[order[0]].tid == ColumnId::All {
            let applications = group(entries, |entry| &entry.row.function.application);
            return applications
                .iter()
                .try_for_each(|entries| self.binary(entries, order));
        }
        for process in order.chunk_by(|&left, &right| all[left].tgid == all[right].tgid) {
            let threads = process.chunk_by(|&left, &right| all[left].tid == all[right].tid);
            let threads: Vec<_> = threads
                .map(|columns| (all[columns[0]].tid, columns))
                .collect();
            self.process(entries, all[process[0]].tgid, process, &threads)?;
        }
        Ok(())
    }

    fn binary(&mut self, entries: &[&XmlEntry<'_>], columns: &[usize]) -> io::Result<()> {
        let application = &entries[0].row.function.application;
        let (own, others): (Vec<_>, Vec<_>) = entries
            .iter()
            .copied()
            .partition(|entry| entry.row.function.image.name == *application);
        writeln!(self.out, "{}", Tag::new("binary").with("name", application))?;
        self.write_sum(own.iter().copied(), columns)?;
        own.iter()
            .try_for_each(|entry| self.symbol(entry, columns, false))?;
        for module in group(others, |entry| &entry.row.function.image.name) {
            self.module(&module, columns)?;
        }
        writeln!(self.out, "</binary>")
    }

    fn process(
        &mut self,
        entries: &[XmlEntry<'_>],
        tgid: ColumnId,
        columns: &[usize],
        threads: &[(ColumnId, &[usize])],
    ) -> io::Result<()> {
        let Some(first) = entries.iter().find(|entry| has_samples(entry, columns)) else {
            return Ok(());
        };
        let tag = Tag::new("process").with("pid", tgid);
        writeln!(
            self.out,
            "{}",
            tag.with("name", &first.row.function.application)
        )?;
        self.write_sum(entries, columns)?;

        for &(tid, columns) in threads {
            let is_in_image = |left: &XmlEntry<'_>, right: &XmlEntry<'_>| {
                left.row.function.image.name == right.row.function.image.name
            };
            let modules: Vec<ImageEntries<'_, '_>> = entries
                .chunk_by(is_in_image)
                .map(|run| {
                    run.iter()
                        .skip_while(|entry| !has_samples(entry, columns))
                        .collect()
                })
                .filter(|module: &ImageEntries<'_, '_>| !module.is_empty())
                .collect();
            if !modules.is_empty() {
                writeln!(self.out, "{}", Tag::new("thread").with("tid", tid))?;
                self.write_sum(entries, columns)?;
                modules
                    .iter()
                    .try_for_each(|module| self.module(module, columns))?;
                writeln!(self.out, "</thread>")?;
            }
        }
        writeln!(self.out, "</process>")
    }

    fn module(&mut self, entries: &[&XmlEntry<'_>], columns: &[usize]) -> io::Result<()> {
        let name = &entries[0].row.function.image.name;
        writeln!(self.out, "{}", Tag::new("module").with("name", name))?;
        self.write_sum(entries.iter().copied(), columns)?;
        entries
            .iter()
            .try_for_each(|entry| self.symbol(entry, columns, true))?;
        writeln!(self.out, "</module>")
    }

    fn symbol(
        &mut self,
        entry: &XmlEntry<'_>,
        columns: &[usize],
        is_in_module: bool,
    ) -> io::Result<()> {
        if entry.node.is_none() && !has_samples(entry, columns) {
            return Ok(());
        }
        let id = self.tables.id(&entry.row.function);
        let details = self.tables.add_details(id, entry.row, columns);
        let tag = Tag::new("symbol")
            .with("idref", id)
            .with_some("detaillo", details.clone().next())
            .with_some("detailhi", details.clone().next_back());
        writeln!(self.out, "{tag}")?;
        if let Some(node) = entry.node {
            self.calls("callers", &node.callers, columns, is_in_module)?;
            self.calls("callees", &node.callees, columns, is_in_module)?;
        }
        self.classes
            .write_counts(self.out, &entry.row.counts, columns)?;
        writeln!(self.out, "</symbol>")
    }

    fn calls(
        &mut self,
        element: &str,
        calls: &CallList,
        columns: &[usize],
        is_in_module: bool,
    ) -> io::Result<()> {
        writeln!(self.out, "<{element}>")?;
        for call in &calls.calls {
            if is_in_module {
                writeln!(
                    self.out,
                    "{}",
                    Tag::new("module").with("name", &call.function.image.name)
                )?;
            }
            let tag = Tag::new("symbol").with("idref", self.tables.id(&call.function));
            writeln!(
                self.out,
                "{}",
                tag.with_some("self", call.is_self.then_some("true"))
            )?;
            self.classes.write_counts(self.out, &call.counts, columns)?;
            writeln!(self.out, "</symbol>")?;
            if is_in_module {
                writeln!(self.out, "</module>")?;
            }
        }
        writeln!(self.out, "</{element}>")
    }

    fn write_sum<'e>(
        &mut self,
        entries: impl IntoIterator<Item = &'e XmlEntry<'e>>,
        columns: &[usize],
    ) -> io::Result<()> {
        let mut sum = ColumnCounts::default();
        for entry in entries {
            columns
                .iter()
                .for_each(|&column| sum.add(column, entry.row.counts.get(column)));
        }
        self.classes.write_counts(self.out, &sum, columns)
    }
}

fn has_samples(entry: &XmlEntry<'_>, columns: &[usize]) -> bool {
    columns
        .iter()
        .any(|&column| entry.row.counts.get(column) > 0)
}

/// Gathers entries by a name, in the order in which the names first appear.
fn group<'e, 'a>(
    entries: impl IntoIterator<Item = &'e XmlEntry<'a>>,
    name: impl Fn(&'e XmlEntry<'a>) -> &'e ImageName,
) -> Vec<Vec<&'e XmlEntry<'a>>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for entry in entries {
        groups.entry(name(entry)).or_default().push(entry);
    }
    groups.into_values().collect()
}
