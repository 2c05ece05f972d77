// SPDX-License-Identifier: MIT OR Apache-2.0

//! The reports by function, as text.

use super::{
    differences::{Difference, ShareChange},
    field::{address_digits, write_cells, TableField},
    numbers::{percent, signed_percent},
    ReportOptions,
};
use oprofile_report::{
    text::{base_name, printable, printable_os},
    Arrangement, CallGraph, CallList, ColumnCounts, FunctionProfile, FunctionRef, FunctionRow,
    ImageLocator, ImageName,
};
use oprofile_symbols::SourceLocation;
use std::{
    collections::HashMap,
    io::{self, Write},
};

const INDENT: usize = 2;

/// What a line is about.
#[derive(Clone, Copy)]
enum LineSubject<'a> {
    Function,
    /// The function's own samples, listed among its callees.
    OwnSamples,
    /// One address within the function.
    Key(u64),
    Comparison(&'a ShareChange),
}

/// Lines that share a total.
struct LineGroup<'a> {
    indent: usize,
    total: &'a ColumnCounts,
    running: ColumnCounts,
}

impl<'a> LineGroup<'a> {
    fn new(indent: usize, total: &'a ColumnCounts) -> Self {
        Self {
            indent,
            total,
            running: ColumnCounts::default(),
        }
    }
}

pub struct FunctionTable<'a> {
    options: &'a ReportOptions,
    locator: &'a ImageLocator,
    fields: Vec<TableField>,
    address_digits: usize,
    image_names: HashMap<ImageName, String>,
}

impl<'a> FunctionTable<'a> {
    /// Chooses the fields to show. `second` is the later profile of a comparison.
    pub fn new(
        options: &'a ReportOptions,
        first: &'a Arrangement,
        second: Option<&Arrangement>,
    ) -> Self {
        let figures = (0..first.columns.len()).flat_map(|column| {
            [
                (TableField::Samples(column), true),
                (TableField::RunningSamples(column), options.accumulated),
                (TableField::Percent(column), true),
                (TableField::RunningPercent(column), options.accumulated),
                (TableField::Change(column), second.is_some()),
            ]
        });
        let several = second
            .into_iter()
            .chain([first])
            .any(Arrangement::has_several_applications);
        let fields = [(TableField::Address, options.shows_addresses)]
            .into_iter()
            .chain(figures)
            .chain([
                (TableField::Location, options.debug_info),
                (TableField::Image, true),
                (TableField::Application, several),
                (TableField::Function, true),
            ]);
        Self {
            options,
            locator: &first.selection.locator,
            fields: fields
                .filter_map(|(field, is_shown)| is_shown.then_some(field))
                .collect(),
            address_digits: 8,
            image_names: HashMap::new(),
        }
    }

    pub fn write_functions(
        mut self,
        out: &mut impl Write,
        functions: &FunctionProfile,
    ) -> io::Result<()> {
        self.begin(out, functions.rows.iter())?;
        let mut group = LineGroup::new(0, &functions.total);
        for row in &functions.rows {
            self.line(
                out,
                &mut group,
                &row.function,
                &row.counts,
                LineSubject::Function,
            )?;
            let mut inner = self.inner_group(&row.counts, &functions.total);
            for (&key, counts) in &row.details {
                self.line(
                    out,
                    &mut inner,
                    &row.function,
                    counts,
                    LineSubject::Key(key),
                )?;
            }
        }
        Ok(())
    }

    pub fn write_call_graph(mut self, out: &mut impl Write, graph: &CallGraph) -> io::Result<()> {
        let rule = "-".repeat(79);
        self.begin(out, graph.nodes.iter().map(|node| &node.row))?;
        writeln!(out, "{rule}")?;
        let mut group = LineGroup::new(0, &graph.total);
        for node in &graph.nodes {
            self.calls(out, &node.callers, &graph.total)?;
            self.line(
                out,
                &mut group,
                &node.row.function,
                &node.row.counts,
                LineSubject::Function,
            )?;
            self.calls(out, &node.callees, &graph.total)?;
            writeln!(out, "{rule}")?;
        }
        Ok(())
    }

    pub fn write_comparison(
        mut self,
        out: &mut impl Write,
        differences: &[Difference],
        total: &ColumnCounts,
    ) -> io::Result<()> {
        self.begin(out, differences.iter().map(|difference| &difference.row))?;
        let mut group = LineGroup::new(0, total);
        differences
            .iter()
            .try_for_each(|Difference { row, change }| {
                self.line(
                    out,
                    &mut group,
                    &row.function,
                    &row.counts,
                    LineSubject::Comparison(change),
                )
            })
    }

    /// Fits the fields to `rows`, and writes their headings.
    fn begin<'r>(
        &mut self,
        out: &mut impl Write,
        mut rows: impl Iterator<Item = &'r FunctionRow> + Clone,
    ) -> io::Result<()> {
        self.address_digits = address_digits(rows.clone());
        if rows.all(|row| row.function.image.name == row.function.application) {
            self.fields
                .retain(|field| !matches!(field, TableField::Image));
        }
        if self.options.no_header {
            return Ok(());
        }
        let cells = self
            .fields
            .iter()
            .map(|&field| (field, field.heading().into()));
        write_cells(out, 0, cells)
    }

    fn inner_group<'c>(&self, own: &'c ColumnCounts, global: &'c ColumnCounts) -> LineGroup<'c> {
        LineGroup::new(
            INDENT,
            if self.options.global_percent {
                global
            } else {
                own
            },
        )
    }

    fn calls(
        &mut self,
        out: &mut impl Write,
        calls: &CallList,
        total: &ColumnCounts,
    ) -> io::Result<()> {
        let mut group = self.inner_group(&calls.total, total);
        calls.calls.iter().try_for_each(|call| {
            let subject = if call.is_self {
                LineSubject::OwnSamples
            } else {
                LineSubject::Function
            };
            self.line(out, &mut group, &call.function, &call.counts, subject)
        })
    }

    fn line(
        &mut self,
        out: &mut impl Write,
        group: &mut LineGroup<'_>,
        function: &FunctionRef,
        counts: &ColumnCounts,
        subject: LineSubject<'_>,
    ) -> io::Result<()> {
        let is_gone = matches!(subject, LineSubject::Comparison(ShareChange::Gone));
        if !is_gone {
            group.running += counts;
        }
        self.learn_name(&function.image.name);
        self.learn_name(&function.application);

        let cell = |field| match (field, subject) {
            (TableField::Address, LineSubject::Key(key)) => self.address(function.address_of(key)),
            (TableField::Address, _) => self.address(function.address()),
            (TableField::Location, LineSubject::Key(key)) => {
                self.location(function.location_of(key))
            }
            (TableField::Location, _) => self.location(function.location()),
            (TableField::Image, _) => self.image_names[&function.image.name].clone(),
            (TableField::Application, _) => self.image_names[&function.application].clone(),
            (TableField::Function, LineSubject::OwnSamples) => {
                format!("{} [self]", function.name())
            }
            (TableField::Function, _) => function.name().into(),
            (TableField::Samples(column), _) => counts.get(column).to_string(),
            // OProfile marks a function as new or gone only up to its last column with samples.
            (
                TableField::Change(column),
                LineSubject::Comparison(ShareChange::New | ShareChange::Gone),
            ) if counts.ends_before(column) => percent(0.0),
            (TableField::Percent(column), _) if counts.ends_before(column) => percent(0.0),
            _ if is_gone => "---".into(),
            (TableField::RunningSamples(column), _) => group.running.get(column).to_string(),
            (TableField::Percent(column), _) => percent(counts.percent(group.total, column)),
            (TableField::RunningPercent(column), _) => {
                percent(group.running.percent(group.total, column))
            }
            (
                TableField::Change(column),
                LineSubject::Comparison(ShareChange::Relative(growth)),
            ) if growth[column].is_finite() => signed_percent(growth[column]),
            (TableField::Change(_), _) => "+++".into(),
        };
        let is_shown =
            |field: &TableField| !(field.is_name() && matches!(subject, LineSubject::Key(_)));
        let fields = self.fields.iter().copied().filter(is_shown);
        write_cells(out, group.indent, fields.map(|field| (field, cell(field))))
    }

    /// Remembers the name to show for an image: the name of the file that was found for it, such as
    /// `ext4.ko`.
    fn learn_name(&mut self, name: &ImageName) {
        if !self.image_names.contains_key(name) {
            let found = (!name.is_renamed()).then(|| self.locator.find(name).ok());
            let found = found.flatten().map(|found| printable_os(found.path));
            let shown = self.path(&found.unwrap_or_else(|| name.to_string())).into();
            self.image_names.insert(name.clone(), shown);
        }
    }

    fn path<'p>(&self, path: &'p str) -> &'p str {
        if self.options.long_filenames {
            path
        } else {
            base_name(path)
        }
    }

    fn address(&self, address: u64) -> String {
        format!("{address:0digits$x}", digits = self.address_digits)
    }

    fn location(&self, location: Option<SourceLocation>) -> String {
        location.map_or(
            "(no location information)".into(),
            |SourceLocation { file, line }| {
                format!("{}:{line}", printable(self.path(&file).as_bytes()))
            },
        )
    }
}
