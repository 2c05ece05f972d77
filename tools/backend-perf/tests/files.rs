// SPDX-License-Identifier: MIT OR Apache-2.0

//! Reading perf.data files that are made up here, in both byte orders.

use oprofile_backend_perf::{FileFinder, PerfData, RecordedFile, Summary};
use oprofile_record::{Code, FileKind, Record};
use std::{fs::File, io::Write};

struct Writer {
    is_big: bool,
}

impl Writer {
    /// Each number comes with its width.
    fn numbers(&self, numbers: &[(u64, usize)]) -> Vec<u8> {
        let encode = |&(number, width): &(u64, usize)| match self.is_big {
            true => number.to_be_bytes()[8 - width..].to_vec(),
            false => number.to_le_bytes()[..width].to_vec(),
        };
        numbers.iter().flat_map(encode).collect()
    }

    fn record(&self, kind: u64, flags: u64, body: &[u8]) -> Vec<u8> {
        [
            &self.numbers(&[(kind, 4), (flags, 2), (8 + body.len() as u64, 2)]),
            body,
        ]
        .concat()
    }

    fn mapping(&self, time: u64, path: &[u8; 8]) -> Vec<u8> {
        let head = self.numbers(&[(7, 4), (7, 4), (0x1000, 8), (0x1000, 8), (0x4000, 8)]);
        self.record(
            1,
            2,
            &[&head[..], path, &self.numbers(&[(7, 4), (7, 4), (time, 8)])].concat(),
        )
    }

    fn sample(&self, time: u64) -> Vec<u8> {
        self.record(
            9,
            2,
            &self.numbers(&[(0x1000 + time, 8), (7, 4), (7, 4), (time, 8)]),
        )
    }

    /// The CPU clock, with the address, the task and the time, and with `sample_id_all`.
    fn attributes(&self) -> Vec<u8> {
        let flags = if self.is_big { 1 << (63 - 18) } else { 1 << 18 };
        self.numbers(&[
            (1, 4),
            (64, 4),
            (0, 8),
            (1000, 8),
            (7, 8),
            (0, 8),
            (flags, 8),
            (0, 8),
            (0, 8),
        ])
    }

    /// Two CPUs' records, which are right only once they are sorted by time.
    fn records(&self) -> Vec<u8> {
        let samples = [self.sample(20), self.sample(40)].concat();
        [
            samples,
            self.mapping(10, b"/first\0\0"),
            self.mapping(30, b"/second\0"),
            self.sample(50),
        ]
        .concat()
    }

    fn magic(&self) -> Vec<u8> {
        self.numbers(&[(u64::from_le_bytes(*b"PERFILE2"), 8)])
    }

    fn piped(&self, records: &[u8]) -> Vec<u8> {
        [
            &self.magic()[..],
            &self.numbers(&[(16, 8)]),
            &self.record(64, 0, &self.attributes()),
            records,
        ]
        .concat()
    }

    fn file(&self, length: u64) -> Vec<u8> {
        let header = [104, 80, 104, 80, 184, length, 0, 0, 0, 0, 0, 0].map(|word| (word, 8));
        [
            self.magic(),
            self.numbers(&header),
            self.attributes(),
            vec![0; 16],
            self.records(),
        ]
        .concat()
    }

    /// Such a frame, cut into records of `length` bytes that say how long they are.
    fn compressed_in_pieces(&self, length: usize) -> Vec<u8> {
        let record = |piece: &[u8]| {
            let length = self.numbers(&[(piece.len() as u64, 8)]);
            self.record(83, 0, &[&length, piece, &[0; 3]].concat())
        };
        let whole = self.compressed();
        whole[8..].chunks(length).flat_map(record).collect()
    }

    /// A zstd frame that never ends, with one block that is stored as it is.
    fn compressed(&self) -> Vec<u8> {
        let records = self.records();
        let block = (records.len() as u32 * 8).to_le_bytes();
        self.record(
            81,
            0,
            &[&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x58], &block[..3], &records].concat(),
        )
    }
}

struct NoFiles;

impl FileFinder for NoFiles {
    fn image(&mut self, _: &RecordedFile<'_>) -> Option<File> {
        None
    }

    fn jit_map(&mut self, _: i32) -> Option<File> {
        None
    }
}

/// Each sample as a path and an offset, and whether the file is incomplete.
fn read(bytes: &[u8]) -> anyhow::Result<(Vec<String>, bool)> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    let (summary, mut paths, mut samples) = (Summary::of(&file)?, Vec::new(), Vec::new());
    for (files, records) in PerfData::new(&file, &summary, &mut NoFiles)? {
        for held in files {
            assert!(
                matches!(held.kind, FileKind::Image { number, .. } if number == paths.len() as u64 + 1)
            );
            paths.push(held.path.unwrap());
        }
        for record in records
            .into_iter()
            .filter(|it| !matches!(it, Record::Names(..)))
        {
            let Record::Sample(sample) = record else {
                panic!("{record:?}")
            };
            let Code::File(number) = sample.site.code else {
                panic!("{sample:?}")
            };
            samples.push(format!(
                "{}+{}",
                paths[number as usize - 1].display(),
                sample.site.address - 0x4000
            ));
        }
    }
    Ok((samples, summary.is_incomplete))
}

const ALL: [&str; 3] = ["/first+20", "/second+40", "/second+50"];
const WRITERS: [Writer; 2] = [Writer { is_big: false }, Writer { is_big: true }];

#[test]
fn every_kind_of_file_gives_the_same_samples() {
    for writer in WRITERS {
        let (records, length) = (writer.records(), writer.records().len() as u64);
        for bytes in [
            writer.file(length),
            writer.piped(&records),
            writer.piped(&writer.compressed()),
            writer.piped(&writer.compressed_in_pieces(1)),
            writer.piped(&writer.compressed_in_pieces(50)),
        ] {
            assert_eq!(
                read(&bytes).unwrap(),
                (ALL.map(String::from).to_vec(), false)
            );
        }
    }
}

#[test]
fn the_file_of_a_perf_that_was_killed_is_read_whole() {
    for writer in WRITERS {
        assert_eq!(
            read(&writer.file(0)).unwrap(),
            (ALL.map(String::from).to_vec(), true)
        );
    }
}

#[test]
fn a_file_that_is_cut_off_gives_what_it_has() {
    for writer in WRITERS {
        let bytes = writer.file(writer.records().len() as u64);
        assert_eq!(
            read(&bytes[..bytes.len() - 1]).unwrap(),
            (vec![ALL[0].into(), ALL[1].into()], true)
        );
        for length in 0..bytes.len() {
            assert!(
                read(&bytes[..length]).map_or(true, |(samples, is_incomplete)| is_incomplete
                    && samples.len() < 3)
            );
        }
    }
}

#[test]
fn a_round_that_unpacks_to_too_much_is_not_read_to_its_end() {
    let writer = &WRITERS[0];
    // Each block repeats a byte 65,535 times, which reads as a record of an unknown type.
    let blocks = |count| {
        let block = [&(0xffff_u32 << 3 | 2).to_le_bytes()[..3], &[0xff]].concat();
        writer.record(81, 0, &block.repeat(count))
    };
    let with = |filler: Vec<u8>| read(&writer.piped(&[writer.compressed(), filler].concat()));
    let all = ALL.map(String::from).to_vec();
    assert_eq!(with(blocks(100)).unwrap(), (all.clone(), false));
    assert_eq!(with(blocks(16_000).repeat(1000)).unwrap(), (all, true));
}

#[test]
fn no_damaged_byte_makes_it_panic() {
    for writer in WRITERS {
        for whole in [writer.file(0), writer.piped(&writer.compressed())] {
            for (index, value) in
                (0..whole.len()).flat_map(|index| [0, 0x7f, 0xff].map(|value| (index, value)))
            {
                let mut file = tempfile::tempfile().unwrap();
                file.write_all(&[&whole[..index], &[value], &whole[index + 1..]].concat())
                    .unwrap();
                if let Ok(summary) = Summary::of(&file) {
                    let parts = PerfData::new(&file, &summary, &mut NoFiles)
                        .map(|data| data.flat_map(|part| part.1).count());
                    assert!(parts.unwrap() <= 2 * ALL.len());
                }
            }
        }
    }
}
