// SPDX-License-Identifier: MIT OR Apache-2.0

//! Samples in runs of one thread, CPU and time. They take a few bytes each, in memory as on disk.

use prost::encoding::{decode_varint, encode_varint};
use std::{iter, mem, ops::Range};

/// The times between which samples were taken, in milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The earliest time.
    pub begin: u64,
    /// The latest time, which is not before `begin`.
    pub end: u64,
}

impl Span {
    /// The time that the samples count at.
    pub fn middle(self) -> u64 {
        self.begin.midpoint(self.end)
    }

    /// The milliseconds from the begin to the end.
    pub fn length(self) -> u64 {
        self.end - self.begin
    }

    /// The shortest span that holds both.
    pub fn join(self, other: Self) -> Self {
        Self {
            begin: self.begin.min(other.begin),
            end: self.end.max(other.end),
        }
    }
}

/// What the samples of a run have in common, apart from their time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Origin {
    /// An index into the series.
    pub series: u32,
    /// The CPU's number, unless that has been given up.
    pub cpu: Option<u32>,
    /// An index into the threads.
    pub thread: u32,
}

/// Some samples with one origin and time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// Who ran where.
    pub origin: Origin,
    /// When.
    pub time: Span,
    pub(super) bytes: Range<usize>,
}

/// A list of runs, with their samples.
#[derive(Clone, Debug, Default)]
pub struct Runs {
    list: Vec<Run>,
    pub(super) bytes: Vec<u8>,
    last_node: u32,
    pub(super) samples: u64,
}

impl PartialEq for Runs {
    fn eq(&self, other: &Self) -> bool {
        self.list == other.list && self.bytes == other.bytes
    }
}

impl Eq for Runs {}

impl Runs {
    /// The ranges of `list` follow each other, and cover `bytes`.
    pub(super) fn from_parts(list: Vec<Run>, bytes: Vec<u8>, samples: u64) -> Self {
        Self {
            list,
            bytes,
            last_node: 0,
            samples,
        }
    }

    /// The runs, in the order of their making.
    pub fn list(&self) -> &[Run] {
        &self.list
    }

    /// The number of all samples.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// The bytes of memory that all this takes.
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.list[..])
    }

    /// Begins a run, which gets the samples from here on.
    pub fn begin(&mut self, origin: Origin, time: Span) {
        let bytes = self.bytes.len()..self.bytes.len();
        self.list.push(Run {
            origin,
            time,
            bytes,
        });
        self.last_node = 0;
    }

    /// Widens the last run to take in `time`, if it has this `origin` and then lasts at most
    /// `longest`. A run whose time is just that goes on, however long. Returns whether it does.
    pub fn go_on(&mut self, origin: Origin, time: Span, longest: u64) -> bool {
        let fits = |last: &&mut Run| {
            last.origin == origin && (last.time == time || last.time.join(time).length() <= longest)
        };
        let last = self.list.last_mut().filter(fits);
        last.map(|last| last.time = last.time.join(time)).is_some()
    }

    /// Adds `count` samples of a node to the last run.
    #[inline]
    pub fn push(&mut self, node: u32, count: u64) {
        let mut bytes = [0; LONGEST_SAMPLE];
        let length = put_sample(self.last_node, node, count, &mut bytes);
        self.bytes.extend_from_slice(&bytes[..length]);
        self.end_with(node, count);
    }

    /// Adds pairs of a node and a count to the last run. Returns the number of samples.
    #[inline]
    pub fn extend(&mut self, samples: impl Iterator<Item = (u32, u64)>) -> u64 {
        const CHUNK: usize = 512;
        let (mut last_node, mut sum) = (self.last_node, 0u64);
        let (mut chunk, mut length) = ([0; CHUNK + LONGEST_SAMPLE], 0);
        for (node, count) in samples {
            if let Some(room) = chunk[length % CHUNK..].first_chunk_mut() {
                length += put_sample(last_node, node, count, room);
            }
            if length >= CHUNK {
                self.bytes
                    .extend_from_slice(&chunk[..mem::take(&mut length)]);
            }
            (last_node, sum) = (node, sum.saturating_add(count));
        }
        self.bytes.extend_from_slice(&chunk[..length]);
        self.end_with(last_node, sum);
        sum
    }

    /// Takes the new bytes into the last run. They hold so many `samples`.
    #[inline]
    fn end_with(&mut self, last_node: u32, samples: u64) {
        (self.last_node, self.samples) = (last_node, self.samples.saturating_add(samples));
        if let Some(run) = self.list.last_mut() {
            run.bytes.end = self.bytes.len();
        }
    }

    /// Adds all of `other`. The next sample needs a new run.
    pub fn append(&mut self, other: Self) {
        if self.list.is_empty() {
            *self = other;
            return;
        }
        let shift = self.bytes.len();
        self.list.extend(other.list.into_iter().map(|run| Run {
            bytes: run.bytes.start + shift..run.bytes.end + shift,
            ..run
        }));
        self.bytes.extend(other.bytes);
        self.samples = self.samples.saturating_add(other.samples);
    }

    /// The pairs of a node and a count in `run`. They end at a node that is not among the first `nodes`.
    #[inline]
    pub fn samples_of(&self, run: &Run, nodes: usize) -> impl Iterator<Item = (u32, u64)> + '_ {
        let (mut bytes, mut node) = (&self.bytes[run.bytes.clone()], 0u32);
        iter::from_fn(
            #[inline(always)]
            move || {
                let word = take_varint(&mut bytes)?;
                let zigzag = word >> 1;
                node = node.wrapping_add((zigzag >> 1 ^ (zigzag & 1).wrapping_neg()) as u32);
                let count = match word & 1 {
                    0 => 1,
                    _ => take_varint(&mut bytes)?,
                };
                ((node as usize) < nodes).then_some((node, count))
            },
        )
    }

    /// The shortest span that holds every run.
    pub fn span(&self) -> Option<Span> {
        self.list.iter().map(|run| run.time).reduce(Span::join)
    }
}

/// prost's decoder is made for long numbers, and nearly all of these are short.
#[inline(always)]
fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let part = |byte: &u8, index: u32| u64::from(byte & 0x7f) << (7 * index);
    let (value, rest) = match *bytes {
        [] => return None,
        [low @ ..0x80, rest @ ..] => (part(low, 0), rest),
        [low, middle @ ..0x80, rest @ ..] => (part(low, 0) | part(middle, 1), rest),
        [low, middle, high @ ..0x80, rest @ ..] => {
            (part(low, 0) | part(middle, 1) | part(high, 2), rest)
        }
        mut rest => (decode_varint(&mut rest).ok()?, rest),
    };
    *bytes = rest;
    Some(value)
}

/// The bytes of a step between two nodes, and of a count.
const LONGEST_SAMPLE: usize = 5 + 10;

/// Returns the number of bytes. Nearly every sample comes through here, and prost's encoder costs a
/// call for each byte.
#[inline(always)]
fn put_sample(last_node: u32, node: u32, count: u64, bytes: &mut [u8; LONGEST_SAMPLE]) -> usize {
    let step = i64::from(node) - i64::from(last_node);
    let word = ((step << 1 ^ step >> 63) as u64) << 1;
    if count != 1 || word >= 1 << 21 {
        return put_long_sample(word, count, bytes);
    }
    bytes[0] = word as u8;
    if word < 1 << 7 {
        return 1;
    }
    (bytes[0], bytes[1]) = (word as u8 | 0x80, (word >> 7) as u8);
    if word < 1 << 14 {
        return 2;
    }
    (bytes[1], bytes[2]) = ((word >> 7) as u8 | 0x80, (word >> 14) as u8);
    3
}

#[inline(never)]
fn put_long_sample(word: u64, count: u64, bytes: &mut [u8; LONGEST_SAMPLE]) -> usize {
    let mut free = &mut bytes[..];
    encode_varint(word | u64::from(count != 1), &mut free);
    if count != 1 {
        encode_varint(count, &mut free);
    }
    LONGEST_SAMPLE - free.len()
}
