// SPDX-License-Identifier: GPL-2.0

//! The kernel's encoder against the tools' decoder.

#[path = "../../../oprofile/buffer/cuts.rs"]
mod cuts;
#[path = "../../../oprofile/buffer/legacy_stream.rs"]
mod legacy_stream;
#[path = "../../../oprofile/buffer/stream.rs"]
mod stream;

use cuts::Cuts;
use oprofile_backend_oprofilefs::{uapi, Decoder};
use oprofile_record::{self as tools, Record, Records, Site};
use proptest::prelude::*;
use stream::*;

const TIMER: SourceInfo = SourceInfo {
    kind: uapi::OPROFILE_SOURCE_TIMER,
    interval: 5,
    units_per_us: 1000,
    group: 0,
    counter: 0,
    perf_type: 0,
    perf_config: 0,
};

const COUNTER: SourceInfo = SourceInfo {
    kind: uapi::OPROFILE_SOURCE_COUNTER,
    interval: 900,
    units_per_us: 0,
    group: 1,
    counter: 2,
    perf_type: 4,
    perf_config: 0x11,
};

const FILE_SAMPLE: ResolvedSample = ResolvedSample {
    source: &TIMER,
    cpu: 3,
    task: TaskInfo {
        tid: 11,
        tgid: 10,
        executable: 0x80,
    },
    names: TaskNames {
        birth: 77,
        cgroup: 5,
        is_before_move: false,
        thread: *b"worker\0old\0\0\0\0\0\0",
        process: *b"fifteen-letters\0",
    },
    time: [1000, 2000],
    image: Image::File(0x100),
    address: 0x1234,
};

/// A sample, and what the tools should make of it.
fn sample(extended: bool) -> impl Strategy<Value = (ResolvedSample<'static>, tools::Sample)> {
    (0..10u16, 0..2u32, 0..3u32, 0..7u64, 0..ESCAPE, 1..20u64).prop_map(
        move |(kind, cpu, tid, image, address, count)| {
            let (source, decoded_source) = match kind {
                0 => (
                    SourceInfo::hardware(7, 9),
                    tools::Source::Hardware {
                        cycles: 7,
                        cycles_per_us: 9,
                    },
                ),
                1 => (
                    SourceInfo::timer(5),
                    tools::Source::Timer { nanoseconds: 5 },
                ),
                // Groups share events, and events share numbers.
                _ => {
                    let (group, number, config) = (kind % 3, kind % 2, u64::from(kind / 5));
                    (
                        SourceInfo {
                            group,
                            counter: number,
                            perf_config: config,
                            ..COUNTER
                        },
                        tools::Source::Counter(tools::CounterId {
                            group,
                            number,
                            kind: 4,
                            config,
                            count: 900,
                        }),
                    )
                }
            };
            let source = &*Box::leak(Box::new(source));
            let (start, end, vdso, birth, user) =
                (image << 12, image << 13, image == 4, 77, image == 5);
            let (image, decoded_image) = match image {
                0 => (Image::Kernel, tools::Code::Kernel),
                1 | 2 => (Image::File(image), tools::Code::File(image)),
                5 | 6 if extended => (Image::Guest { user }, tools::Code::Guest { user }),
                _ => (
                    Image::Anonymous {
                        start,
                        end,
                        vdso,
                        birth,
                    },
                    tools::Code::Anonymous(tools::AnonymousRegion {
                        start,
                        end,
                        vdso,
                        birth,
                    }),
                ),
            };
            let task = TaskInfo {
                tid,
                tgid: tid / 2,
                executable: 0x80,
            };
            let decoded = tools::Sample {
                source: if extended {
                    decoded_source
                } else {
                    tools::Source::Timer { nanoseconds: 0 }
                },
                cpu: cpu.into(),
                task: tools::Task {
                    tid: tid.into(),
                    tgid: task.tgid.into(),
                    executable: 0x80,
                },
                site: Site {
                    code: match decoded_image {
                        tools::Code::Anonymous(_) if !extended => {
                            tools::Code::Anonymous(Default::default())
                        }
                        code => code,
                    },
                    address,
                },
                count,
                time: Default::default(),
            };
            (
                ResolvedSample {
                    source,
                    cpu,
                    task,
                    image,
                    address,
                    ..FILE_SAMPLE
                },
                decoded,
            )
        },
    )
}

#[test]
fn the_plain_stream_is_oprofiles_word_for_word() {
    let (mut encoder, mut words) = (Encoder::default(), [0; 64]);
    assert_eq!(encoder.write(&mut words, &FILE_SAMPLE, 2), 2);
    let context = [
        ESCAPE, 2, 3, ESCAPE, 5, ESCAPE, 1, 11, 0x80, ESCAPE, 7, 10, ESCAPE, 3, 0x100,
    ];
    assert_eq!(
        words[..encoder.length()],
        [&context[..], &[0x1234, 0, 0x1234, 0]].concat()
    );
}

#[test]
fn a_group_switch_stands_between_two_turns_and_is_repeated_after_a_read() {
    let (mut encoder, mut words) = (Encoder::default(), [0; 99]);
    encoder.extend(2);
    let second = SourceInfo {
        group: 2,
        ..COUNTER
    };
    let of = |source| ResolvedSample {
        source,
        ..FILE_SAMPLE
    };
    encoder.write(&mut words, &of(&COUNTER), 1);
    let start = encoder.length();
    encoder.write(&mut words, &of(&COUNTER), 1);
    encoder.write(&mut words, &of(&second), 1);
    assert_eq!(
        words[start..encoder.length()],
        [0x1234, 2, ESCAPE, 0x105, 2, 0x1234, 2]
    );
    encoder.restart();
    encoder.write(&mut words, &of(&second), 1);
    assert_eq!(
        words[8..17],
        [ESCAPE, 0x105, 2, ESCAPE, 0x106, 2, 4, 0x11, 900]
    );
}

#[test]
fn after_one_trace_each_sample_of_the_read_begins_another() {
    let (mut encoder, mut words) = (Encoder::default(), [0; 99]);
    assert!(encoder.begin_trace(&mut words, &FILE_SAMPLE));
    assert_eq!(words[..4], [ESCAPE, 8, ESCAPE, 2]);
    let start = encoder.length();
    assert!(encoder.add_caller(&mut words, &FILE_SAMPLE));
    encoder.add_module(&mut words, 1..2, &[0; 56]);
    encoder.remove_module(&mut words, 1);
    assert_eq!(encoder.write(&mut words, &FILE_SAMPLE, 2), 2);
    assert_eq!(
        words[start..encoder.length()],
        [0x1234, 0, ESCAPE, 6, ESCAPE, 8, 0x1234, 0, ESCAPE, 8, 0x1234, 0]
    );
}

#[test]
fn the_longest_record_is_as_long_as_it_is_said_to_be() {
    let (mut encoder, mut words) = (Encoder::default(), [0; LONGEST_RECORD]);
    encoder.extend(3);
    encoder.remove_module(&mut [], 1);
    let image = Image::Anonymous {
        start: 0,
        end: 1,
        vdso: false,
        birth: 0,
    };
    let sample = ResolvedSample {
        image,
        source: &COUNTER,
        ..FILE_SAMPLE
    };
    assert!(encoder.begin_trace(&mut words, &sample));
    assert_eq!(encoder.length(), LONGEST_RECORD);
}

#[test]
fn modules_come_and_go_in_order_and_one_that_has_not_fitted_is_admitted() {
    let (mut encoder, mut words, mut name) = (Encoder::default(), [0; 99], [0; 56]);
    name[..9].copy_from_slice(b"long_name");
    encoder.extend(2);
    encoder.add_module(&mut [], 1..2, &name);
    encoder.add_module(&mut words, 3..4, &name);
    encoder.remove_module(&mut words, 3);
    let name = "long_name".into();
    assert_eq!(
        decode(&words[..encoder.length()]),
        [
            Record::ModulesChanged,
            Record::ModuleLoaded { name, code: 3..4 },
            Record::ModuleUnloaded(3)
        ]
    );
}

#[test]
fn each_read_says_who_ran_and_when_and_says_it_once() {
    let (mut encoder, mut words) = (Encoder::default(), [0; 256]);
    encoder.extend(3);
    let mut sibling = FILE_SAMPLE;
    (sibling.task.tid, sibling.time) = (12, [2000, 3000]);
    for _ in 0..2 {
        assert!(encoder.lacks_cgroup(5));
        encoder.add_cgroup(&mut words, 5, b"/system.slice/a.service");
        assert!(!encoder.lacks_cgroup(5));
        for sample in [FILE_SAMPLE, FILE_SAMPLE, sibling] {
            encoder.write(&mut words, &sample, 1);
        }
        let told = decode(&words[..encoder.length()])
            .into_iter()
            .map(|record| match record {
                Record::Sample(sample) => {
                    format!("{}-{}", sample.time.earliest, sample.time.latest)
                }
                Record::Names(tid, names) => {
                    assert_eq!(names.thread.as_bytes(), b"worker");
                    assert_eq!(names.process.as_bytes(), b"fifteen-letters");
                    assert_eq!(
                        names.cgroup.as_deref(),
                        Some(&b"/system.slice/a.service"[..])
                    );
                    format!("{tid} of {}", names.birth)
                }
                other => panic!("{other:?}"),
            });
        assert_eq!(
            Vec::from_iter(told),
            [
                "11 of 77",
                "1000-2000",
                "1000-2000",
                "12 of 77",
                "2000-3000"
            ]
        );
        encoder.restart();
    }
}

#[test]
fn init_functions_are_told_whole_and_only_from_version_2_on() {
    let told = |version| {
        let (mut encoder, mut words) = (Encoder::default(), [0; 256]);
        encoder.extend(version);
        encoder.add_init_function(&mut words, 1..2, b"nine_long");
        encoder.add_init_function(&mut words, 2..3, &[b'x'; 257]);
        encoder.remove_init_code(&mut words, 0..0);
        encoder.remove_init_code(&mut words, 1..3);
        decode(&words[..encoder.length()])
    };
    let name = b"nine_long"[..].into();
    assert_eq!(
        told(2),
        [
            Record::InitFunctionLoaded { name, code: 1..2 },
            Record::InitCodeFreed(1..3)
        ]
    );
    assert_eq!(told(1), []);
}

#[test]
fn a_space_is_told_once_a_read_and_flat_samples_can_follow_a_trace() {
    let (mut encoder, mut words) = (Encoder::default(), vec![0; 1000]);
    let name = SpaceName {
        serial: 1,
        birth: 7,
    };
    assert_eq!(encoder.has_told_space(name), None);
    encoder.extend(3);
    let in_kernel = ResolvedSample {
        image: Image::Kernel,
        ..FILE_SAMPLE
    };
    for is_told in [false, true] {
        assert!(
            encoder.begin_trace(&mut words, &in_kernel)
                && encoder.add_kernel_caller(&mut words, 99)
        );
        assert_eq!(encoder.has_told_space(name), Some(is_told));
        assert!(is_told || encoder.add_stack_code(&mut words, 10..20, Image::File(3), 1000));
        assert!(
            encoder.add_space(&mut words, name)
                && encoder.add_stack(&mut words, STACK_HEAD).is_some()
        );
        assert_eq!(
            [1, 2].map(|count| encoder.write(&mut words, &FILE_SAMPLE, count)),
            [1, 2]
        );
    }
    let found = decode(&words[..encoder.length()])
        .into_iter()
        .filter_map(|record| match record {
            Record::Sample(sample) => Some(sample.count),
            Record::Caller(site) => Some(site.address),
            Record::Stack(stack) => Some(stack.locate(19).unwrap().address),
            _ => None,
        });
    assert_eq!(Vec::from_iter(found), [1, 99, 1009, 1, 2].repeat(2));
    assert_eq!(
        encoder.has_told_space(SpaceName { birth: 8, ..name }),
        Some(false)
    );
    encoder.restart();
    assert_eq!(encoder.has_told_space(name), Some(false));
}

proptest! {
    #[test]
    fn a_stack_arrives_whole_or_not_at_all(
        stack in prop::collection::vec(prop_oneof![Just(ESCAPE), any::<u64>()], STACK_HEAD..200),
        room in 100..400usize,
    ) {
        let (mut encoder, mut words) = (Encoder::default(), vec![0; room]);
        encoder.extend(2);
        let vdso = Image::Anonymous { start: 50, end: 60, vdso: true, birth: 7 };
        prop_assert!(encoder.begin_trace(&mut words, &FILE_SAMPLE));
        prop_assert!(encoder.add_stack_code(&mut words, 10..20, Image::File(3), 1000));
        prop_assert!(encoder.add_stack_code(&mut words, 50..60, vdso, 50));
        let room = encoder.add_stack(&mut words, stack.len()).map(|it| it.copy_from_slice(&stack));
        let (has_fitted, room) = (room.is_some(), words.len());
        prop_assert!(has_fitted || stack.len() + 100 > room);
        match &decode(&words[..encoder.length()])[1..] {
            [Record::Stack(decoded)] if has_fitted => {
                prop_assert_eq!([decoded.address, decoded.start], &stack[..2]);
                prop_assert_eq!(decoded.registers, &stack[2..STACK_HEAD]);
                let bytes = stack[STACK_HEAD..].iter().flat_map(|word| word.to_ne_bytes());
                prop_assert_eq!(&decoded.bytes, &Vec::from_iter(bytes));
                prop_assert_eq!(decoded.locate(19), Some(Site { code: tools::Code::File(3), address: 1009 }));
                prop_assert_eq!(decoded.locate(20), None);
                let region = tools::AnonymousRegion { start: 50, end: 60, vdso: true, birth: 7 };
                prop_assert_eq!(decoded.locate(51), Some(Site { code: tools::Code::Anonymous(region), address: 51 }));
            }
            rest => prop_assert!(rest.is_empty() && !has_fitted),
        }
    }
}

fn decode(words: &[u64]) -> Vec<Record> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
    let (mut decoder, mut items) = (Decoder::new(&bytes), Vec::new());
    while let Some(item) = decoder.next() {
        items.push(item.unwrap());
        while let Some(&Record::Sample(last)) = items.last() {
            let Some((address, count)) = decoder.similar(0..1 << 63).next() else {
                break;
            };
            items.push(Record::Sample(tools::Sample {
                site: Site {
                    address,
                    ..last.site
                },
                count,
                ..last
            }));
        }
    }
    items
}

proptest! {
    #[test]
    fn each_read_decodes_alone_to_the_samples_that_fitted(
        (extended, reads) in any::<bool>().prop_flat_map(|extended| {
            (Just(extended), prop::collection::vec(prop::collection::vec((sample(extended), prop::option::weighted(0.1, prop::collection::vec(sample(extended), 0..4))), 0..20), 1..4))
        }),
        size in 0..400usize,
    ) {
        let (mut encoder, mut words) = (Encoder::default(), vec![0; size]);
        if extended {
            encoder.extend(2);
        }
        prop_assert_eq!(encoder.is_extended(), extended);
        for read in reads {
            let mut expected = Vec::new();
            for ((sample, decoded), callers) in read {
                if let Some(callers) = callers {
                    if encoder.begin_trace(&mut words, &sample) {
                        expected.push(Record::Sample(tools::Sample { count: 1, ..decoded }));
                        for (_, caller) in callers.iter().take_while(|(caller, _)| encoder.add_caller(&mut words, caller)) {
                            expected.push(Record::Caller(caller.site));
                        }
                    }
                    continue;
                }
                let mut fitted = encoder.write(&mut words, &sample, 1);
                if fitted == 1 {
                    expected.push(Record::Sample(tools::Sample { count: 1, ..decoded }));
                    fitted = match decoded.cpu {
                        0 => encoder.write(&mut words, &sample, decoded.count as u32),
                        _ => {
                            let mut similar = Some((sample.address, decoded.count as u32));
                            let (written, lost) = encoder.write_similar(&mut words, std::iter::from_fn(|| similar.take()));
                            prop_assert_eq!(written + lost, if similar.is_some() { 0 } else { decoded.count });
                            written as u32
                        }
                    };
                }
                let (count, times) = if extended { (fitted, fitted.min(1)) } else { (1, fitted) };
                expected.extend((0..times).map(|_| Record::Sample(tools::Sample { count: count.into(), ..decoded })));
            }
            prop_assert_eq!(decode(&words[..encoder.length()]), expected);
            encoder.restart();
        }
    }
}

#[test]
fn the_last_cut_is_kept_for_the_read() {
    let (mut cuts, words) = (Cuts::NONE, Vec::from_iter(0..1000));
    let mut length = 0;
    while cuts.has_room() {
        assert_eq!(cuts.is_filling(), length >= 128);
        length += 1;
        cuts.add(length);
    }
    cuts.add(words.len());
    let read = |cuts| Vec::from_iter(cuts::pieces([(&*words, cuts)].into_iter())).concat();
    assert_eq!(read(&cuts), words);
    let mut cleared = cuts;
    cleared.clear();
    assert!(read(&cleared).is_empty());
}

#[test]
fn a_lane_passes_on_that_the_modules_are_untold() {
    let (mut first, mut other) = (Encoder::default(), Encoder::default());
    first.add_module(&mut [], 1..2, &[0; 56]);
    assert!(first.are_modules_untold());
    let mut words = [0; 99];
    other.leave_modules_untold();
    other.write(&mut words, &FILE_SAMPLE, 1);
    assert_eq!(decode(&words[..other.length()])[0], Record::ModulesChanged);
    assert!(!other.are_modules_untold());
}

proptest! {
    #[test]
    fn joined_lanes_keep_callers_with_their_samples_and_samples_between_their_modules(
        version in 1..=3u32,
        stretches in prop::collection::vec(
            prop::collection::vec((0..3usize, sample(true), prop::option::of(sample(true))), 0..8),
            1..5,
        ),
    ) {
        let mut lanes = [(); 3].map(|()| (vec![0; 4000], Encoder::default(), Cuts::NONE));
        for (_, encoder, _) in &mut lanes {
            encoder.extend(version);
            encoder.follow_traces();
        }
        let mut expected = Vec::new();
        for (module, stretch) in (0..).zip(stretches) {
            lanes[0].1.remove_module(&mut lanes[0].0, module);
            let mut records = [vec![Record::ModuleUnloaded(module)], vec![], vec![]];
            for (lane, (sample, decoded), caller) in stretch {
                let (words, encoder, _) = &mut lanes[lane];
                let time = if version < 3 { decoded.time } else { tools::TimeSpan { earliest: 1000, latest: 2000 } };
                records[lane].push(Record::Sample(tools::Sample { count: 1, time, ..decoded }));
                if let Some((caller, decoded)) = caller {
                    prop_assert!(encoder.begin_trace(words, &sample) && encoder.add_caller(words, &caller));
                    records[lane].push(Record::Caller(decoded.site));
                } else {
                    prop_assert_eq!(encoder.write(words, &sample, 1), 1);
                }
            }
            expected.extend(records.concat());
            for (_, encoder, cuts) in &mut lanes {
                cuts.add(encoder.length());
                encoder.forget_context();
            }
        }
        let pieces = cuts::pieces(lanes.iter().map(|(words, _, cuts)| (&**words, cuts)));
        let mut found = decode(&Vec::from_iter(pieces).concat());
        found.retain(|record| !matches!(record, Record::Names(..)));
        prop_assert_eq!(found, expected);
    }
}
