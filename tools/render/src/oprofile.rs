// SPDX-License-Identifier: MIT OR Apache-2.0

//! OProfile's own outputs, byte for byte, because scripts and other tools read them.
//!
//! [`Report`] is opreport's text and XML, [`annotate`] is opannotate's listings, [`gprof`] is
//! opgprof's file, and [`event_xml`] is ophelp's XML. New formats belong in [`crate::formats`],
//! which has none of these quirks.

pub mod annotate;
mod differences;
pub mod event_xml;
mod field;
pub mod gprof;
mod heading;
mod numbers;
mod summary;
mod table;
mod xml;

pub use xml::XmlInvocation;

use oprofile_demangle::Demangling;
use oprofile_report::{
    comparison::FunctionPairs, Arrangement, Axis, CallGraph, FunctionProfile, ImageLoader,
    RowOrder, SymbolFilter, UnnamedCode,
};
use std::io::{self, Write};
use table::FunctionTable;
use xml::XmlEntry;

/// The options of opreport that shape OProfile's text and XML.
#[derive(Debug, Default)]
pub struct ReportOptions {
    /// List functions, and not only images.
    pub lists_functions: bool,
    /// List the addresses within each function.
    pub details: bool,
    /// List each function's callers and callees.
    pub callgraph: bool,
    /// Show source files and lines.
    pub debug_info: bool,
    /// Show the address of each row.
    pub shows_addresses: bool,
    /// Show running totals.
    pub accumulated: bool,
    /// Give the percentages of inner rows as shares of all samples.
    pub global_percent: bool,
    /// Show whole paths.
    pub long_filenames: bool,
    /// Leave out the headings.
    pub no_header: bool,
    /// Leave out rows below this percentage.
    pub threshold: f64,
    /// The order of the rows.
    pub order: RowOrder,
    /// The functions that count.
    pub filter: SymbolFilter,
    /// How to show the functions' names.
    pub demangling: Demangling,
}

/// A profile as OProfile's opreport shows it.
pub struct Report<'a> {
    /// What to show.
    pub options: &'a ReportOptions,
    /// The profile, or the earlier of two that are compared.
    pub arrangement: &'a Arrangement,
}

impl Report<'_> {
    /// Writes the heading and one table. `axis` is the arrangement's [`Arrangement::axis`].
    ///
    /// With a `later` profile, the table shows how each function has changed.
    pub fn write_text(
        &self,
        out: &mut impl Write,
        axis: Axis,
        later: Option<&Arrangement>,
    ) -> io::Result<()> {
        let Self {
            options,
            arrangement,
        } = self;
        if !options.no_header {
            for line in heading::lines(arrangement, axis) {
                writeln!(out, "{line}")?;
            }
        }
        let table = || FunctionTable::new(options, arrangement, later);
        match later {
            Some(later) => self.write_comparison(out, table(), later),
            None if options.callgraph => table().write_call_graph(out, &self.sorted_call_graph()),
            None if options.lists_functions => {
                table().write_functions(out, &self.sorted_functions())
            }
            None => summary::write(out, options, arrangement, axis),
        }
    }

    /// Writes the report as XML, which has room for any number of axes.
    pub fn write_xml(
        &self,
        out: &mut impl Write,
        invocation: &XmlInvocation<'_>,
    ) -> io::Result<()> {
        let mut write = |entries: Vec<XmlEntry<'_>>| {
            xml::write(out, self.options, invocation, self.arrangement, &entries)
        };
        if self.options.callgraph {
            write(
                self.sorted_call_graph()
                    .nodes
                    .iter()
                    .map(XmlEntry::from)
                    .collect(),
            )
        } else {
            write(
                self.sorted_functions()
                    .rows
                    .iter()
                    .map(XmlEntry::from)
                    .collect(),
            )
        }
    }

    fn write_comparison(
        &self,
        out: &mut impl Write,
        table: FunctionTable<'_>,
        later: &Arrangement,
    ) -> io::Result<()> {
        let [mut before, mut after] = [self.arrangement, later].map(|it| self.images(it));
        let profiles = [(self.arrangement, &mut before), (later, &mut after)];
        let pairs = FunctionPairs::new(profiles, &self.options.filter, true).pairs;
        self.advise_on(later, &mut after);
        let (mut differences, total) =
            differences::of(pairs, later.columns.len(), self.options.threshold);
        self.options
            .order
            .sort(&mut differences, |difference| &difference.row);
        table.write_comparison(out, &differences, &total)
    }

    fn images(&self, arrangement: &Arrangement) -> ImageLoader {
        ImageLoader::new(&arrangement.selection.locator, self.options.demangling)
    }

    fn advise_on(&self, arrangement: &Arrangement, images: &mut ImageLoader) {
        if !self.options.no_header {
            UnnamedCode::note(arrangement, images);
        }
    }

    fn sorted_functions(&self) -> FunctionProfile {
        let (options, mut images) = (self.options, self.images(self.arrangement));
        let mut functions = FunctionProfile::new(
            self.arrangement,
            &mut images,
            &options.filter,
            options.details,
        );
        self.advise_on(self.arrangement, &mut images);
        functions.apply_threshold(options.threshold);
        options.order.sort(&mut functions.rows, |row| row);
        functions
    }

    fn sorted_call_graph(&self) -> CallGraph {
        let (options, mut images) = (self.options, self.images(self.arrangement));
        let mut graph = CallGraph::new(
            self.arrangement,
            &mut images,
            &options.filter,
            options.threshold,
        );
        self.advise_on(self.arrangement, &mut images);
        options.order.sort(&mut graph.nodes, |node| &node.row);
        graph
    }
}
