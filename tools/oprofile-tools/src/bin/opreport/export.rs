// SPDX-License-Identifier: MIT OR Apache-2.0

//! `--format`, `--confidence`, `--compare` and `--fail-on-growth`.

use crate::options::{Format, Options};
use anyhow::{ensure, Result};
use oprofile_export::{csv, folded, html, pprof, text};
use oprofile_report::{
    comparison::{Comparison, FunctionPairs},
    document::Document,
    Arrangement, ImageLoader,
};
use oprofile_tools::report_options::path_of;
use std::{
    fmt,
    io::{self, IsTerminal, Write},
};

/// The functions of each event whose source and assembly go into a page.
const LISTED: usize = 100;

/// A line for the total and for each function, if it has grown too much.
#[derive(Debug)]
pub struct ExcessGrowth(Vec<String>);

impl ExcessGrowth {
    /// A job can tell it from an error.
    pub const STATUS: u8 = 2;
}

impl fmt::Display for ExcessGrowth {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.join("\n"))
    }
}

impl std::error::Error for ExcessGrowth {}

fn encode(options: &Options, document: &Document) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    match options.format {
        Format::Text => text::write(&mut out, document, options.threshold, !options.no_header)?,
        Format::Csv => csv::write(&mut out, document, options.threshold, !options.no_header)?,
        Format::Html => html::write(&mut out, document)?,
        Format::Json => writeln!(out, "{}", serde_json::to_string(document)?)?,
        Format::Folded => folded::write(&mut out, document)?,
        Format::Pprof => out = pprof::PprofProfile::from(document).pack()?,
    }
    Ok(out)
}

pub fn write(options: &Options, first: &Arrangement, second: Option<&Arrangement>) -> Result<()> {
    let is_on_terminal = path_of(&options.output_file).is_none() && io::stdout().is_terminal();
    ensure!(
        !(is_on_terminal && matches!(options.format, Format::Html | Format::Pprof)),
        "this format is not for a terminal; give -o FILE"
    );
    let listed = if options.format == Format::Html {
        LISTED
    } else {
        0
    };
    let filter = options.functions.filter();
    let images_of = |arrangement: &Arrangement| {
        ImageLoader::new(
            &arrangement.selection.locator,
            options.functions.demangling(),
        )
    };
    let later = second.unwrap_or(first);
    let mut images = images_of(later);
    let mut shown = Document::new(later, &mut images, &filter, listed);
    if let Some(confidence) = options.confidence {
        shown.add_bounds(confidence);
    }
    if second.is_some() {
        let confidence = options.confidence.unwrap_or_default();
        let profiles = [(first, &mut images_of(first)), (later, &mut images)];
        let pairs = FunctionPairs::new(profiles, &filter, false);
        let comparison =
            Comparison::of_profiles([first, later], pairs, options.compare, confidence);
        shown.comparison = Some(comparison?);
    }
    filter.warn_of_unknown_names();
    ensure!(
        shown.has_rows(0.0),
        "no sample lies in the chosen functions; loosen --include-symbols or --exclude-symbols"
    );
    if !shown.has_rows(options.threshold) {
        log::warn!("no row reaches {}; lower --threshold", options.threshold);
    }
    // Only now, so that a mistake leaves an earlier report as it is.
    let bytes = encode(options, &shown)?;
    let mut out = crate::output(options)?;
    match out.write_all(&bytes).and_then(|()| out.flush()) {
        // The verdict below must not depend on a reader.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        written => written?,
    }
    [first]
        .into_iter()
        .chain(second)
        .try_for_each(|it| it.selection.ensure_complete())?;

    let Some((comparison, points)) = shown.comparison.as_ref().zip(options.fail_on_growth) else {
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
