// SPDX-License-Identifier: MIT OR Apache-2.0

//! ocount's output: counts as a table, as brief lines or as JSON.

use oprofile_events::{
    counting::{CountTarget, EventCount},
    Metric,
};
use serde_json::json;
use std::{
    io::{self, Write},
    time::Duration,
};

const JSON_VERSION: u32 = 1;
const TARGET_WIDTH: usize = 10;
const COUNT_WIDTH: usize = 25;
const NOT_COUNTED: &str = "Event not counted";

/// The counts of the whole run, or of one interval.
pub struct CountReport<'a> {
    /// What was counted, as it follows "for" in the heading.
    pub subject: &'a str,
    /// The counts, with those of one target together.
    pub rows: &'a [EventCount],
    /// The metrics to work out, where the counts allow it.
    pub metrics: &'a [Metric],
    /// For how long the events were counted.
    pub elapsed: Duration,
    /// The end of the interval since 1970, if the run is divided into intervals.
    pub timestamp: Option<Duration>,
    /// Whether the intervals are whole seconds long.
    pub has_whole_seconds: bool,
    /// Whether a command was counted, which changes the brief form of the timestamp.
    pub has_command: bool,
}

struct MetricValue<'a> {
    metric: &'a Metric,
    /// One of the counts behind the value, which gives its target and its modes.
    like: &'a EventCount,
    value: f64,
}

impl MetricValue<'_> {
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

fn number(target: Option<CountTarget>) -> Option<i32> {
    match target? {
        CountTarget::Cpu(number) | CountTarget::Thread(number) => Some(number),
        CountTarget::Children => None,
    }
}

/// The share of the time in which the event was counted. `None` if it waited for a counter, and
/// never got one.
fn percent(row: &EventCount) -> Option<f64> {
    match (row.reading.running_ns, row.reading.enabled_ns) {
        // The task slept all the time, so no event was missed.
        (_, 0) => Some(100.0),
        (0, _) => None,
        (running, enabled) => Some(100.0 * running as f64 / enabled as f64),
    }
}

fn percent_text(row: &EventCount) -> String {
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

impl CountReport<'_> {
    /// Works out each metric, from counts that have the same target and the same modes.
    fn metric_values(&self) -> Vec<MetricValue<'_>> {
        let mut metric_values = Vec::new();
        for rows in self.rows.chunk_by(|one, other| one.target == other.target) {
            for modes in [(true, true), (true, false), (false, true)] {
                let rows = rows.iter().filter(|row| {
                    (row.event.kernel, row.event.user) == modes && percent(row).is_some()
                });
                let counts: Vec<_> = rows
                    .clone()
                    .filter(|row| row.event.event.unit_mask == 0)
                    .map(|row| (&*row.event.event.name, row.reading.events))
                    .collect();
                let derived = |metric| {
                    Some(MetricValue {
                        metric,
                        like: rows.clone().next()?,
                        value: Metric::value(metric, &counts)?,
                    })
                };
                metric_values.extend(self.metrics.iter().filter_map(derived));
            }
        }
        metric_values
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

    /// Writes the table of OProfile's ocount, and then the metrics.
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

        let metric_values = self.metric_values();
        let labels = self.rows.iter().map(|row| row.event.label.len());
        let width = labels
            .chain(metric_values.iter().map(|derived| derived.label().len()))
            .max()
            .unwrap_or(0)
            + 9;
        let target_heading = match self.rows.first().and_then(|row| row.target) {
            Some(CountTarget::Cpu(_)) => Some("CPU".to_string()),
            Some(_) => Some("Task ID".into()),
            None => None,
        };
        let line = |first: &str, target: Option<String>, count: &str, last: &str| {
            let target = target.map_or(String::new(), |target| format!("{target:<TARGET_WIDTH$}"));
            format!("\t{first:<width$}{target}{count:<COUNT_WIDTH$}{last}")
        };
        let target = |row: &EventCount| number(row.target).map(|number| number.to_string());
        writeln!(
            out,
            "{}",
            line("Event", target_heading.clone(), "Count", "% time counted")
        )?;
        for row in self.rows {
            writeln!(
                out,
                "{}",
                line(
                    &row.event.label,
                    target(row),
                    &with_commas(row.reading.events),
                    &percent_text(row)
                )
            )?;
        }
        if !metric_values.is_empty() {
            writeln!(
                out,
                "Derived figures:\n{}",
                line("Name", target_heading, "Value", "Meaning")
            )?;
        }
        for derived in &metric_values {
            let value = format!("{:.3}", derived.value);
            writeln!(
                out,
                "{}",
                line(
                    &derived.label(),
                    target(derived.like),
                    &value,
                    derived.metric.description
                )
            )?;
        }
        Ok(())
    }

    /// Writes `EVENT,COUNT,PERCENT` lines. Metrics are added only `with_metrics`, because scripts
    /// expect only counts.
    pub fn write_brief(&self, out: &mut impl Write, with_metrics: bool) -> io::Result<()> {
        match self.timestamp_text() {
            Some(time) if self.has_command => writeln!(out, "\ntimestamp,{time}"),
            Some(time) => writeln!(out, "\nt:{time}"),
            None => writeln!(out),
        }?;
        let target = |row: &EventCount| {
            number(row.target).map_or(String::new(), |number| format!("{number},"))
        };
        for row in self.rows {
            writeln!(
                out,
                "{}{},{},{}",
                target(row),
                row.event.label,
                row.reading.events,
                percent_text(row)
            )?;
        }
        for derived in self.metric_values().iter().filter(|_| with_metrics) {
            writeln!(
                out,
                "{}{},{:.3},",
                target(derived.like),
                derived.label(),
                derived.value
            )?;
        }
        Ok(())
    }

    /// Writes the counts and the metrics as one line of JSON.
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        let with_target = |row: &EventCount, mut object: serde_json::Value| {
            (object["kernel"], object["user"]) = (row.event.kernel.into(), row.event.user.into());
            match row.target {
                Some(CountTarget::Cpu(cpu)) => object["cpu"] = cpu.into(),
                Some(CountTarget::Thread(thread)) => object["thread"] = thread.into(),
                _ => {}
            }
            object
        };
        let count = |row: &EventCount| {
            let EventCount { event, reading, .. } = row;
            with_target(
                row,
                json!({
                    "event": event.event.name,
                    "unit_mask": event.event.unit_mask,
                    "count": percent(row).map(|_| reading.events),
                    "percent_counted": percent(row).unwrap_or(0.0),
                }),
            )
        };
        let derived = |derived: &MetricValue<'_>| {
            with_target(
                derived.like,
                json!({"name": derived.metric.name, "value": derived.value}),
            )
        };
        let results = json!({
            "version": JSON_VERSION,
            "subject": self.subject,
            "seconds": self.elapsed.as_secs_f64(),
            "timestamp": self.timestamp.map(|time| time.as_secs_f64()),
            "counts": self.rows.iter().map(count).collect::<Vec<_>>(),
            "metrics": self.metric_values().iter().map(derived).collect::<Vec<_>>(),
        });
        writeln!(out, "{results}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use oprofile_events::{
        counting::{CountSpec, CountedEvent},
        perf::Reading,
        Catalogue,
    };

    #[test]
    fn a_masked_event_is_no_part_of_a_metric() {
        let catalogue = Catalogue::open(Some("z17")).unwrap();
        let specs = ["CPU_CYCLES", "INSTRUCTIONS", "INSTRUCTIONS"].map(CountSpec::named);
        let mut wanted = CountedEvent::all(&specs, false, &catalogue).unwrap();
        wanted[1].event.unit_mask = 1;
        let row = |(event, events)| EventCount {
            event,
            target: None,
            reading: Reading {
                events,
                ..Reading::default()
            },
        };
        let rows: Vec<_> = wanted.into_iter().zip([400, 1, 100]).map(row).collect();
        let results = CountReport {
            subject: "true",
            rows: &rows,
            metrics: &catalogue.metrics(),
            elapsed: Duration::ZERO,
            timestamp: None,
            has_whole_seconds: true,
            has_command: true,
        };
        let metric_values = results.metric_values();
        let ipc = metric_values
            .iter()
            .find(|derived| derived.metric.name == "IPC");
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
