// SPDX-License-Identifier: MIT OR Apache-2.0

//! The report by image, as text.

use super::{heading, numbers::percent, ReportOptions};
use oprofile_report::{
    text::printable_os, Arrangement, Axis, ColumnCounts, ImageName, ImageSummary,
};
use std::io::{self, Write};

const COLUMN_WIDTH: usize = 17;

/// A row for each application, with its images indented below it if it has several.
pub fn write(
    out: &mut impl Write,
    options: &ReportOptions,
    arrangement: &Arrangement,
    axis: Axis,
) -> io::Result<()> {
    let columns = arrangement.columns.len();
    let labels: String = (arrangement.columns.iter())
        .map(|column| match heading::label(column, axis) {
            label if label.len() > COLUMN_WIDTH => format!("{label:.*}...|", COLUMN_WIDTH - 3),
            label => format!("{label:>COLUMN_WIDTH$}|"),
        })
        .collect();
    let headings = [
        labels,
        "  samples|      %|".repeat(columns),
        "-".repeat((COLUMN_WIDTH + 1) * columns),
    ];
    let headings = if options.no_header {
        &[][..]
    } else {
        &headings
    };
    let row = |name: &ImageName, counts: &ColumnCounts, total: &ColumnCounts| {
        let figures = (0..columns).map(|column| {
            let share = percent(counts.percent(total, column));
            format!("{:>9} {share} ", counts.get(column))
        });
        figures.collect::<String>() + &printable_os(name.part(options.long_filenames))
    };

    let ImageSummary {
        applications,
        total,
    } = ImageSummary::new(arrangement, options.order.is_reversed);
    headings
        .iter()
        .try_for_each(|line| writeln!(out, "{line}"))?;
    for application in &applications {
        if !application.counts.reaches(options.threshold, &total) {
            continue;
        }
        writeln!(
            out,
            "{}",
            row(&application.name, &application.counts, &total)
        )?;
        if application.images.len() > 1 {
            headings
                .iter()
                .try_for_each(|line| writeln!(out, "\t{line}"))?;
            let whole = if options.global_percent {
                &total
            } else {
                &application.counts
            };
            for (name, counts) in application
                .images
                .iter()
                .filter(|(_, counts)| !counts.is_zero())
            {
                writeln!(out, "\t{}", row(name, counts, whole))?;
            }
        }
    }
    Ok(())
}
