// SPDX-License-Identifier: MIT OR Apache-2.0

//! A segment as a protocol buffer. Its long lists are columns, which compress better than rows.

use super::{Node, Origin, Place, Run, Runs, Segment, Series, Span, Thread};
use crate::{Event, Image};
use prost::Message;

#[derive(Message)]
struct SeriesMessage {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(uint64, optional, tag = "2")]
    group: Option<u64>,
    #[prost(uint64, tag = "3")]
    count: u64,
    #[prost(uint64, tag = "4")]
    unit_mask: u64,
    #[prost(bool, tag = "5")]
    separates_threads: bool,
    #[prost(bool, tag = "6")]
    separates_cpus: bool,
}

#[derive(Message)]
struct PlaceMessage {
    #[prost(bytes = "vec", tag = "1")]
    application: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    image: Vec<u8>,
    #[prost(bool, tag = "3")]
    is_kernel: bool,
    #[prost(uint64, tag = "4")]
    mtime: u64,
}

#[derive(Message)]
struct SegmentMessage {
    #[prost(message, repeated, tag = "1")]
    series: Vec<SeriesMessage>,
    #[prost(message, repeated, tag = "2")]
    places: Vec<PlaceMessage>,
    #[prost(message, repeated, tag = "3")]
    threads: Vec<Thread>,
    /// How far each node's caller lies before it, or 0.
    #[prost(uint32, repeated, tag = "4")]
    node_callers: Vec<u32>,
    #[prost(uint32, repeated, tag = "5")]
    node_places: Vec<u32>,
    #[prost(uint64, repeated, tag = "6")]
    node_keys: Vec<u64>,
    #[prost(uint32, repeated, tag = "7")]
    run_series: Vec<u32>,
    #[prost(uint32, repeated, tag = "8")]
    run_threads: Vec<u32>,
    /// One more than each run's CPU, or 0.
    #[prost(uint32, repeated, tag = "9")]
    run_cpus: Vec<u32>,
    /// The step from the begin of the run before, or from 1970.
    #[prost(sint64, repeated, tag = "10")]
    run_begins: Vec<i64>,
    #[prost(uint64, repeated, tag = "11")]
    run_lengths: Vec<u64>,
    /// The bytes that each run has of `samples`.
    #[prost(uint64, repeated, tag = "12")]
    run_bytes: Vec<u64>,
    #[prost(bytes = "vec", tag = "13")]
    samples: Vec<u8>,
}

/// No time lies beyond the year 9999, so arithmetic on times cannot overflow.
pub(super) const LAST_TIME: u64 = 253_402_000_000_000;

fn column<Row, T>(rows: &[Row], cell: impl FnMut(&Row) -> T) -> Vec<T> {
    rows.iter().map(cell).collect()
}

impl Segment {
    /// The segment as a protocol buffer.
    pub fn encode(&self) -> Vec<u8> {
        let (runs, mut last_begin) = (self.runs.list(), 0u64);
        let distance = |(node, index): (&Node, u32)| node.caller.map_or(0, |it| index - it);
        let message = SegmentMessage {
            series: column(&self.series, |series| SeriesMessage {
                name: series.event.name.clone(),
                group: series.event.group,
                count: series.event.count,
                unit_mask: series.event.unit_mask,
                separates_threads: series.separates_threads,
                separates_cpus: series.separates_cpus,
            }),
            places: column(&self.places, |place| PlaceMessage {
                application: place.application.to_bytes(),
                image: place.image.to_bytes(),
                is_kernel: place.is_kernel,
                mtime: place.mtime,
            }),
            threads: self.threads.clone(),
            node_callers: self.nodes.iter().zip(0..).map(distance).collect(),
            node_places: column(&self.nodes, |node| node.place),
            node_keys: column(&self.nodes, |node| node.key),
            run_series: column(runs, |run| run.origin.series),
            run_threads: column(runs, |run| run.origin.thread),
            run_cpus: column(runs, |run| {
                run.origin.cpu.map_or(0, |cpu| cpu.wrapping_add(1))
            }),
            run_begins: column(runs, |run| {
                let before = std::mem::replace(&mut last_begin, run.time.begin);
                run.time.begin.wrapping_sub(before) as i64
            }),
            run_lengths: column(runs, |run| run.time.length()),
            run_bytes: column(runs, |run| run.bytes.len() as u64),
            samples: self.runs.bytes.clone(),
        };
        message.encode_to_vec()
    }

    /// The inverse of [`Segment::encode`], for a segment of so many `samples`. Every index in the
    /// result is within its table.
    pub fn decode(bytes: &[u8], samples: u64) -> Option<Self> {
        let message = SegmentMessage::decode(bytes).ok()?;
        let (nodes, runs) = (message.nodes()?, message.runs()?);
        let series = message.series.into_iter().map(|series| Series {
            event: Event {
                name: series.name,
                group: series.group,
                count: series.count,
                unit_mask: series.unit_mask,
            },
            separates_threads: series.separates_threads,
            separates_cpus: series.separates_cpus,
        });
        let places = message.places.iter().map(|place| {
            Some(Place {
                application: Image::from_bytes(&place.application)?,
                image: Image::from_bytes(&place.image)?,
                is_kernel: place.is_kernel,
                mtime: place.mtime,
            })
        });
        Some(Self {
            series: series.collect(),
            places: places.collect::<Option<_>>()?,
            threads: message.threads,
            nodes,
            runs: Runs::from_parts(runs, message.samples, samples),
        })
    }
}

fn index_into<T>(table: &[T], index: u32) -> Option<u32> {
    ((index as usize) < table.len()).then_some(index)
}

impl SegmentMessage {
    fn nodes(&self) -> Option<Vec<Node>> {
        let mut nodes = Vec::with_capacity(self.node_keys.len());
        for (index, &key) in self.node_keys.iter().enumerate() {
            nodes.push(Node {
                caller: match *self.node_callers.get(index)? {
                    0 => None,
                    distance => Some(u32::try_from(index).ok()?.checked_sub(distance)?),
                },
                place: index_into(&self.places, *self.node_places.get(index)?)?,
                key,
            });
        }
        Some(nodes)
    }

    fn runs(&self) -> Option<Vec<Run>> {
        let (mut runs, mut begin, mut offset) = (Vec::new(), 0u64, 0usize);
        for (index, &length) in self.run_bytes.iter().enumerate() {
            begin = begin.checked_add_signed(*self.run_begins.get(index)?)?;
            let end = begin.checked_add(*self.run_lengths.get(index)?)?;
            let bytes = offset..offset.checked_add(length.try_into().ok()?)?;
            offset = bytes.end;
            runs.push(Run {
                origin: Origin {
                    series: index_into(&self.series, *self.run_series.get(index)?)?,
                    thread: index_into(&self.threads, *self.run_threads.get(index)?)?,
                    cpu: self.run_cpus.get(index)?.checked_sub(1),
                },
                time: (end <= LAST_TIME).then_some(Span { begin, end })?,
                bytes,
            });
        }
        (offset == self.samples.len()).then_some(runs)
    }
}
