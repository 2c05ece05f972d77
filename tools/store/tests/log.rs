// SPDX-License-Identifier: MIT OR Apache-2.0

//! The log: what is written is read, whatever happens to its end, and it stays within its bound.

use oprofile_store::{log::*, *};
use proptest::{prelude::*, test_runner::RngSeed};
use std::{collections::BTreeMap, fs};
use tempfile::TempDir;

const HOUR: u64 = 3_600_000;

/// A thread's index, a CPU, a time, and pairs of a node and a count.
type Samples = (u32, u32, u64, Vec<(u32, u64)>);

/// Four threads, and a tree of so many `nodes`.
fn segment(nodes: u32, samples: &[Samples]) -> Segment {
    let program = Image::File("/opt/café".into());
    let mut segment = Segment {
        series: vec![Series {
            event: Event {
                name: Event::TIMER.into(),
                group: None,
                count: 1_000_000,
                unit_mask: 0,
            },
            separates_threads: false,
            separates_cpus: false,
        }],
        places: vec![Place {
            application: program.clone(),
            image: program,
            is_kernel: false,
            mtime: 77,
        }],
        threads: Vec::from_iter((0..4).map(|index| Thread {
            pid: 10,
            tid: 10 + index,
            birth: 5,
            name: format!("worker-{index}").into(),
            process_name: b"server\xff".into(),
            program: "/opt/café".into(),
            cgroup: b"/system.slice/a.service".into(),
        })),
        nodes: Vec::from_iter((0..nodes).map(|index| Node {
            caller: (index % 3 > 0).then_some(index / 3),
            place: 0,
            key: 0x1000 + 6 * u64::from(index),
        })),
        runs: Runs::default(),
    };
    for &(thread, cpu, begin, ref samples) in samples {
        let (series, cpu, end) = (0, Some(cpu), begin + 10);
        segment.runs.begin(
            Origin {
                series,
                cpu,
                thread,
            },
            Span { begin, end },
        );
        segment.runs.extend(samples.iter().copied());
    }
    segment
}

fn small() -> Segment {
    let first = (0, 0, 1_700_000_000_000, vec![(0, 1), (4, 300)]);
    segment(5, &[first, (3, 7, 1_700_000_000_020, vec![(2, 1)])])
}

fn manifest() -> Manifest {
    Manifest::decode(include_bytes!("fixtures/manifest-1.json")).unwrap()
}

fn new_profile() -> (TempDir, Profile) {
    let directory = tempfile::tempdir().unwrap();
    let profile = Profile::new(directory.path());
    fs::create_dir(profile.stats_directory()).unwrap();
    (directory, profile)
}

fn write(profile: &Profile, segment: &Segment) {
    let manifest = manifest();
    let entries = [
        Entry::Builds(&manifest.builds),
        Entry::Samples(segment),
        Entry::Books(&manifest),
    ];
    LogWriter::open(profile).unwrap().append(&entries).unwrap();
}

fn segments(profile: &Profile) -> Vec<Option<Segment>> {
    let log = profile.log().unwrap().unwrap();
    log.sample_frames()
        .map(|frame| log.segment(frame).ok())
        .collect()
}

#[test]
fn version_1_opens_whole() {
    let (_directory, profile) = new_profile();
    fs::write(profile.log_file(), include_bytes!("fixtures/log-1")).unwrap();
    assert_eq!(segments(&profile), [Some(small())]);
    assert_eq!(profile.manifest().unwrap(), Some(manifest()));
}

#[test]
fn a_later_version_is_refused_and_never_added_to() {
    let (_directory, profile) = new_profile();
    write(&profile, &small());
    let mut bytes = fs::read(profile.log_file()).unwrap();
    bytes[4] = 2;
    let checksum = crc32fast::hash(&bytes[..44]);
    bytes[44..48].copy_from_slice(&checksum.to_le_bytes());
    fs::write(profile.log_file(), bytes).unwrap();
    assert!(profile
        .manifest()
        .unwrap_err()
        .to_string()
        .contains("newer tools"));
    LogWriter::open(&profile).unwrap_err();
}

#[test]
fn a_kill_at_any_byte_costs_only_the_frame_that_was_being_written() {
    let (_directory, profile) = new_profile();
    write(&profile, &small());
    let first = fs::read(profile.log_file()).unwrap().len();
    write(&profile, &small());
    let whole = fs::read(profile.log_file()).unwrap();
    for length in first..whole.len() {
        // A crash of the machine can leave zeros where the rest was to go.
        let zeros = vec![0; length % 2 * (whole.len() - length)];
        fs::write(profile.log_file(), [&whole[..length], &zeros].concat()).unwrap();
        let before = segments(&profile).len();
        assert!(before >= 1 && profile.manifest().unwrap() == Some(manifest()));
        write(&profile, &small());
        assert_eq!(
            segments(&profile),
            vec![Some(small()); before + 1],
            "{length}"
        );
        assert!(!profile.log().unwrap().unwrap().has_damaged_header);
    }
}

#[test]
fn damage_at_any_byte_costs_one_frame_and_gives_no_wrong_sample() {
    let (_directory, profile) = new_profile();
    (0..3).for_each(|_| write(&profile, &small()));
    let whole = fs::read(profile.log_file()).unwrap();
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= 0x10;
        fs::write(profile.log_file(), bytes).unwrap();
        let sound = Vec::from_iter(segments(&profile).into_iter().flatten());
        assert!(
            sound.len() >= 2 && sound.iter().all(|it| *it == small()),
            "{at}"
        );
        assert_eq!(profile.manifest().unwrap(), Some(manifest()));
    }
}

/// The samples of a profile by their thread's name and their key.
fn totals(segments: impl Iterator<Item = Segment>) -> BTreeMap<(Vec<u8>, Vec<u64>), u64> {
    let mut totals = BTreeMap::new();
    for segment in segments {
        for run in segment.runs.list() {
            for (node, count) in segment.runs.samples_of(run, segment.nodes.len()) {
                let stack = segment.nodes[node as usize].with_callers(|it| segment.nodes[it]);
                let name = segment.threads[run.origin.thread as usize].name.clone();
                *totals
                    .entry((name, stack.map(|it| it.key).collect()))
                    .or_default() += count;
            }
        }
    }
    totals
}

#[test]
fn a_long_log_keeps_its_bound_its_totals_and_the_exact_times_of_its_latest_samples() {
    const BOUND: u64 = 128 << 10;
    let (_directory, profile) = new_profile();
    write(&profile, &small());
    let (mut writer, mut written) = (LogWriter::open(&profile).unwrap(), vec![small()]);
    let early = profile.log().unwrap().unwrap();
    let mut random = 1u32;
    let mut next = |below: u32| {
        random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (random >> 8) % below
    };
    for part in 0..240 {
        let run = |index: u64| {
            let time = 1_700_000_001_000 + part * HOUR / 20 + index * 900;
            (
                next(4),
                next(2),
                time,
                Vec::from_iter((0..6).map(|_| (next(40), 1))),
            )
        };
        let segment = segment(40, &Vec::from_iter((0..200).map(run)));
        writer.append(&[Entry::Samples(&segment)]).unwrap();
        writer.keep_within(BOUND).unwrap();
        assert!(writer.is_current() && profile.log_file().metadata().unwrap().len() < BOUND);
        written.push(segment);
    }
    let kept = Vec::from_iter(segments(&profile).into_iter().map(Option::unwrap));
    assert_eq!(kept.last(), written.last());
    assert_eq!(totals(kept.into_iter()), totals(written.into_iter()));
    assert_eq!(profile.manifest().unwrap(), Some(manifest()));

    let log = profile.log().unwrap().unwrap();
    let mut steps = Vec::from_iter(log.sample_frames().map(Frame::step));
    steps.dedup();
    assert_eq!(steps, [HOUR, 60_000, 1000, 0]);
    // A reader goes on with the log that it has opened.
    assert_eq!(
        early
            .segment(early.sample_frames().next().unwrap())
            .unwrap(),
        small()
    );
}

#[test]
fn a_stack_gives_a_sample_and_an_arc_for_each_call() {
    let (segment, mut counts) = (small(), NodeCounts::default());
    for (column, node, count) in [(0, 4, 3), (1, 4, 5), (0, 1, 2)] {
        counts.add(column, node, count);
    }
    let files = file_counts(&counts, |index| segment.nodes[index], true);
    let of = |column, callee| {
        BTreeMap::from_iter(
            files[&FileKey {
                column,
                place: 0,
                callee,
            }]
                .clone(),
        )
    };
    assert_eq!(of(0, None), [(0x1006, 2), (0x1018, 3)].into());
    assert_eq!(of(1, None), [(0x1018, 5)].into());
    let arcs = [(arc_key(0x1000, 0x1006), 5), (arc_key(0x1006, 0x1018), 3)];
    assert_eq!(of(0, Some(0)), arcs.into());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(390), ..Default::default() })]

    #[test]
    fn what_is_encoded_is_decoded(
        runs in prop::collection::vec(
            (0..4u32, 0..600u32, 0..1u64 << 45, prop::collection::vec((0..3000u32, prop_oneof![Just(1), 0..1u64 << 40]), 0..9)),
            0..9,
        ),
    ) {
        let segment = segment(3000, &runs);
        let decoded = Segment::decode(&segment.encode(), 0).unwrap();
        for (run, (.., samples)) in decoded.runs.list().iter().zip(&runs) {
            prop_assert_eq!(&Vec::from_iter(decoded.runs.samples_of(run, 3000)), samples);
        }
        prop_assert_eq!(decoded, segment);
    }
}
