// SPDX-License-Identifier: MIT OR Apache-2.0

//! opgprof.

use crate::lab::*;
use std::fs;

/// A histogram of the program from its first address, in s390x's byte order.
fn gmon(width: u64, bins: &[u16]) -> Vec<u8> {
    let mut bytes = [&b"gmon\0\0\0\x01"[..], &[0; 13]].concat();
    bytes.extend(0x1001000u64.to_be_bytes());
    bytes.extend((0x1001000 + width * bins.len() as u64).to_be_bytes());
    bytes.extend((bins.len() as u32).to_be_bytes());
    bytes.extend(b"\0\0\0\x01samples\0\0\0\0\0\0\0\x001");
    bytes.extend(bins.iter().flat_map(|bin| bin.to_be_bytes()));
    bytes
}

#[test]
fn the_file_has_a_histogram_and_the_arcs_within_the_image() {
    let lab = Lab::with_arcs();
    assert_eq!(lab.output("opgprof program"), "");
    let arc = [
        &[1][..],
        &0x1001004u64.to_be_bytes(),
        &0x100100cu64.to_be_bytes(),
        &[0, 0, 0, 60],
    ];
    assert_eq!(
        fs::read(lab.path("gmon.out")).unwrap(),
        [gmon(8, &[30, 15, 45]), arc.concat()].concat()
    );
}

#[test]
fn gprof_reads_it() {
    let lab = Lab::with_arcs();
    lab.add("program", "program", ALL, &[(CALL + 2, 25), (MIX, 75)]);
    lab.output("opgprof --output-filename other program");
    let flat = rows(&lab.binutil("gprof -b -p program other"));
    assert_eq!(
        flat[5..],
        [
            "75.00 75.00 75.00 60 1.25 1.25 leaf",
            "25.00 100.00 25.00 main"
        ]
    );
}

#[test]
fn a_threshold_empties_bins() {
    let lab = Lab::empty();
    lab.add("program", "program", ALL, &[(MAIN, 1), (LEAF + 2, 65535)]);
    lab.output("opgprof -t 1");
    assert_eq!(
        fs::read(lab.path("gmon.out")).unwrap(),
        gmon(2, &[0, 0, 0, 0, 0, 0, 0, u16::MAX])
    );
}

#[test]
fn gprof_gets_counts_that_are_too_large_for_one_record() {
    let lab = Lab::empty();
    let counts = [(MAIN, 7), (CALL + 2, 65536), (MIX, 3_000_000), (MIX + 4, 9)];
    lab.add("program", "program", ALL, &counts);
    let stem = lab.stem("program", "program");
    let path = format!(
        "{stem}/{{cg}}/{{root}}{}/{ALL}",
        lab.path("program").display()
    );
    let key = oprofile_store::arc_key(lab.text + CALL, lab.text + LEAF);
    lab.store(&path, lab.header("program"), [(key, 5_000_000_000)]);
    lab.output("opgprof program");
    let flat = rows(&lab.binutil("gprof -b -p program"));
    assert!(flat[5].contains(" 3000009.00 5000000000 "), "{flat:?}");
    assert!(flat[6].ends_with(" 65543.00 main"), "{flat:?}");

    lab.add("program", "program", ALL, &[(MAIN, (1 << 31) + 4)]);
    assert!(lab
        .run("opgprof program")
        .err
        .contains("5 samples do not fit"));
}

#[test]
fn it_takes_one_image_and_one_event() {
    let lab = Lab::new();
    lab.output("opgprof lib.so");
    let earlier = fs::read(lab.path("gmon.out")).unwrap();
    assert!(earlier.ends_with(b"1\0\x0a"));

    lab.add(
        "program",
        "program",
        "TIMER.100.0.all.all.all",
        &[(MAIN, 1)],
    );
    lab.refuses("opgprof program", "exactly one binary and one event");
    lab.refuses("opgprof -o none/gmon.out lib.so", "cannot write");
    lab.rename("lib.so", "gone");
    lab.refuses("opgprof lib.so", "--image-path");
    assert_eq!(fs::read(lab.path("gmon.out")).unwrap(), earlier);
}

#[test]
fn one_event_in_two_groups_is_two() {
    let lab = Lab::empty();
    for group in [1, 2] {
        let file = format!("CPU_CYCLES@{group}.20000.0.all.all.all");
        lab.add("program", "program", &file, &[(MAIN, 1)]);
    }
    lab.refuses("opgprof program", "event:CPU_CYCLES@2");
    lab.output("opgprof program event:CPU_CYCLES@2");
}
