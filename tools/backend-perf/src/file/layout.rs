// SPDX-License-Identifier: MIT OR Apache-2.0

//! Where things lie in a perf.data file, which may be cut off or damaged.

use anyhow::{bail, ensure, Context, Result};
use linux_perf_event_reader::Endianness;
use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    ops::Range,
    os::unix::fs::FileExt,
};

const PIPE_HEADER_BYTES: u64 = 16;
const FILE_HEADER_BYTES: u64 = 104;
/// The size of the first version of `perf_event_attr`.
const LEAST_ATTRIBUTES: usize = 64;
/// No part of a header is read if it claims to be longer.
const LONGEST_SECTION: u64 = 64 << 20;
const MOST_EVENTS: usize = 4096;

// The types of the records that perf itself adds.
pub const ATTRIBUTES: u32 = 64;
const TRACING_DATA: u32 = 66;
pub const BUILD_ID: u32 = 67;
pub const END_OF_ROUND: u32 = 68;
const AUXILIARY_TRACE: u32 = 71;
const FEATURE: u32 = 80;
pub const COMPRESSED: u32 = 81;
pub const COMPRESSED_WITH_LENGTH: u32 = 83;

/// Reads numbers and texts in a file's byte order. Each method gives `None` past the end.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub rest: &'a [u8],
    pub order: Endianness,
}

impl<'a> Fields<'a> {
    pub fn new(rest: &'a [u8], order: Endianness) -> Self {
        Self { rest, order }
    }

    pub fn bytes(&mut self, length: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(length).ok()?)
    }

    /// A number of so many bytes, up to eight.
    pub fn number(&mut self, width: u64) -> Option<u64> {
        let (bytes, add) = (self.bytes(width)?.iter(), |sum: u64, byte: &u8| {
            sum << 8 | u64::from(*byte)
        });
        Some(match self.order {
            Endianness::BigEndian => bytes.fold(0, add),
            Endianness::LittleEndian => bytes.rev().fold(0, add),
        })
    }

    /// A text that follows its length.
    pub fn text(&mut self) -> Option<String> {
        let length = self.number(4)?;
        Some(String::from_utf8_lossy(until_nul(self.bytes(length)?)).into())
    }

    fn section(&mut self) -> Option<Range<u64>> {
        let start = self.number(8)?;
        Some(start..start.checked_add(self.number(8)?)?)
    }

    fn words(mut self) -> Vec<u64> {
        std::iter::from_fn(|| self.number(8)).collect()
    }
}

pub fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|byte| *byte == 0).next().unwrap_or_default()
}

/// One event's `perf_event_attr`, and the ids that its records have.
pub struct RawEvent {
    pub attributes: Vec<u8>,
    pub ids: Vec<u64>,
}

pub struct Layout {
    pub order: Endianness,
    pub events: Vec<RawEvent>,
    /// The header's optional parts, by their numbers.
    features: HashMap<u64, Vec<u8>>,
    records: Range<u64>,
    /// Whether the header says that there should be more.
    pub is_cut_off: bool,
}

fn read_section(file: &File, range: Range<u64>) -> Option<Vec<u8>> {
    let length = Some(range.end - range.start).filter(|length| *length <= LONGEST_SECTION)?;
    let mut bytes = (range.end <= file.metadata().ok()?.len()).then(|| vec![0; length as usize])?;
    file.read_exact_at(&mut bytes, range.start)
        .ok()
        .map(|()| bytes)
}

impl Layout {
    pub fn of(file: &File) -> Result<Self> {
        let length = file.metadata()?.len();
        let header = read_section(file, 0..length.min(FILE_HEADER_BYTES)).unwrap_or_default();
        let (order, rest) = match header.split_first_chunk() {
            Some((b"PERFILE2", rest)) => (Endianness::LittleEndian, rest),
            Some((b"2ELIFREP", rest)) => (Endianness::BigEndian, rest),
            _ => bail!("it is not a perf.data file; give one that perf record has written"),
        };
        let mut fields = Fields { rest, order };
        let mut layout = Self {
            order,
            events: Vec::new(),
            features: HashMap::new(),
            records: PIPE_HEADER_BYTES..length,
            is_cut_off: false,
        };
        let read = match fields.number(8) {
            Some(PIPE_HEADER_BYTES) => layout.read_pipe_header(file),
            _ => layout.read_file_header(file, fields),
        };
        read.context("its header is cut off or damaged; copy the file again, or record anew")?;
        let is_whole = |event: &RawEvent| event.attributes.len() >= LEAST_ATTRIBUTES;
        ensure!(
            (1..=MOST_EVENTS).contains(&layout.events.len()) && layout.events.iter().all(is_whole),
            "it describes no event, or more than {MOST_EVENTS}; record anew"
        );
        Ok(layout)
    }

    fn read_file_header(&mut self, file: &File, mut fields: Fields<'_>) -> Option<()> {
        let (entry_bytes, entries) = (fields.number(8)?, read_section(file, fields.section()?)?);
        let (records, _event_types) = (fields.section()?, fields.section()?);
        let (mut entries, mut id_bytes) = (self.fields(&entries), 0);
        while !entries.rest.is_empty() && self.events.len() <= MOST_EVENTS {
            let attributes = entries.bytes(entry_bytes.checked_sub(16)?)?.into();
            let ids = read_section(file, entries.section()?)?;
            id_bytes = Some(id_bytes + ids.len() as u64).filter(|sum| *sum <= LONGEST_SECTION)?;
            self.events.push(RawEvent {
                attributes,
                ids: self.fields(&ids).words(),
            });
        }
        // perf writes the length of the records at its end, and so not if it is killed.
        let length = self.records.end;
        self.is_cut_off = records.is_empty() || records.end > length;
        self.records =
            records.start.min(length)..if self.is_cut_off { length } else { records.end };

        let present = fields.words();
        let present =
            (0..64).filter(|number| present.first().is_some_and(|bits| bits >> number & 1 == 1));
        for (number, index) in present.zip(0..).filter(|_| self.records.end == records.end) {
            let entry = records.end + 16 * index;
            let entry = read_section(file, entry..entry + 16).unwrap_or_default();
            match self
                .fields(&entry)
                .section()
                .and_then(|range| read_section(file, range))
            {
                Some(bytes) => drop(self.features.insert(number, bytes)),
                None => self.is_cut_off = true,
            }
        }
        Some(())
    }

    /// A piped recording begins with records that stand for the header.
    fn read_pipe_header(&mut self, file: &File) -> Option<()> {
        let (mut frames, mut frame) = (self.frames(file).ok()?, Vec::new());
        while let Some(kind @ (ATTRIBUTES | FEATURE)) = frames.next(&mut frame) {
            let mut fields = self.fields(&frame[Frames::HEADER_BYTES..]);
            if kind == FEATURE {
                self.features.insert(fields.number(8)?, fields.rest.into());
            } else {
                let length = self.fields(fields.rest.get(4..)?).number(4)?;
                self.events.push(RawEvent {
                    attributes: fields.bytes(length)?.into(),
                    ids: fields.words(),
                });
            }
        }
        Some(())
    }

    pub fn fields<'a>(&self, rest: &'a [u8]) -> Fields<'a> {
        Fields::new(rest, self.order)
    }

    /// One of the header's optional parts. It is empty if it is missing.
    pub fn feature(&self, number: u64) -> Fields<'_> {
        self.fields(self.features.get(&number).map_or(&[], |bytes| bytes))
    }

    /// The records, from the first on. Only one such reader of a file can be used at a time.
    pub fn frames<'a>(&self, mut file: &'a File) -> io::Result<Frames<'a>> {
        file.seek(SeekFrom::Start(self.records.start))?;
        let reader =
            BufReader::with_capacity(1 << 18, file).take(self.records.end - self.records.start);
        Ok(Frames {
            reader,
            order: self.order,
            is_damaged: false,
        })
    }
}

/// Reads whole records, and ends at the first that is not.
pub struct Frames<'a> {
    reader: io::Take<BufReader<&'a File>>,
    order: Endianness,
    pub is_damaged: bool,
}

impl Frames<'_> {
    pub const HEADER_BYTES: usize = 8;

    /// Puts the next record into `frame`, with its header, and returns its type.
    pub fn next(&mut self, frame: &mut Vec<u8>) -> Option<u32> {
        if self.reader.limit() == 0 || self.is_damaged {
            return None;
        }
        let kind = self.read(frame);
        self.is_damaged = kind.is_none();
        kind
    }

    /// The type and the whole length of the record that `frame` begins with.
    pub fn header(frame: &[u8], order: Endianness) -> Option<(u32, usize)> {
        let mut fields = Fields::new(frame, order);
        let [kind, _flags, length] = [4, 2, 2].map(|width| fields.number(width));
        Some((kind? as u32, length? as usize)).filter(|(_, length)| *length >= Self::HEADER_BYTES)
    }

    fn read(&mut self, frame: &mut Vec<u8>) -> Option<u32> {
        frame.resize(Self::HEADER_BYTES, 0);
        self.reader.read_exact(frame).ok()?;
        let (kind, length) = Self::header(frame, self.order)?;
        frame.resize(length, 0);
        let body = &mut frame[Self::HEADER_BYTES..];
        self.reader.read_exact(body).ok()?;

        // Two kinds of record are followed by data that their length leaves out.
        let mut fields = Fields::new(body, self.order);
        let more = match kind {
            TRACING_DATA => fields.number(4)?,
            AUXILIARY_TRACE => fields.number(8)?,
            _ => return Some(kind),
        };
        (io::copy(&mut (&mut self.reader).take(more), &mut io::sink()).ok()? == more)
            .then_some(kind)
    }
}
