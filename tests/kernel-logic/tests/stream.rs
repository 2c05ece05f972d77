// SPDX-License-Identifier: GPL-2.0

//! The kernel's encoder against the tools' decoder.

#[path = "../../../oprofile/stream.rs"]
mod stream;

use oprofile_stream::{self as tools, uapi};
use proptest::prelude::*;
use stream::*;

const FILE_SAMPLE: Sample = Sample {
    source: Source::timer(5),
    cpu: 3,
    task: Task {
        tid: 11,
        tgid: 10,
        executable: 0x80,
    },
    image: Image::File(0x100),
    address: 0x1234,
};

/// A sample, and what the tools should make of it.
fn sample(extended: bool) -> impl Strategy<Value = (Sample, tools::Sample)> {
    (
        any::<bool>(),
        0..2u32,
        0..3u32,
        0..5u64,
        0..ESCAPE,
        1..20u64,
    )
        .prop_map(move |(hardware, cpu, tid, image, address, count)| {
            let (source, decoded_source) = match hardware {
                true => (
                    Source::hardware(7, 9),
                    tools::Source::Hardware {
                        cycles: 7,
                        cycles_per_us: 9,
                    },
                ),
                false => (Source::timer(5), tools::Source::Timer { nanoseconds: 5 }),
            };
            let (start, end, vdso) = (image << 12, image << 13, image == 4);
            let (image, decoded_image) = match image {
                0 => (Image::Kernel, tools::Image::Kernel),
                1 | 2 => (Image::File(image), tools::Image::File(image)),
                _ => (
                    Image::Anonymous { start, end, vdso },
                    tools::Image::Anonymous(extended.then_some(tools::Region { start, end, vdso })),
                ),
            };
            let task = Task {
                tid,
                tgid: tid / 2,
                executable: 0x80,
            };
            let decoded = tools::Sample {
                source: extended.then_some(decoded_source),
                cpu: cpu.into(),
                task: tools::Task {
                    tid: tid.into(),
                    tgid: task.tgid.into(),
                    executable: 0x80,
                },
                image: decoded_image,
                address,
                count,
                callee: None,
            };
            (
                Sample {
                    source,
                    cpu,
                    task,
                    image,
                    address,
                },
                decoded,
            )
        })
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
fn after_one_trace_each_sample_of_the_read_begins_another() {
    let (mut encoder, mut words) = (Encoder::default(), [0; 99]);
    assert!(encoder.begin_trace(&mut words, &FILE_SAMPLE));
    assert_eq!(words[..4], [ESCAPE, 8, ESCAPE, 2]);
    let start = encoder.length();
    assert!(encoder.add_caller(&mut words, &FILE_SAMPLE));
    encoder.announce_module();
    assert_eq!(encoder.write(&mut words, &FILE_SAMPLE, 2), 2);
    assert_eq!(
        words[start..encoder.length()],
        [0x1234, 0, ESCAPE, 6, ESCAPE, 8, 0x1234, 0, ESCAPE, 8, 0x1234, 0]
    );
}

#[test]
fn the_longest_record_is_as_long_as_it_is_said_to_be() {
    let (mut encoder, mut words) = (Encoder::default(), [0; LONGEST_RECORD]);
    encoder.extend();
    encoder.announce_module();
    let image = Image::Anonymous {
        start: 0,
        end: 1,
        vdso: false,
    };
    let sample = Sample {
        image,
        ..FILE_SAMPLE
    };
    assert!(encoder.begin_trace(&mut words, &sample));
    assert_eq!(encoder.length(), LONGEST_RECORD);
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
            encoder.extend();
        }
        for read in reads {
            let mut expected = Vec::new();
            for ((sample, decoded), callers) in read {
                if let Some(callers) = callers {
                    if encoder.begin_trace(&mut words, &sample) {
                        let mut last = tools::Sample { count: 1, ..decoded };
                        expected.push(Ok(last));
                        for (_, caller) in callers.iter().take_while(|(caller, _)| encoder.add_caller(&mut words, caller)) {
                            last = tools::Sample { count: 1, callee: Some((last.image, last.address)), ..*caller };
                            expected.push(Ok(last));
                        }
                    }
                    continue;
                }
                let fitted = encoder.write(&mut words, &sample, decoded.count as u32);
                let (count, times) = if extended { (fitted, fitted.min(1)) } else { (1, fitted) };
                expected.extend((0..times).map(|_| Ok(tools::Sample { count: count.into(), ..decoded })));
            }
            let bytes: Vec<u8> = words[..encoder.length()].iter().flat_map(|word| word.to_ne_bytes()).collect();
            prop_assert_eq!(tools::Decoder::new(&bytes).collect::<Vec<_>>(), expected);
            encoder.restart();
        }
    }
}
