// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opreport`: shows where the samples of a profile lie.

mod differences;
mod export;
mod field;
mod options;
mod sheet;
mod summary;
mod table;
mod xml;

use anyhow::{Context, Result};
use oprofile_report::{
    comparison::FunctionPairs, heading, Arrangement, CallGraph, FileScope, FunctionProfile,
    ImageLoader, RowOrder, Selection, Specification, SymbolFilter,
};
use oprofile_tools::{command_line, report_options::path_of, tell};
use options::Options;
use std::{
    fs::File,
    io::{self, BufWriter, Write},
    process::ExitCode,
};
use table::FunctionTable;

fn main() -> ExitCode {
    match run(&command_line::parse_loosely()) {
        Err(error) if error.is::<export::ExcessGrowth>() => {
            tell!("{error}");
            ExitCode::from(export::ExcessGrowth::STATUS)
        }
        result => oprofile_tools::finish("opreport", result),
    }
}

fn run(options: &Options) -> Result<()> {
    let request = options.profile.begin()?;
    options.check(request.second.is_some())?;
    let (merged, order) = (options.merged()?, options.order()?);
    let paths = options.profile.search_paths("for samples directory.");
    let profiles = Selection::profiles_of(&request.first, &paths)?;
    if options.books {
        let mut text = Vec::new();
        for profile in &profiles {
            sheet::write(&mut text, profile)?;
        }
        return Ok(output(options)?.write_all(&text)?);
    }
    if !options.no_header {
        profiles.iter().for_each(sheet::note_idle_time);
    }
    let scope = FileScope {
        arcs: options.callgraph || options.is_export(),
        dependents: !options.exclude_dependent,
    };
    let arrange = |specification: &Specification| -> Result<Arrangement> {
        let selection = Selection::load(specification, &paths, scope)?;
        Ok(Arrangement::new(selection, &merged))
    };

    let first = arrange(&request.first)?;
    let second = request.second.as_ref().map(arrange).transpose()?;
    if options.is_export() {
        return export::write(options, &first, second.as_ref());
    }
    if let Some(second) = &second {
        first.ensure_comparable(second)?;
    }
    let axis = (!options.xml).then(|| first.axis()).transpose()?;

    // Only now, so that a mistake leaves an earlier report as it is.
    let mut out = BufWriter::new(output(options)?);
    let report = Report {
        options,
        order,
        filter: options.functions.filter(),
        arrangement: &first,
    };
    if let Some(axis) = axis {
        for line in heading::lines(&first, axis)
            .iter()
            .filter(|_| !options.no_header)
        {
            writeln!(out, "{line}")?;
        }
        match &second {
            Some(second) => report.write_comparison(&mut out, second)?,
            None if options.lists_functions() => report.write_table(&mut out)?,
            None => summary::write(&mut out, options, &first, axis)?,
        }
    } else {
        report.write_xml(&mut out)?;
    }
    out.flush()?;
    report.filter.warn_of_unknown_names();

    let mut arrangements = second.iter().chain([&first]);
    arrangements.try_for_each(|arrangement| arrangement.selection.ensure_complete())
}

fn output(options: &Options) -> Result<Box<dyn Write>> {
    Ok(match path_of(&options.output_file) {
        Some(path) => {
            Box::new(File::create(path).with_context(|| format!("cannot write {path:?}"))?)
        }
        None => Box::new(io::stdout().lock()),
    })
}

/// A report by function.
struct Report<'a> {
    options: &'a Options,
    order: RowOrder,
    filter: SymbolFilter,
    arrangement: &'a Arrangement,
}

impl Report<'_> {
    fn images(&self, arrangement: &Arrangement) -> ImageLoader {
        ImageLoader::new(
            &arrangement.selection.locator,
            self.options.functions.demangling(),
        )
    }

    fn sorted_functions(&self) -> FunctionProfile {
        let (mut images, details) = (self.images(self.arrangement), self.options.details);
        let mut functions =
            FunctionProfile::new(self.arrangement, &mut images, &self.filter, details);
        functions.apply_threshold(self.options.threshold);
        self.order.sort(&mut functions.rows, |row| row);
        functions
    }

    fn sorted_call_graph(&self) -> CallGraph {
        let (filter, threshold) = (&self.filter, self.options.threshold);
        let mut images = self.images(self.arrangement);
        let mut graph = CallGraph::new(self.arrangement, &mut images, filter, threshold);
        self.order.sort(&mut graph.nodes, |node| &node.row);
        graph
    }

    fn write_table(&self, out: &mut impl Write) -> io::Result<()> {
        let table = FunctionTable::new(self.options, self.arrangement, None);
        if self.options.callgraph {
            table.write_call_graph(out, &self.sorted_call_graph())
        } else {
            table.write_functions(out, &self.sorted_functions())
        }
    }

    fn write_comparison(&self, out: &mut impl Write, second: &Arrangement) -> io::Result<()> {
        let [mut before, mut after] = [self.arrangement, second].map(|it| self.images(it));
        let profiles = [(self.arrangement, &mut before), (second, &mut after)];
        let pairs = FunctionPairs::new(profiles, &self.filter, true).pairs;
        let (mut differences, total) =
            differences::of(pairs, second.columns.len(), self.options.threshold);
        self.order
            .sort(&mut differences, |difference| &difference.row);
        FunctionTable::new(self.options, self.arrangement, Some(second)).write_comparison(
            out,
            &differences,
            &total,
        )
    }

    fn write_xml(&self, out: &mut impl Write) -> io::Result<()> {
        if self.options.callgraph {
            let graph = self.sorted_call_graph();
            let entries: Vec<_> = graph.nodes.iter().map(xml::XmlEntry::from).collect();
            xml::write(out, self.options, self.arrangement, &entries)
        } else {
            let functions = self.sorted_functions();
            let entries: Vec<_> = functions.rows.iter().map(xml::XmlEntry::from).collect();
            xml::write(out, self.options, self.arrangement, &entries)
        }
    }
}
