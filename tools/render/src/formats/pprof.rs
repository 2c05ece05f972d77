// SPDX-License-Identifier: MIT OR Apache-2.0

//! The gzipped protocol buffers that `go tool pprof` and Pyroscope read.

mod messages;
mod series;
mod split;

pub use messages::*;

use super::{Contents, Format, TableOptions};
use anyhow::Result;
use flate2::{read::GzDecoder, write::GzEncoder, Compression};
use indexmap::IndexSet;
use oprofile_report::document::{Document, EventInfo, StackSample};
use prost::Message;
use std::io::{self, Read, Write};

/// `--format=pprof`
pub const FORMAT: Format = Format {
    name: "pprof",
    help: "For go tool pprof",
    is_table: false,
    shows_statistics: false,
    suits_terminal: false,
    contents: Contents {
        threads: true,
        most_with_cpus: usize::MAX,
        steps: 100,
        listed_functions: 0,
    },
    encode,
};

fn encode(document: &Document, _: TableOptions) -> Result<Vec<u8>> {
    Ok(PprofProfile::from(document).pack()?)
}

const LONGEST: u64 = 1 << 30;

// The labels that say who ran.
const PROCESS_NAME: &str = "process_name";
const THREAD: &str = "thread";
const CONTAINER: &str = "container";

struct StringTable(IndexSet<String>);

impl StringTable {
    /// A table whose first string is empty, as pprof demands.
    fn new() -> Self {
        let mut strings = Self(IndexSet::new());
        strings.index("");
        strings
    }

    fn index(&mut self, text: &str) -> i64 {
        self.0.insert_full(text.into()).0 as i64
    }
}

/// What one sample stands for: its name and unit, and how many of those.
fn weight(event: &EventInfo) -> (&'static str, &'static str, f64) {
    match event.nanoseconds {
        Some(nanoseconds) => ("cpu", "nanoseconds", nanoseconds),
        None => ("events", "count", event.events()),
    }
}

/// Two sample types for each event: its number of samples, and their weight.
fn sample_types(events: &[EventInfo], strings: &mut StringTable) -> Vec<ValueType> {
    let mut types = Vec::new();
    for (event, number) in events.iter().zip(1..) {
        // Pyroscope takes no dash, and has a meaning for a colon.
        let mut prefix = event
            .name
            .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
            + "_";
        if events.len() == 1 && event.nanoseconds.is_some() {
            prefix.clear();
        } else if events
            .iter()
            .filter(|other| other.name == event.name)
            .count()
            > 1
        {
            prefix += &format!("{number}_");
        }
        let (name, unit, _) = weight(event);
        types.extend(
            [("samples", "count"), (name, unit)].map(|(name, unit)| ValueType {
                name: strings.index(&(prefix.clone() + name)),
                unit_name: strings.index(unit),
            }),
        );
    }
    types
}

fn labels(sample: &StackSample, document: &Document, strings: &mut StringTable) -> Vec<PprofLabel> {
    let thread = sample.thread.map(|index| &document.threads[index]);
    let container = thread.and_then(|thread| thread.container);
    let texts = [
        ("process", Some(&document.processes[sample.process])),
        (PROCESS_NAME, thread.map(|thread| &thread.process_name)),
        (THREAD, thread.map(|thread| &thread.name)),
        (
            CONTAINER,
            container.map(|index| &document.containers[index].name),
        ),
    ];
    let mut labels = Vec::new();
    for (name, text) in texts {
        labels.extend(text.filter(|text| !text.is_empty()).map(|text| PprofLabel {
            name: strings.index(name),
            value_name: strings.index(text),
            ..PprofLabel::default()
        }));
    }
    for (name, number) in [
        ("pid", sample.pid),
        ("tid", sample.tid),
        ("cpu", sample.cpu),
    ] {
        // A label needs a unit, or pprof drops the number 0.
        labels.extend(number.map(|number| PprofLabel {
            name: strings.index(name),
            value_name: 0,
            number: number.try_into().unwrap_or(i64::MAX),
            unit_name: strings.index(name),
        }));
    }
    labels
}

/// One of pprof's samples for each step of time that `sample` has, and one for what has no time.
fn samples(
    sample: &StackSample,
    document: &Document,
    strings: &mut StringTable,
) -> Vec<PprofSample> {
    let common = labels(sample, document, strings);
    let timeline = document.timeline.unwrap_or_default();
    let untimed =
        (sample.times.iter()).fold(sample.count, |rest, [_, count]| rest.saturating_sub(*count));
    let timed = sample
        .times
        .iter()
        .map(|[step, count]| (Some(*step), *count));
    let part = |(step, count): (Option<u64>, u64)| {
        let mut values = vec![0; 2 * document.events.len()];
        values[2 * sample.event] = count.try_into().unwrap_or(i64::MAX);
        values[2 * sample.event + 1] =
            (count as f64 * weight(&document.events[sample.event]).2).round() as i64;
        let time = step.map(|step| PprofLabel {
            name: strings.index("time"),
            value_name: 0,
            number: (timeline.begin_ms + step * timeline.step_ms).saturating_sub(timeline.start_ms)
                as i64,
            unit_name: strings.index("milliseconds"),
        });
        PprofSample {
            location_ids: sample
                .stack
                .iter()
                .map(|location| *location as u64 + 1)
                .collect(),
            values,
            labels: common.iter().cloned().chain(time).collect(),
        }
    };
    timed
        .chain((untimed > 0).then_some((None, untimed)))
        .map(part)
        .collect()
}

/// pprof takes its title from the first mapping, so that is to be the program with the most samples.
fn put_program_first(
    mappings: &mut Vec<PprofMapping>,
    document: &Document,
    strings: &mut StringTable,
) {
    let mut counts = vec![0u64; document.processes.len()];
    for sample in &document.samples {
        counts[sample.process] = counts[sample.process].saturating_add(sample.count);
    }
    let busiest = counts.iter().zip(&document.processes).max();
    let Some((_, program)) = busiest.filter(|_| !mappings.is_empty()) else {
        return;
    };
    let file_name = strings.index(program);
    let first = match mappings.iter().position(|it| it.file_name == file_name) {
        Some(index) => mappings.remove(index),
        None => PprofMapping {
            id: mappings.len() as u64 + 1,
            file_name,
            build_name: 0,
            ..mappings[0].clone()
        },
    };
    mappings.insert(0, first);
}

impl From<&Document> for PprofProfile {
    fn from(document: &Document) -> Self {
        let (mut strings, mut functions, mut profile) =
            (StringTable::new(), IndexSet::new(), Self::default());
        profile.sample_types = sample_types(&document.events, &mut strings);
        profile.period_type = profile.sample_types.get(1).cloned();
        profile.default_type_name = profile.period_type.as_ref().map_or(0, |first| first.name);
        profile.period = document
            .events
            .first()
            .map_or(0, |event| weight(event).2.round() as i64);
        for (image, id) in document.images.iter().zip(1..) {
            // The flags keep pprof from looking for the file, which may be of another build by now.
            profile.mappings.push(PprofMapping {
                id,
                limit: u64::MAX,
                file_name: strings.index(&image.path),
                build_name: strings.index(image.build_id.as_deref().unwrap_or_default()),
                has_functions: true,
                has_files: true,
                has_lines: true,
                has_inlines: true,
            });
        }
        put_program_first(&mut profile.mappings, document, &mut strings);
        for (location, id) in document.locations.iter().zip(1..) {
            let lines = location.frames.iter().map(|frame| {
                let source = frame.source.as_ref();
                let names = (
                    strings.index(&frame.name),
                    strings.index(source.map_or("", |source| &source.file)),
                );
                PprofLine {
                    function_id: functions.insert_full(names).0 as u64 + 1,
                    line: source.map_or(0, |source| source.line.into()),
                }
            });
            let mapping_id = document.functions[location.function].image as u64 + 1;
            profile.locations.push(PprofLocation {
                id,
                mapping_id,
                address: location.address,
                lines: lines.collect(),
            });
        }
        let function = |((name, file_name), id)| PprofFunction {
            id,
            name,
            file_name,
        };
        profile.functions = functions.into_iter().zip(1..).map(function).collect();
        profile.samples = document
            .samples
            .iter()
            .flat_map(|own| samples(own, document, &mut strings))
            .collect();

        let nanoseconds = |ms: Option<u64>| {
            ms.unwrap_or(0)
                .saturating_mul(1_000_000)
                .try_into()
                .unwrap_or(i64::MAX)
        };
        profile.time_nanos = nanoseconds(
            document
                .books
                .iter()
                .filter_map(|stats| stats.begin_ms)
                .min(),
        );
        let end = nanoseconds(document.books.iter().filter_map(|stats| stats.end_ms).max());
        profile.duration_nanos = (end - profile.time_nanos).max(0);
        if let Some(timeline) = document.timeline {
            profile.time_nanos = nanoseconds(Some(timeline.begin_ms.max(timeline.start_ms)));
            profile.duration_nanos = nanoseconds(Some(timeline.end_ms)) - profile.time_nanos;
        }
        for stats in &document.books {
            let lost = stats
                .cpus
                .iter()
                .fold(0u64, |sum, cpu| sum.saturating_add(cpu.lost));
            let losses = (lost > 0).then(|| format!("{lost} samples of {} were lost", stats.event));
            profile.comments.extend(
                losses
                    .iter()
                    .chain(&stats.gaps)
                    .map(|text| strings.index(text)),
            );
        }
        profile.strings = strings.0.into_iter().collect();
        profile
    }
}

impl PprofProfile {
    /// Encodes and compresses the profile into the contents of a file.
    pub fn pack(&self) -> io::Result<Vec<u8>> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(&self.encode_to_vec())?;
        packer.finish()
    }

    /// Reads a file that [`PprofProfile::pack`] has made. Fields that we do not use are lost.
    pub fn unpack(file: &[u8]) -> io::Result<Self> {
        let invalid = |error| {
            io::Error::new(
                io::ErrorKind::InvalidData,
                format!("it is no gzipped pprof file: {error}"),
            )
        };
        let mut bytes = Vec::new();
        GzDecoder::new(file)
            .take(LONGEST)
            .read_to_end(&mut bytes)
            .map_err(|error| invalid(error.to_string()))?;
        Self::decode(&bytes[..]).map_err(|error| invalid(error.to_string()))
    }

    /// When the profile begins and ends, in seconds since 1970.
    pub fn seconds(&self) -> (i64, i64) {
        let end = self.time_nanos.saturating_add(self.duration_nanos);
        (self.time_nanos / 1_000_000_000, end / 1_000_000_000 + 1)
    }
}
