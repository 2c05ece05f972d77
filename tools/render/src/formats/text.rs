// SPDX-License-Identifier: MIT OR Apache-2.0

//! Text tables of shares with their bounds, and of changes with their verdicts.

use super::{Contents, Format, TableOptions};
use crate::columns::aligned;
use anyhow::{ensure, Result};
use oprofile_report::{
    comparison::{Comparison, FunctionChange},
    document::{percent, Document},
    text::base_name,
};
use std::io::{self, Write};

/// `--format=text` with bounds or a verdict. Without those, opreport writes [`crate::oprofile`].
pub const FORMAT: Format = Format {
    name: "text",
    help: "OProfile's tables",
    is_table: true,
    shows_statistics: true,
    suits_terminal: true,
    contents: Contents::FUNCTIONS,
    encode,
};

fn encode(document: &Document, options: TableOptions) -> Result<Vec<u8>> {
    ensure!(
        document.confidence.is_some() || document.comparison.is_some(),
        "this table needs bounds or a comparison; give --confidence"
    );
    let mut out = Vec::new();
    write(&mut out, document, options.threshold, options.has_heading)?;
    Ok(out)
}

/// Writes `rows`, each of numbers, an image and a function. The first row is the heading.
fn write_table(
    out: &mut impl Write,
    rows: Vec<(Vec<String>, &str, &str)>,
    has_heading: bool,
) -> io::Result<()> {
    let width = rows
        .iter()
        .map(|(_, image, _)| image.chars().count())
        .max()
        .unwrap_or(0);
    let figures = aligned(&Vec::from_iter(
        rows.iter().map(|(figures, ..)| figures.clone()),
    ));
    for (figures, (_, image, name)) in figures.iter().zip(&rows).skip((!has_heading).into()) {
        writeln!(out, "{figures}  {image:width$}  {name}")?;
    }
    Ok(())
}

fn heading(words: &str) -> (Vec<String>, &'static str, &'static str) {
    (
        words.split(',').map(String::from).collect(),
        "image name",
        "symbol name",
    )
}

/// Writes the functions with at least `threshold` per cent, or the changes of at least that many
/// points.
fn write(
    out: &mut impl Write,
    document: &Document,
    threshold: f64,
    has_heading: bool,
) -> io::Result<()> {
    if let Some(comparison) = &document.comparison {
        return write_comparison(out, comparison, threshold, has_heading);
    }
    for (index, event) in document.events.iter().enumerate() {
        if let Some(confidence) = document.confidence.filter(|_| has_heading) {
            writeln!(
                out,
                "{} samples of {}, with bounds at {confidence} % confidence",
                event.samples, event.name
            )?;
        }
        let mut rows = vec![heading("samples,%,low,high")];
        for function in document
            .ranking(index, threshold)
            .iter()
            .map(|function| &document.functions[*function])
        {
            let (samples, [low, high]) = (function.samples[index], function.bounds[index]);
            let shares =
                [percent(samples, event.samples), low, high].map(|share| format!("{share:.2}"));
            let image = base_name(&document.images[function.image].path);
            rows.push((
                [&[samples.to_string()], &shares[..]].concat(),
                image,
                &function.name,
            ));
        }
        write_table(out, rows, has_heading)?;
    }
    Ok(())
}

fn write_comparison(
    out: &mut impl Write,
    comparison: &Comparison,
    threshold: f64,
    has_heading: bool,
) -> io::Result<()> {
    for line in comparison.summary.iter().filter(|_| has_heading) {
        writeln!(out, "{line}")?;
    }
    let unit = &comparison.unit;
    let mut rows = vec![heading(&format!(
        "before {unit},after {unit},points,low,high,verdict"
    ))];
    for FunctionChange {
        name,
        image,
        growth,
    } in comparison.reaching(threshold)
    {
        let amounts = growth.amounts.map(|amount| format!("{amount:.2}"));
        let points = [growth.points, growth.bounds[0], growth.bounds[1]]
            .map(|points| format!("{points:+.2}"));
        rows.push((
            [&amounts[..], &points, &[growth.verdict.word().into()]].concat(),
            image,
            name,
        ));
    }
    write_table(out, rows, has_heading)
}
