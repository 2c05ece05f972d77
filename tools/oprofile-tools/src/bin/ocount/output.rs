// SPDX-License-Identifier: MIT OR Apache-2.0

//! The counts as a table, as brief lines or as JSON.

use crate::counting::{Place, Row};
use oprofile_events::Metric;
use serde_json::json;
use std::{
    io::{self, Write},
    time::Duration,
};

const JSON_VERSION: u32 = 1;
const PLACE_WIDTH: usize = 10;
const COUNT_WIDTH: usize = 25;
const NOT_COUNTED: &str = "Event not counted";

/// The counts of the whole run, or of one interval.
pub struct Results<'a> {
    /// What follows "for" in the heading.
    pub subject: &'a str,
    pub rows: &'a [Row],
    pub metrics: &'a [Metric],
    pub elapsed: Duration,
    /// The end of an interval, since 1970.
    pub timestamp: Option<Duration>,
    /// Whether the intervals are whole seconds long.
    pub has_whole_seconds: bool,
    pub has_command: bool,
}

struct Figure<'a> {
    metric: &'a Metric,
    /// A row of the same place and flags.
    like: &'a Row,
    value: f64,
}

impl Figure<'_> {
    fn label(&self) -> String {
        match (self.like.event.kernel, self.like.event.user) {
            (true, true) => self.metric.name.into(),
            (kernel, user) => format!(
                "{}:0:{}:{}",
                self.metric.name,
                u8::from(kernel),
                u8::from(user)
            ),
        }
    }
}

fn number(place: Option<Place>) -> Option<i32> {
    match place? {
        Place::Cpu(number) | Place::Thread(number) => Some(number),
        Place::Children => None,
    }
}

/// `None` if the event has wanted a place on the PMU, and never got one.
fn percent(row: &Row) -> Option<f64> {
    match (row.reading.running_ns, row.reading.enabled_ns) {
        // Its task has slept all the time.
        (_, 0) => Some(100.0),
        (0, _) => None,
        (running, enabled) => Some(100.0 * running as f64 / enabled as f64),
    }
}

fn percent_text(row: &Row) -> String {
    percent(row).map_or(NOT_COUNTED.into(), |percent| format!("{percent:.2}"))
}

fn with_commas(count: u64) -> String {
    let mut text = count.to_string();
    for index in (1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(index, ',');
    }
    text
}

fn duration_text(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        0 => format!("{} nanoseconds", elapsed.as_nanos()),
        1..60 => format!("{:.1} seconds", elapsed.as_secs_f64()),
        seconds @ 60..120 => format!("1 minute and {} seconds", seconds % 60),
        seconds => format!("{} minutes and {} seconds", seconds / 60, seconds % 60),
    }
}

impl Results<'_> {
    /// Only counts of one place and the same flags go into a figure.
    fn figures(&self) -> Vec<Figure<'_>> {
        let mut figures = Vec::new();
        for rows in self.rows.chunk_by(|one, other| one.place == other.place) {
            for sides in [(true, true), (true, false), (false, true)] {
                let rows = rows.iter().filter(|row| {
                    (row.event.kernel, row.event.user) == sides && percent(row).is_some()
                });
                let counts: Vec<_> = rows
                    .clone()
                    .filter(|row| row.event.event.unit_mask == 0)
                    .map(|row| (&*row.event.event.name, row.reading.events))
                    .collect();
                let figure = |metric| {
                    Some(Figure {
                        metric,
                        like: rows.clone().next()?,
                        value: Metric::value(metric, &counts)?,
                    })
                };
                figures.extend(self.metrics.iter().filter_map(figure));
            }
        }
        figures
    }

    fn timestamp_text(&self) -> Option<String> {
        self.timestamp.map(|time| match self.has_whole_seconds {
            true => time.as_secs().to_string(),
            false => format!("{:.1}", time.as_secs_f64()),
        })
    }

    fn is_scaled(&self) -> bool {
        self.rows
            .iter()
            .any(|row| row.reading.running_ns < row.reading.enabled_ns)
    }

    pub fn write_table(&self, out: &mut impl Write) -> io::Result<()> {
        match self.timestamp_text() {
            Some(time) => writeln!(out, "\nCurrent time (seconds since epoch): {time}"),
            None => writeln!(
                out,
                "\nEvents were actively counted for {}.",
                duration_text(self.elapsed)
            ),
        }?;
        let kind = if self.is_scaled() { "scaled" } else { "actual" };
        writeln!(out, "Event counts ({kind}) for {}:", self.subject)?;

        let figures = self.figures();
        let labels = self.rows.iter().map(|row| row.event.label.len());
        let width = labels
            .chain(figures.iter().map(|figure| figure.label().len()))
            .max()
            .unwrap_or(0)
            + 9;
        let place_heading = match self.rows.first().and_then(|row| row.place) {
            Some(Place::Cpu(_)) => Some("CPU".to_string()),
            Some(_) => Some("Task ID".into()),
            None => None,
        };
        let line = |first: &str, place: Option<String>, count: &str, last: &str| {
            let place = place.map_or(String::new(), |place| format!("{place:<PLACE_WIDTH$}"));
            format!("\t{first:<width$}{place}{count:<COUNT_WIDTH$}{last}")
        };
        let place = |row: &Row| number(row.place).map(|number| number.to_string());
        writeln!(
            out,
            "{}",
            line("Event", place_heading.clone(), "Count", "% time counted")
        )?;
        for row in self.rows {
            writeln!(
                out,
                "{}",
                line(
                    &row.event.label,
                    place(row),
                    &with_commas(row.reading.events),
                    &percent_text(row)
                )
            )?;
        }
        if !figures.is_empty() {
            writeln!(
                out,
                "Derived figures:\n{}",
                line("Name", place_heading, "Value", "Meaning")
            )?;
        }
        for figure in &figures {
            let value = format!("{:.3}", figure.value);
            writeln!(
                out,
                "{}",
                line(
                    &figure.label(),
                    place(figure.like),
                    &value,
                    figure.metric.description
                )
            )?;
        }
        Ok(())
    }

    /// Scripts that expect only counts get figures only `with_figures`.
    pub fn write_brief(&self, out: &mut impl Write, with_figures: bool) -> io::Result<()> {
        match self.timestamp_text() {
            Some(time) if self.has_command => writeln!(out, "\ntimestamp,{time}"),
            Some(time) => writeln!(out, "\nt:{time}"),
            None => writeln!(out),
        }?;
        let place =
            |row: &Row| number(row.place).map_or(String::new(), |number| format!("{number},"));
        for row in self.rows {
            writeln!(
                out,
                "{}{},{},{}",
                place(row),
                row.event.label,
                row.reading.events,
                percent_text(row)
            )?;
        }
        for figure in self.figures().iter().filter(|_| with_figures) {
            writeln!(
                out,
                "{}{},{:.3},",
                place(figure.like),
                figure.label(),
                figure.value
            )?;
        }
        Ok(())
    }

    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        let placed = |row: &Row, mut object: serde_json::Value| {
            (object["kernel"], object["user"]) = (row.event.kernel.into(), row.event.user.into());
            match row.place {
                Some(Place::Cpu(cpu)) => object["cpu"] = cpu.into(),
                Some(Place::Thread(thread)) => object["thread"] = thread.into(),
                _ => {}
            }
            object
        };
        let count = |row: &Row| {
            let Row { event, reading, .. } = row;
            placed(
                row,
                json!({
                    "event": event.event.name,
                    "unit_mask": event.event.unit_mask,
                    "count": percent(row).map(|_| reading.events),
                    "percent_counted": percent(row).unwrap_or(0.0),
                }),
            )
        };
        let figure = |figure: &Figure<'_>| {
            placed(
                figure.like,
                json!({"name": figure.metric.name, "value": figure.value}),
            )
        };
        let results = json!({
            "version": JSON_VERSION,
            "subject": self.subject,
            "seconds": self.elapsed.as_secs_f64(),
            "timestamp": self.timestamp.map(|time| time.as_secs_f64()),
            "counts": self.rows.iter().map(count).collect::<Vec<_>>(),
            "metrics": self.figures().iter().map(figure).collect::<Vec<_>>(),
        });
        writeln!(out, "{results}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{arguments::Arguments, counting::Wanted};
    use clap::Parser;
    use oprofile_events::{perf::Reading, Catalogue};

    #[test]
    fn a_masked_event_is_no_part_of_a_metric() {
        let catalogue = Catalogue::open(Some("z17")).unwrap();
        let names = "CPU_CYCLES,INSTRUCTIONS,INSTRUCTIONS";
        let arguments = Arguments::parse_from(["ocount", "-e", names, "true"]);
        let mut wanted = Wanted::all(&arguments, &catalogue).unwrap();
        wanted[1].event.unit_mask = 1;
        let row = |(event, events)| Row {
            event,
            place: None,
            reading: Reading {
                events,
                ..Reading::default()
            },
        };
        let rows: Vec<_> = wanted.into_iter().zip([400, 1, 100]).map(row).collect();
        let results = Results {
            subject: "true",
            rows: &rows,
            metrics: &catalogue.metrics(),
            elapsed: Duration::ZERO,
            timestamp: None,
            has_whole_seconds: true,
            has_command: true,
        };
        let figures = results.figures();
        let ipc = figures.iter().find(|figure| figure.metric.name == "IPC");
        assert_eq!(ipc.unwrap().value, 0.25);
    }

    #[test]
    fn numbers_and_times_read_well() {
        assert_eq!(
            [0, 999, 1000, 123_456, 1_234_567].map(with_commas),
            ["0", "999", "1,000", "123,456", "1,234,567"]
        );
        assert_eq!(
            [5, 1250, 61_000, 125_000].map(|ms| duration_text(Duration::from_millis(ms))),
            [
                "5000000 nanoseconds",
                "1.2 seconds",
                "1 minute and 1 seconds",
                "2 minutes and 5 seconds"
            ]
        );
    }
}
