// SPDX-License-Identifier: MIT OR Apache-2.0

//! `opreport --by`: a narrow table with a row for each process, thread, container, CPU or time.

use crate::formats::{csv::as_text, TableOptions};
use anyhow::Result;
use oprofile_report::{
    document::{percent, EventInfo},
    time_range::{local_time, seconds},
    Breakdown, Dimension, Subject, SubjectRow,
};
use std::{collections::HashMap, io::Write};

const LONGEST_BAR: u64 = 20;
/// Longer names are cut, to keep a table narrow. CSV has them whole.
const LONGEST_NAME: usize = 48;

fn shortened(name: &str) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some(_) => String::from_iter(name.chars().take(LONGEST_NAME - 3)) + "...",
        None => name.into(),
    }
}

/// What samples stand for: its title, and their amount of it.
fn amount(event: &EventInfo, samples: u64) -> (&'static str, String) {
    match event.nanoseconds {
        Some(each) => ("CPU s", format!("{:.3}", samples as f64 * each / 1e9)),
        None => ("events", format!("{:.0}", samples as f64 * event.events())),
    }
}

/// The rows that reach `threshold`, each with the cells of its subject.
fn shown<'a>(
    breakdown: &Breakdown,
    (event, rows): &'a (EventInfo, Vec<SubjectRow>),
    threshold: f64,
) -> Vec<(&'a SubjectRow, Vec<String>)> {
    let mut namesakes = HashMap::<_, usize>::new();
    for row in rows {
        if let Subject::Container(container) = &row.subject {
            *namesakes.entry(&container.name).or_default() += 1;
        }
    }
    let cells = |subject: &Subject| match (subject, breakdown.steps) {
        (Subject::Container(it), _) if namesakes[&it.name] > 1 => vec![it.cgroup.clone()],
        (Subject::Step(index), Some((steps, start))) => {
            let [begin, end] = [*index, index + 1]
                .map(|it| (steps.begin + it * steps.length).saturating_sub(start));
            let is_exact = |unit: &u64| steps.length % unit == 0 && end % unit == 0;
            let digits = [1000, 100, 10].iter().position(is_exact).unwrap_or(3);
            vec![format!(
                "{:.digits$}-{:.digits$}",
                begin as f64 / 1e3,
                end as f64 / 1e3
            )]
        }
        _ => subject.cells(breakdown.dimension),
    };
    let reaching = rows
        .iter()
        .filter(|row| percent(row.samples, event.samples) >= threshold);
    reaching.map(|row| (row, cells(&row.subject))).collect()
}

/// Writes a table for each event.
pub fn write_text(
    out: &mut impl Write,
    breakdown: &Breakdown,
    options: TableOptions,
) -> Result<()> {
    let (titles, numbers) = Subject::titles(breakdown.dimension);
    let has_bars = breakdown.dimension == Dimension::Time;
    for (index, table @ (event, rows)) in breakdown.events.iter().enumerate() {
        let heading = ["%", amount(event, 0).0, "samples"]
            .into_iter()
            .chain(titles.iter().copied());
        let heading = heading
            .chain(has_bars.then_some(""))
            .chain(["largest function"]);
        let mut lines = vec![Vec::from_iter(heading.map(String::from))];
        let most = rows.iter().map(|row| row.samples).max().unwrap_or(0).max(1);
        for (row, cells) in shown(breakdown, table, options.threshold) {
            let share = format!("{:.2}", percent(row.samples, event.samples));
            let mut line = vec![share, amount(event, row.samples).1, row.samples.to_string()];
            line.extend(cells);
            let bar = (row.samples as f64 * LONGEST_BAR as f64 / most as f64).round() as usize;
            line.extend(has_bars.then(|| "#".repeat(bar)));
            line.push(
                row.largest
                    .as_ref()
                    .map_or_else(String::new, |(name, samples)| {
                        format!(
                            "{} ({:.0} %)",
                            shortened(name),
                            percent(*samples, row.samples)
                        )
                    }),
            );
            lines.push(line);
        }
        if options.has_heading {
            let gap = if index > 0 { "\n" } else { "" };
            write!(out, "{gap}{} samples of {}", event.samples, event.name)?;
            if let Some((steps, start)) = breakdown.steps {
                write!(
                    out,
                    ", in steps of {} s from {}",
                    seconds(steps.length),
                    local_time(start)
                )?;
            }
            writeln!(out)?;
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
        let widths = Vec::from_iter((0..lines[0].len()).filter_map(width));
        for line in lines.iter().skip((!options.has_heading).into()) {
            let cell =
                |(column, (text, &width)): (usize, (&String, &usize))| match column < 3 + numbers {
                    true => format!("{text:>width$}"),
                    false => format!("{text:width$}"),
                };
            let cells = Vec::from_iter(line.iter().zip(&widths).enumerate().map(cell));
            writeln!(out, "{}", cells.join("  ").trim_end())?;
        }
    }
    Ok(())
}

/// Writes a row for each event and subject.
pub fn write_csv(out: &mut impl Write, breakdown: &Breakdown, options: TableOptions) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    if options.has_heading {
        let figures = [
            "samples",
            "percent",
            "cpu_seconds",
            "largest_function",
            "its_samples",
        ];
        let titles = Subject::titles(breakdown.dimension).0;
        writer.write_record([&["event", "interval"], titles, &figures].concat())?;
    }
    for table @ (event, _) in &breakdown.events {
        for (row, cells) in shown(breakdown, table, options.threshold) {
            let (name, own) = row.largest.clone().unwrap_or_default();
            let mut record = vec![as_text(&event.name), event.interval.to_string()];
            record.extend(cells.iter().map(|cell| {
                if cell == "-" {
                    String::new()
                } else {
                    as_text(cell)
                }
            }));
            record.extend([
                row.samples.to_string(),
                format!("{:.4}", percent(row.samples, event.samples)),
                event
                    .nanoseconds
                    .map(|_| amount(event, row.samples).1)
                    .unwrap_or_default(),
                as_text(&name),
                own.to_string(),
            ]);
            writer.write_record(record)?;
        }
    }
    Ok(writer.flush()?)
}
