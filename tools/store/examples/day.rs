// SPDX-License-Identifier: MIT OR Apache-2.0

//! Usage: day PROFILE PROGRAM
//!
//! Writes what the service would keep of a day of 8 busy CPUs, for `tests/bench/day`. 64 threads of 16
//! processes run through 20,000 addresses in the middle of PROGRAM, of which a few are hot.

use oprofile_store::{log::*, Event, Header, Image, Profile, SampleFile, SampleName};
use std::{env, error::Error, fs, os::unix::fs::MetadataExt};

const BEGIN_MS: u64 = 1_800_000_000_000;
const WRITE_MS: u64 = 10_000;
const WRITES: u64 = 24 * 3600 * 1000 / WRITE_MS;
const CPUS: u32 = 8;
const THREADS: u64 = 64;
const ADDRESSES: u64 = 20_000;
/// The service's interval, which gives 1334 Hz on a z17.
const CYCLES: u64 = 4_127_518;
const RUN_MS: u64 = 9;
const RUN_SAMPLES: u64 = 12;

/// A seeded xorshift generator.
fn next(state: &mut u64) -> u64 {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    *state
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, profile, program] = &Vec::from_iter(env::args())[..] else {
        return Err("usage: day PROFILE PROGRAM".into());
    };
    let (profile, file) = (Profile::new(profile), fs::metadata(program)?);
    let (image, mtime) = (Image::File(program.into()), file.mtime() as u64);
    let event = Event {
        name: "HWSAMPLING".into(),
        group: None,
        count: CYCLES,
        unit_mask: 0,
    };
    let thread = |index: u64| Thread {
        pid: 1000 + index / 4 * 4,
        tid: 1000 + index,
        name: format!("worker-{}", index % 4).into(),
        process_name: format!("server-{}", index / 4).into(),
        program: program.clone().into(),
        cgroup: format!("/system.slice/unit-{}.service", index / 16).into(),
        ..Thread::default()
    };
    let node = |index: u64| Node {
        caller: None,
        place: 0,
        key: file.len() / 3 + index * 7919 % ADDRESSES * 64,
    };
    let mut segment = Segment {
        series: vec![Series {
            event: event.clone(),
            separates_threads: false,
            separates_cpus: false,
        }],
        places: vec![Place {
            application: image.clone(),
            image: image.clone(),
            is_kernel: false,
            mtime,
        }],
        threads: (0..THREADS).map(thread).collect(),
        nodes: (0..ADDRESSES).map(node).collect(),
        runs: Runs::default(),
    };
    let (mut writer, mut state) = (LogWriter::open(&profile)?, 390);
    let mut counts = vec![0; ADDRESSES as usize];
    for write in 0..WRITES {
        segment.runs = Runs::default();
        for cpu in 0..CPUS {
            for run in 0..WRITE_MS / RUN_MS {
                let begin = BEGIN_MS + write * WRITE_MS + run * RUN_MS;
                let origin = Origin {
                    series: 0,
                    cpu: Some(cpu),
                    thread: (next(&mut state) % THREADS) as u32,
                };
                let end = begin + RUN_MS;
                segment.runs.begin(origin, Span { begin, end });
                for _ in 0..RUN_SAMPLES {
                    // An address is about as likely as the inverse of its rank.
                    let random = next(&mut state);
                    let rank = ((random >> 8) % ADDRESSES) >> ((random & 0xff) % 15);
                    counts[rank as usize] += 1;
                    segment.runs.push(rank as u32, 1);
                }
            }
        }
        writer.append(&[Entry::Samples(&segment)])?;
        writer.keep_within(MOST_BYTES)?;
    }
    let samples = SampleFile {
        header: Header {
            cpu_type: Header::CPU_IBM_Z,
            count: CYCLES as u32,
            mtime,
            ..Header::default()
        },
        counts: segment.nodes.iter().map(|it| it.key).zip(counts).collect(),
    };
    let path = profile
        .path()
        .join(SampleName::new(image.clone(), image, event).to_path());
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(fs::write(path, samples.encode())?)
}
