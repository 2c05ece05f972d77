// SPDX-License-Identifier: MIT OR Apache-2.0

//! Following the files in which a JIT compiler names its code, while they grow.

use crate::MapEntry;
use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom},
};

/// The longest map that is read. A longer one is an error of the kind `FileTooLarge`.
const MAX_MAP_LENGTH: u64 = 256 << 20;
/// The most records of a dump that are read. More are an error of the kind `FileTooLarge`.
const MAX_RECORDS: usize = 4 << 20;
const MAX_NAME_LENGTH: u64 = 4096;

/// How far a `perf-PID.map` has been read.
#[derive(Debug, Default)]
pub struct MapCursor {
    offset: u64,
    /// The bytes just before `offset`. They show whether the compiler has written its map anew, as
    /// some do.
    last_line: Vec<u8>,
}

impl MapCursor {
    /// Hands the new functions to `found`. A last line without its end waits, unless `is_complete`.
    pub fn advance(
        &mut self,
        map: impl Read + Seek,
        is_complete: bool,
        mut found: impl FnMut(MapEntry),
    ) -> io::Result<()> {
        let mut map = BufReader::new(map);
        let mut line = vec![0; self.last_line.len()];
        map.seek(SeekFrom::Start(self.offset - line.len() as u64))?;
        if map.read_exact(&mut line).is_err() || line != self.last_line {
            *self = Self::default();
            map.rewind()?;
        }

        while self.offset < MAX_MAP_LENGTH {
            line.clear();
            let length = (&mut map)
                .take(MAX_NAME_LENGTH)
                .read_until(b'\n', &mut line)?;
            let is_whole = line.ends_with(b"\n") || length as u64 == MAX_NAME_LENGTH;
            if length == 0 || !is_complete && !is_whole {
                return Ok(());
            }
            // The rest of a line that has been cut is no line of its own.
            if self.last_line.last().is_none_or(|&last| last == b'\n') {
                MapEntry::parse(&line).into_iter().for_each(&mut found);
            }
            self.offset += length as u64;
            self.last_line = line.split_off(length.saturating_sub(64));
        }
        Err(ErrorKind::FileTooLarge.into())
    }
}

/// How far a `jit-PID.dump` has been read.
#[derive(Debug, Default)]
pub struct DumpCursor {
    offset: u64,
    records: usize,
    /// The file offset of each function's name, by the function's index. A record of a move has no
    /// name.
    names: HashMap<u64, u64>,
}

const MAGIC: u32 = u32::from_be_bytes(*b"JiTD");
const FLAGS_AT: u64 = 32;
/// The flag of a dump whose times are those of a CPU's counter.
const HAS_OWN_CLOCK: u64 = 1;
const CODE_LOAD: u32 = 0;
const CODE_MOVE: u32 = 1;
/// The length of a record's kind, length and time.
const PREFIX_LENGTH: u64 = 16;
/// The length of a load record before its name: the prefix, the process, the thread and four
/// numbers.
const LOAD_LENGTH: u64 = PREFIX_LENGTH + 8 + 4 * 8;

impl DumpCursor {
    /// Hands the new functions to `found`. A record that is not all there waits.
    ///
    /// Each comes with the nanoseconds by `CLOCK_MONOTONIC` of its loading, if the dump has those.
    pub fn advance(
        &mut self,
        dump: impl Read + Seek,
        mut found: impl FnMut(MapEntry, Option<u64>),
    ) -> io::Result<()> {
        let mut dump = DumpReader {
            reader: BufReader::new(dump),
            is_swapped: false,
        };
        let end = dump.reader.seek(SeekFrom::End(0))?;
        if end < PREFIX_LENGTH {
            return Ok(());
        }
        dump.go_to(0)?;
        let magic = dump.u32()?;
        dump.is_swapped = magic != MAGIC;
        let (_version, header_length) = (dump.u32()?, dump.u32()?);
        if magic != MAGIC && magic != MAGIC.swap_bytes() {
            return Err(damaged("it does not begin as a jitdump file does"));
        }
        dump.go_to(FLAGS_AT)?;
        let has_clock = dump.u64().is_ok_and(|flags| flags & HAS_OWN_CLOCK == 0);
        self.offset = self.offset.max(header_length.into());

        while end.saturating_sub(self.offset) >= PREFIX_LENGTH {
            if self.records == MAX_RECORDS {
                return Err(ErrorKind::FileTooLarge.into());
            }
            dump.go_to(self.offset)?;
            let (kind, length) = (dump.u32()?, u64::from(dump.u32()?));
            if length > end - self.offset {
                break;
            }
            match (kind, length) {
                (_, ..PREFIX_LENGTH) | (CODE_LOAD | CODE_MOVE, ..=LOAD_LENGTH) => {
                    return Err(damaged("a record is too short"))
                }
                (CODE_LOAD | CODE_MOVE, _) => {
                    let time = Some(dump.u64()?).filter(|_| has_clock);
                    (self.read_code(&mut dump, kind)?).map_or((), |entry| found(entry, time))
                }
                _ => {}
            }
            self.offset += length;
            self.records += 1;
        }
        Ok(())
    }

    fn read_code(
        &mut self,
        dump: &mut DumpReader<impl Read + Seek>,
        kind: u32,
    ) -> io::Result<Option<MapEntry>> {
        // A move has the old address before the new one.
        let skipped = if kind == CODE_LOAD { 16 } else { 24 };
        dump.go_to(self.offset + PREFIX_LENGTH + skipped)?;
        let (start, size, index) = (dump.u64()?, dump.u64()?, dump.u64()?);
        if kind == CODE_LOAD {
            self.names.insert(index, self.offset + LOAD_LENGTH);
        }
        let (Some(&place), Some(end)) = (self.names.get(&index), start.checked_add(size)) else {
            return Ok(None);
        };
        dump.go_to(place)?;
        let mut name = Vec::new();
        (&mut dump.reader)
            .take(MAX_NAME_LENGTH)
            .read_until(0, &mut name)?;
        name.pop_if(|last| *last == 0);
        Ok(Some(MapEntry {
            code: start..end,
            name,
        }))
    }
}

fn damaged(how: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, how)
}

struct DumpReader<R> {
    reader: BufReader<R>,
    is_swapped: bool,
}

impl<R: Read + Seek> DumpReader<R> {
    /// Seeks to `offset`, and keeps what has been buffered.
    fn go_to(&mut self, offset: u64) -> io::Result<()> {
        let here = self.reader.stream_position()?;
        self.reader.seek_relative(offset.wrapping_sub(here) as i64)
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes)?;
        if self.is_swapped {
            bytes.reverse();
        }
        Ok(bytes)
    }

    fn u32(&mut self) -> io::Result<u32> {
        self.bytes().map(u32::from_ne_bytes)
    }

    fn u64(&mut self) -> io::Result<u64> {
        self.bytes().map(u64::from_ne_bytes)
    }
}
