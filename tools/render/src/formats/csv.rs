// SPDX-License-Identifier: MIT OR Apache-2.0

//! CSV, with a row for each function and event, or for each change.

use super::{Contents, Format, TableOptions};
use anyhow::Result;
use oprofile_report::document::{percent, Document};

/// `--format=csv`
pub const FORMAT: Format = Format {
    name: "csv",
    help: "A row for each function",
    is_table: true,
    shows_statistics: true,
    suits_terminal: true,
    contents: Contents::FUNCTIONS,
    encode,
};

/// Quotes a name that a spreadsheet would take for a formula.
///
/// Some spreadsheets split cells at semicolons, so the text after each semicolon is quoted too.
pub(crate) fn as_text(name: &str) -> String {
    let guard = |cell: &str| match cell
        .trim_start_matches([' ', '"'])
        .starts_with(['=', '+', '-', '@', '\t', '\r'])
    {
        true => format!("'{cell}"),
        false => cell.into(),
    };
    Vec::from_iter(name.split(';').map(guard)).join(";")
}

fn decimal(value: f64) -> String {
    format!("{value:.4}")
}

fn rows(document: &Document, threshold: f64) -> Vec<Vec<String>> {
    let words = |line: &str| Vec::from_iter(line.split(',').map(String::from));
    if let Some(comparison) = &document.comparison {
        let heading = "image,symbol,samples_before,samples_after,percent_before,percent_after,points,low,high,verdict,before,after,unit";
        let total = comparison.total.iter().map(|total| ("", "(total)", total));
        let changes = comparison.reaching(threshold);
        let changes = changes.map(|change| (&*change.image, &*change.name, &change.growth));
        let rows = total.chain(changes).map(|(image, name, growth)| {
            let mut row = vec![as_text(image), as_text(name)];
            row.extend(growth.samples.map(|samples| samples.to_string()));
            row.extend(growth.shares.map(decimal));
            row.push(decimal(growth.points));
            row.extend(growth.bounds.map(decimal));
            row.push(growth.verdict.word().into());
            row.extend(growth.amounts.map(decimal));
            row.push(comparison.unit.clone());
            row
        });
        return [words(heading)].into_iter().chain(rows).collect();
    }
    let mut rows = vec![words(
        "event,interval,image,symbol,file,line,samples,percent,with_callees",
    )];
    rows[0].extend(document.confidence.iter().flat_map(|_| words("low,high")));
    for (index, event) in document.events.iter().enumerate() {
        for function in document
            .ranking(index, threshold)
            .iter()
            .map(|function| &document.functions[*function])
        {
            let start = function.start.as_ref();
            let mut row = vec![
                as_text(&event.name),
                event.interval.to_string(),
                as_text(&document.images[function.image].path),
                as_text(&function.name),
                start.map(|start| as_text(&start.file)).unwrap_or_default(),
                start
                    .map(|start| start.line.to_string())
                    .unwrap_or_default(),
                function.samples[index].to_string(),
                decimal(percent(function.samples[index], event.samples)),
                function.with_callees[index].to_string(),
            ];
            row.extend(
                function
                    .bounds
                    .get(index)
                    .into_iter()
                    .flatten()
                    .copied()
                    .map(decimal),
            );
            rows.push(row);
        }
    }
    rows
}

fn encode(document: &Document, options: TableOptions) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows(document, options.threshold)
        .iter()
        .skip((!options.has_heading).into())
    {
        writer.write_record(row)?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}
