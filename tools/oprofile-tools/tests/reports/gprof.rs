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
fn bins_saturate_and_a_threshold_empties_them() {
    let lab = Lab::empty();
    lab.add("program", "program", ALL, &[(MAIN, 1), (LEAF + 2, 70000)]);
    let outcome = lab.run("opgprof -t 1");
    assert!(
        outcome.err.contains("4465 samples do not fit"),
        "{outcome:?}"
    );
    assert_eq!(
        fs::read(lab.path("gmon.out")).unwrap(),
        gmon(2, &[0, 0, 0, 0, 0, 0, 0, u16::MAX])
    );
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
