// SPDX-License-Identifier: MIT OR Apache-2.0

//! A file's records in the order of their times.

use super::{
    layout::{
        Frames, Layout, RawEvent, ATTRIBUTES, BUILD_ID, COMPRESSED, COMPRESSED_WITH_LENGTH,
        END_OF_ROUND,
    },
    unpack::{Damaged, Unpacker},
};
use anyhow::{Context, Result};
use linux_perf_data::{PerfFileReader, PerfFileRecord};
use linux_perf_event_reader::{constants::PERF_TYPE_RAW, AttrFlags, Endianness, SampleFormat};
use std::{
    cell::Cell,
    fs::File,
    io::{self, Cursor, Read},
    rc::Rc,
};

/// The bytes of `perf_event_attr` up to the last field that says how records are laid out.
const USED_ATTRIBUTES: usize = 104;
const FLAGS_AT: usize = 40;
/// The ids that fit into one record beside those.
const IDS_IN_A_RECORD: usize = 8000;
/// The memory that the unpacked records of one round may take. The library holds two to sort them.
const LONGEST_ROUND: usize = 2 << 30;
/// What the library needs for a record, beside its bytes.
const BYTES_BESIDE_A_RECORD: usize = 128;

/// The fields of an event's attributes that are needed.
pub struct EventFields {
    pub kind: u32,
    pub config: u64,
    /// The period, or the frequency.
    pub period: u64,
    pub format: SampleFormat,
    pub flags: AttrFlags,
}

impl EventFields {
    pub fn of(event: &RawEvent, layout: &Layout) -> Option<Self> {
        let mut fields = layout.fields(&event.attributes);
        let [kind, _size, config, period, format, _read_format, flags] =
            [4, 4, 8, 8, 8, 8, 8].map(|width| fields.number(width));
        Some(Self {
            kind: kind? as u32,
            config: config?,
            period: period?,
            format: SampleFormat::from_bits_truncate(format?),
            // A big-endian compiler fills bit fields from the top.
            flags: AttrFlags::from_bits_truncate(match layout.order {
                Endianness::BigEndian => flags?.reverse_bits(),
                Endianness::LittleEndian => flags?,
            }),
        })
    }
}

/// The beginning of a piped recording with the same events, and the index of the event that each
/// of its descriptions is of.
fn pipe_header(layout: &Layout) -> Option<(Vec<u8>, Vec<usize>)> {
    let encode = |number: u64, width: usize| match layout.order {
        Endianness::BigEndian => number.to_be_bytes()[8 - width..].to_vec(),
        Endianness::LittleEndian => number.to_le_bytes()[..width].to_vec(),
    };
    let (mut bytes, mut indices) = (
        [encode(u64::from_le_bytes(*b"PERFILE2"), 8), encode(16, 8)].concat(),
        Vec::new(),
    );
    for (index, event) in layout.events.iter().enumerate() {
        let mut attributes = event.attributes.clone();
        attributes.resize(USED_ATTRIBUTES, 0);
        // The library refuses events and clocks that it does not know, and needs neither.
        let flags = EventFields::of(event, layout)?.flags - AttrFlags::USE_CLOCKID;
        attributes[..8].copy_from_slice(
            &[
                encode(PERF_TYPE_RAW.into(), 4),
                encode(USED_ATTRIBUTES as u64, 4),
            ]
            .concat(),
        );
        attributes[FLAGS_AT..FLAGS_AT + 8].copy_from_slice(&encode(flags.bits(), 8));
        // The records of a single event need not have ids.
        let ids = Some(&event.ids[..]).filter(|ids| layout.events.len() > 1 && !ids.is_empty());
        for ids in ids.unwrap_or(&[0]).chunks(IDS_IN_A_RECORD) {
            let length = Frames::HEADER_BYTES + USED_ATTRIBUTES + size_of_val(ids);
            bytes.extend(
                [
                    encode(ATTRIBUTES.into(), 4),
                    encode(0, 2),
                    encode(length as u64, 2),
                ]
                .concat(),
            );
            bytes.extend(
                attributes
                    .iter()
                    .copied()
                    .chain(ids.iter().flat_map(|id| encode(*id, 8))),
            );
            indices.push(index);
        }
    }
    // The library would not sort the record that ends the header.
    bytes.extend([encode(END_OF_ROUND.into(), 4), encode(0, 2), encode(8, 2)].concat());
    Some((bytes, indices))
}

/// Gives the header, and then the records that the library is to see.
struct Pipe<'a> {
    pending: Cursor<Vec<u8>>,
    frames: Frames<'a>,
    unpacker: Unpacker,
    /// The memory that the records of this round take, as far as they were compressed.
    round: usize,
    is_damaged: Rc<Cell<bool>>,
}

impl Pipe<'_> {
    /// Makes the next record the pending one, and returns its type.
    fn next(&mut self) -> Result<Option<u32>, Damaged> {
        let frame = self.pending.get_mut();
        while !self.is_damaged.get() && self.round <= LONGEST_ROUND {
            if let Some(kind) = self.unpacker.next(frame)? {
                self.round += frame.len() + BYTES_BESIDE_A_RECORD;
                return Ok(Some(kind));
            }
            match self.frames.next(frame) {
                Some(kind @ (COMPRESSED | COMPRESSED_WITH_LENGTH)) => {
                    self.unpacker.add(kind, frame)?
                }
                None if self.frames.is_damaged => break,
                kind => return Ok(kind),
            }
        }
        Err(Damaged)
    }
}

impl Read for Pipe<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.pending.position() == self.pending.get_ref().len() as u64 {
            self.pending.set_position(0);
            match self.next() {
                Ok(Some(END_OF_ROUND)) => self.round = 0,
                Ok(Some(..ATTRIBUTES | BUILD_ID)) => {}
                Ok(Some(_)) => self.pending.get_mut().clear(),
                end => {
                    self.pending.get_mut().clear();
                    self.is_damaged.set(end.is_err());
                    return Ok(0);
                }
            }
        }
        self.pending.read(out)
    }
}

pub struct Stream<'a> {
    reader: PerfFileReader<Pipe<'a>>,
    indices: Vec<usize>,
    is_damaged: Rc<Cell<bool>>,
}

impl<'a> Stream<'a> {
    pub fn new(file: &'a File, layout: &Layout) -> Result<Self> {
        let (header, indices) = pipe_header(layout).context("its events are damaged")?;
        let is_damaged = Rc::default();
        let pipe = Pipe {
            pending: Cursor::new(header),
            frames: layout.frames(file)?,
            unpacker: Unpacker::new(layout.order),
            round: 0,
            is_damaged: Rc::clone(&is_damaged),
        };
        let reader = PerfFileReader::parse_pipe(pipe)
            .context("its events cannot be told apart; record them one by one")?;
        Ok(Self {
            reader,
            indices,
            is_damaged,
        })
    }

    /// Passes the next record to `take`, with the index of its event in the layout. Returns `false` at the end.
    pub fn next(&mut self, take: impl FnOnce(PerfFileRecord<'_>)) -> bool {
        let PerfFileReader {
            perf_file,
            record_iter,
        } = &mut self.reader;
        match record_iter.next_record(perf_file) {
            Ok(None) => return false,
            Ok(Some(PerfFileRecord::EventRecord { attr_index, record })) => {
                take(PerfFileRecord::EventRecord {
                    attr_index: self.indices[attr_index],
                    record,
                });
            }
            Ok(Some(other)) => take(other),
            // That ends the pipe, and the library then gives up the records that it was sorting.
            Err(_) => self.is_damaged.set(true),
        }
        true
    }

    /// Whether reading has stopped before the end.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.get()
    }
}
