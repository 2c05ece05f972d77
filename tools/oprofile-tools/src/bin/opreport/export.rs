// SPDX-License-Identifier: MIT OR Apache-2.0

//! `--by`, `--format`, `--confidence`, `--compare` and `--fail-on-growth`.

use crate::options::Options;
use anyhow::{ensure, Result};
use oprofile_render::{
    breakdown,
    formats::{html, TableOptions},
};
use oprofile_report::{
    comparison::{Comparison, FunctionPairs},
    document::{Contents, Document},
    text::printable_os,
    Arrangement, Breakdown, Dimension, ImageLoader, UnnamedCode,
};
use oprofile_tools::report_options::path_of;
use std::{
    fmt,
    io::{self, IsTerminal, Write},
};

/// The error of `--fail-on-growth`: a line for the total and for each function that has grown too
/// much.
#[derive(Debug)]
pub struct ExcessGrowth(Vec<String>);

impl ExcessGrowth {
    /// The exit status, which a CI job can tell from that of any other error.
    pub const STATUS: u8 = 2;
}

impl fmt::Display for ExcessGrowth {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.join("\n"))
    }
}

impl std::error::Error for ExcessGrowth {}

fn table_options(options: &Options) -> TableOptions {
    TableOptions {
        threshold: options.threshold,
        has_heading: !options.no_header,
    }
}

/// The options that choose among functions, as the user would type them.
fn symbol_choices(options: &Options) -> impl Iterator<Item = String> + '_ {
    let lists = [
        ("include", &options.functions.include_symbols),
        ("exclude", &options.functions.exclude_symbols),
    ];
    let given = lists.into_iter().filter(|(_, names)| !names.is_empty());
    given.map(|(verb, names)| {
        let names = Vec::from_iter(names.iter().map(printable_os));
        format!("--{verb}-symbols={}", names.join(","))
    })
}

pub fn write_breakdown(options: &Options, arrangement: &Arrangement, by: Dimension) -> Result<()> {
    let (selection, filter) = (&arrangement.selection, options.functions.filter());
    let mut images = ImageLoader::new(&selection.locator, options.functions.demangling());
    let table = Breakdown::new(arrangement, &mut images, &filter, by)?;
    filter.warn_of_unknown_names();
    if by == Dimension::Time && selection.filter.time.is_none() && !options.no_header {
        table
            .exactness
            .describe()
            .inspect(|text| log::info!("{text}"));
    }
    let mut text = Vec::new();
    match options.is_text() {
        true => breakdown::write_text(&mut text, &table, table_options(options))?,
        false => breakdown::write_csv(&mut text, &table, table_options(options))?,
    }
    crate::output(options)?.write_all(&text)?;
    selection.ensure_complete()
}

pub fn write(options: &Options, first: &Arrangement, second: Option<&Arrangement>) -> Result<()> {
    let is_on_terminal = path_of(&options.output_file).is_none() && io::stdout().is_terminal();
    ensure!(
        !is_on_terminal || options.format.suits_terminal,
        "this format is not for a terminal; give -o FILE"
    );
    let filter = options.functions.filter();
    let images_of = |arrangement: &Arrangement| {
        ImageLoader::new(
            &arrangement.selection.locator,
            options.functions.demangling(),
        )
    };
    let later = second.unwrap_or(first);
    let mut images = images_of(later);
    let is_page = options.format.name == html::FORMAT.name;
    let document_of = |arrangement: &Arrangement, images: &mut ImageLoader, contents| {
        let mut document = Document::new(arrangement, images, &filter, contents);
        if is_page || !options.no_header {
            document.advice = UnnamedCode::all_advice(arrangement, images);
        }
        if is_page {
            let profiles = arrangement.selection.profiles.iter();
            document.directories = profiles.map(|it| printable_os(it.path())).collect();
            document.filter.extend(symbol_choices(options));
        }
        document
    };
    let mut document = document_of(later, &mut images, options.format.contents);
    if let Some(confidence) = options.confidence {
        document.add_bounds(confidence);
    }
    if second.is_some() {
        let confidence = options.confidence.unwrap_or_default();
        let mut earlier_images = images_of(first);
        let profiles = [(first, &mut earlier_images), (later, &mut images)];
        let pairs = FunctionPairs::new(profiles, &filter, false);
        let comparison =
            Comparison::of_profiles([first, later], pairs, options.compare, confidence);
        document.comparison = Some(comparison?);
        if is_page {
            let contents = Contents {
                listed_functions: 0,
                ..options.format.contents
            };
            document.earlier = Some(document_of(first, &mut earlier_images, contents).into());
        }
    }
    if !options.no_header {
        document.advice.iter().for_each(|line| log::info!("{line}"));
    }
    filter.warn_of_unknown_names();
    ensure!(
        document.has_rows(0.0),
        "no sample lies in the chosen functions; loosen --include-symbols or --exclude-symbols"
    );
    if !document.has_rows(options.threshold) {
        log::warn!("no row reaches {}; lower --threshold", options.threshold);
    }
    let bytes = (options.format.encode)(&document, table_options(options))?;
    // Open the file only now, so that a mistake leaves an earlier report as it is.
    let mut out = crate::output(options)?;
    match out.write_all(&bytes).and_then(|()| out.flush()) {
        // The exit status of `--fail-on-growth` must not depend on whether anybody reads the
        // report.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        written => written?,
    }
    [first]
        .into_iter()
        .chain(second)
        .try_for_each(|it| it.selection.ensure_complete())?;

    let Some((comparison, points)) = document.comparison.as_ref().zip(options.fail_on_growth)
    else {
        return Ok(());
    };
    let lines = Vec::from_iter(
        comparison
            .growth_beyond(points)
            .iter()
            .map(|line| format!("opreport: {line}")),
    );
    ensure!(lines.is_empty(), ExcessGrowth(lines));
    Ok(())
}
