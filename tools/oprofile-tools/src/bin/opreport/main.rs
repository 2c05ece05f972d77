// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opreport`: shows where the samples of a profile lie.

mod export;
mod options;

use anyhow::{Context, Result};
use oprofile_render::{
    books,
    oprofile::{Report, XmlInvocation},
};
use oprofile_report::{Arrangement, FileScope, Selection, Specification};
use oprofile_tools::{command_line, report_options::path_of, tell};
use options::Options;
use std::{
    env,
    fs::File,
    io::{self, BufWriter, Write},
    process::ExitCode,
};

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
    let (merged, layout) = (options.merged()?, options.for_oprofile()?);
    let paths = options.profile.search_paths("for samples directory.");
    let profiles = Selection::profiles_of(&request.first, &paths)?;
    if options.books {
        let mut text = Vec::new();
        for profile in &profiles {
            books::write(&mut text, profile)?;
        }
        return Ok(output(options)?.write_all(&text)?);
    }
    // The books are of the whole profile.
    if !options.no_header && !request.first.chooses_samples() {
        profiles.iter().for_each(books::note_idle_time);
    }
    let scope = FileScope {
        arcs: options.callgraph || options.is_export() && options.by.is_none(),
        dependents: !options.exclude_dependent,
    };
    let arrange = |specification: &Specification| -> Result<Arrangement> {
        let selection = Selection::load(specification, &paths, scope)?;
        if selection.filter.time.is_some() && !options.no_header {
            selection
                .exactness
                .describe()
                .inspect(|text| log::info!("{text}"));
        }
        Ok(Arrangement::new(selection, &merged))
    };

    let first = arrange(&request.first)?;
    let second = request.second.as_ref().map(arrange).transpose()?;
    if let Some(dimension) = options.by {
        return export::write_breakdown(options, &first, dimension);
    }
    if options.is_export() {
        return export::write(options, &first, second.as_ref());
    }
    if let Some(second) = &second {
        first.ensure_comparable(second)?;
    }
    let axis = (!options.xml).then(|| first.axis()).transpose()?;

    // Open the file only now, so that a mistake leaves an earlier report as it is.
    let mut out = BufWriter::new(output(options)?);
    let report = Report {
        options: &layout,
        arrangement: &first,
    };
    match axis {
        Some(axis) => report.write_text(&mut out, axis, second.as_ref())?,
        None => report.write_xml(
            &mut out,
            &XmlInvocation {
                arguments: &Vec::from_iter(env::args_os().skip(1)),
                specification: &options.profile.words,
                image_path: &options.profile.image_path,
                merge: &options.merge,
                exclude_dependent: options.exclude_dependent,
                exclude_symbols: &options.functions.exclude_symbols,
                include_symbols: &options.functions.include_symbols,
            },
        )?,
    }
    out.flush()?;
    layout.filter.warn_of_unknown_names();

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
