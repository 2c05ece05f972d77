// SPDX-License-Identifier: MIT OR Apache-2.0

//! A report as text, in OProfile's layout.

use crate::report::{Counts, Report};
use oprofile_store::{Event, Image};
use oprofile_tools::text::printable;
use std::{
    cmp::Reverse,
    io::{self, Write},
    os::unix::ffi::OsStrExt,
};

const SUMMARY_COLUMN: usize = 17;

pub struct Layout {
    pub threshold: f64,
    pub long_names: bool,
    pub header: bool,
}

impl Layout {
    /// A row for each application, with its other images indented below it.
    pub fn summary(&self, out: &mut impl Write, report: &Report) -> io::Result<()> {
        self.describe_events(out, report)?;
        self.summary_heading(out, report, "")?;
        for (application, counts) in self.rows(report, report.applications.iter(), &report.total) {
            self.summary_row(out, report, "", application, counts, &report.total)?;

            let own = report
                .places
                .iter()
                .filter(|(place, _)| place.application == *application);
            if own.clone().any(|(place, _)| place.image != *application) {
                self.summary_heading(out, report, "\t")?;
                for (place, part) in self.rows(report, own, counts) {
                    self.summary_row(out, report, "\t", &place.image, part, counts)?;
                }
            }
        }
        Ok(())
    }

    fn summary_heading(
        &self,
        out: &mut impl Write,
        report: &Report,
        indent: &str,
    ) -> io::Result<()> {
        if !self.header {
            return Ok(());
        }
        write!(out, "{indent}")?;
        for event in report.events.keys() {
            let mut label = format!("{}:{}", printable(event.name.as_bytes()), event.count);
            if label.len() > SUMMARY_COLUMN {
                label = format!("{label:.*}...", SUMMARY_COLUMN - 3);
            }
            write!(out, "{label:>SUMMARY_COLUMN$}|")?;
        }
        let columns = report.events.len();
        writeln!(out, "\n{indent}{}", "  samples|      %|".repeat(columns))?;
        writeln!(
            out,
            "{indent}{}",
            "-".repeat((SUMMARY_COLUMN + 1) * columns)
        )
    }

    fn summary_row(
        &self,
        out: &mut impl Write,
        report: &Report,
        indent: &str,
        image: &Image,
        counts: &Counts,
        total: &Counts,
    ) -> io::Result<()> {
        write!(out, "{indent}")?;
        for event in report.events.keys() {
            write!(
                out,
                "{:>9} {} ",
                counts.get(event),
                percent_text(share(counts, total, event))
            )?;
        }
        writeln!(out, "{}", self.name(image))
    }

    /// A row for each symbol.
    pub fn symbols(&self, out: &mut impl Write, report: &Report) -> io::Result<()> {
        let show_image = report
            .places
            .keys()
            .any(|place| place.image != place.application);
        let show_application = report.applications.len() > 1;
        let line = |figures: Vec<[String; 2]>, image: &str, application: &str, symbol: &str| {
            let mut text: String = figures
                .iter()
                .flatten()
                .map(|cell| format!("{cell:<8} "))
                .collect();
            for (_, name) in [(show_image, image), (show_application, application)]
                .iter()
                .filter(|(shown, _)| *shown)
            {
                text += &format!("{name:<24} ");
            }
            text + symbol
        };

        self.describe_events(out, report)?;
        if self.header {
            let figures = vec![["samples".into(), "%".into()]; report.events.len()];
            writeln!(
                out,
                "{}",
                line(figures, "image name", "app name", "symbol name")
            )?;
        }
        for (place, counts) in self.rows(report, report.places.iter(), &report.total) {
            let figures = report.events.keys().map(|event| {
                [
                    counts.get(event).to_string(),
                    percent_text(share(counts, &report.total, event)),
                ]
            });
            let symbol = place
                .symbol
                .as_ref()
                .map_or("(no symbols)".into(), |(name, _)| printable(name));
            writeln!(
                out,
                "{}",
                line(
                    figures.collect(),
                    &self.name(&place.image),
                    &self.name(&place.application),
                    &symbol
                )
            )?;
        }
        Ok(())
    }

    /// The rows that reach the threshold in some column, largest first.
    fn rows<'a, K>(
        &self,
        report: &Report,
        rows: impl Iterator<Item = (K, &'a Counts)>,
        total: &Counts,
    ) -> Vec<(K, &'a Counts)> {
        let events = report.events.keys();
        let mut rows: Vec<_> = rows
            .filter(|(_, counts)| {
                events
                    .clone()
                    .any(|event| share(counts, total, event) >= self.threshold)
            })
            .collect();
        rows.sort_by_cached_key(|(_, counts)| {
            Reverse(
                events
                    .clone()
                    .map(|event| counts.get(event))
                    .collect::<Vec<_>>(),
            )
        });
        rows
    }

    /// A line for the CPU, and then one for each column in turn.
    fn describe_events(&self, out: &mut impl Write, report: &Report) -> io::Result<()> {
        if !self.header {
            return Ok(());
        }
        match report
            .events
            .iter()
            .find(|(event, _)| event.name == Event::HARDWARE)
        {
            Some((_, &mhz)) if mhz > 0.0 => {
                writeln!(out, "CPU: IBM Z, speed {mhz} MHz (estimated)")?
            }
            Some(_) => writeln!(out, "CPU: IBM Z")?,
            None => writeln!(out, "CPU: CPU with timer interrupt")?,
        }
        for (event, mhz) in &report.events {
            let count = event.count;
            let rate = |per_second: f64| match per_second / count as f64 {
                hertz if hertz.is_normal() => format!(" ({hertz:.0} Hz)"),
                _ => String::new(),
            };
            match event.name.as_str() {
                Event::TIMER if count == 0 => writeln!(out, "Profiling through timer interrupt")?,
                Event::TIMER => writeln!(
                    out,
                    "Profiling through timer interrupt, every {count} ns{}",
                    rate(1e9)
                )?,
                Event::HARDWARE => writeln!(
                    out,
                    "Counted HWSAMPLING events (hardware sampling), every {count} cycles{}",
                    rate(mhz * 1e6)
                )?,
                other => writeln!(
                    out,
                    "Counted {} events, count {count}",
                    printable(other.as_bytes())
                )?,
            }
        }
        Ok(())
    }

    fn name(&self, image: &Image) -> String {
        match image {
            Image::File(path) => {
                let short = path.file_name().filter(|_| !self.long_names);
                printable(short.unwrap_or(path.as_os_str()).as_bytes())
            }
            Image::Module(name) => printable(name.as_bytes()),
            Image::UnknownKernel => Image::NO_VMLINUX.into(),
            Image::Anonymous {
                label,
                tgid,
                start,
                end,
            } => {
                format!(
                    "{} (tgid:{tgid} range:{start:#x}-{end:#x})",
                    printable(label.as_bytes())
                )
            }
        }
    }
}

fn share(counts: &Counts, total: &Counts, event: &Event) -> f64 {
    100.0 * counts.get(event) as f64 / total.get(event).max(1) as f64
}

/// Always seven characters.
fn percent_text(percent: f64) -> String {
    if percent == 0.0 {
        format!("{:>7}", 0)
    } else if percent <= 0.001 {
        let exponent = -percent.log10().floor();
        format!(
            "{:.1}e-{exponent:02}",
            (percent * 10f64.powf(exponent)).min(9.9)
        )
    } else if percent >= 99.99995 {
        "100.000".into()
    } else {
        format!("{percent:7.4}")
    }
}
