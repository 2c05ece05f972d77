// SPDX-License-Identifier: MIT OR Apache-2.0

//! Both versions of the sample file in both byte orders, and what else lies among sample files.

use crate::lab::*;
use oprofile_store::{arc_key, Header};

/// 3 samples in `main` and 9 in `leaf` of a vmlinux, laid out without the library's help.
pub fn sample_file(version: u64, cpu_type: u64, is_big_endian: bool) -> Vec<u8> {
    let table = if version == 0x12 { 88 } else { 72 };
    let mut bytes = vec![0; table + 32 + 20 * 128];
    bytes[..4].copy_from_slice(b"DAE\n");
    let header = [
        (4, 4, version),
        (8, 4, cpu_type),
        (20, 4, 20000),
        (24, 4, 1),
        (32, 8, 1500f64.to_bits()),
    ];
    let sizes = [(table, 4, 128), (table + 4, 4, 4)];
    let nodes = [(1, MAIN, 3), (2, LEAF, 4), (3, LEAF, 5)]
        .into_iter()
        .flat_map(|(index, key, count)| {
            let node = table + 32 + 16 * index;
            [(node, 8, key), (node + 8, 4, count)]
        });
    for (offset, size, value) in header.into_iter().chain(sizes).chain(nodes) {
        let field = &mut bytes[offset..offset + size];
        field.copy_from_slice(&value.to_le_bytes()[..size]);
        if is_big_endian {
            field.reverse();
        }
    }
    bytes
}

#[test]
fn each_version_has_its_own_layout_and_cpu_numbers() {
    let lab = Lab::empty();
    for (version, cpu_type, cpu) in [
        (0x12, 73, "IBM System z10"),
        (0x12, 74, "IBM zEnterprise z196"),
        (0x12, 61, "OProfile CPU type 61"),
        (0x13, 61, "IBM System z10"),
        (0x13, 68, "IBM zEnterprise EC12"),
        (0x13, 80, "OProfile CPU type 80"),
    ] {
        for is_big_endian in [false, true] {
            let path = format!("{}/{ALL}", lab.stem("program", "program"));
            lab.write(&path, sample_file(version, cpu_type, is_big_endian));
            let rows = lab.rows("opreport -l");
            assert_eq!(rows[0], format!("CPU: {cpu}, speed 1500 MHz (estimated)"));
            assert_eq!(rows[3..], ["9 75.0000 leaf", "3 25.0000 main"]);
        }
    }
}

#[test]
fn every_tool_adds_up_files_of_all_four_kinds() {
    let lab = Lab::empty();
    for (cpu, (version, is_big_endian)) in
        [(0x12, false), (0x12, true), (0x13, false), (0x13, true)]
            .into_iter()
            .enumerate()
    {
        let path = format!("{}/TIMER.0.0.all.all.{cpu}", lab.stem("program", "program"));
        lab.write(&path, sample_file(version, 4, is_big_endian));
    }
    lab.run("oparchive -o out");
    assert_eq!(
        lab.rows("opreport -nl -m cpu archive:out"),
        ["36 75.0000 leaf", "12 25.0000 main"]
    );
    assert!(lab
        .output("opannotate -s -m cpu")
        .contains("    36 75.0000 :leaf() {"));
    lab.output("opgprof");
    assert!(lab.read("gmon.out").ends_with("\0\x0c\0\x24"));
}

/// The fixture was laid out from the description of the format, not by OProfile 1.x.
#[test]
fn format_0x13_stays_readable() {
    let lab = Lab::empty();
    let path = format!("{}/{ALL}", lab.stem("gone", "gone"));
    lab.write(&path, include_bytes!("../fixtures/0x13-big-endian"));
    let rows = rows(&lab.run("opreport -d").out);
    assert_eq!(rows[0], "CPU: IBM z13, speed 5000 MHz (estimated)");
    assert_eq!(rows[4..], ["00000010 7 58.3333", "00000020 5 41.6667"]);
}

#[test]
fn another_version_or_a_stray_file_is_named_and_the_rest_is_used() {
    let lab = Lab::new();
    lab.write(
        &format!("{}/{ALL}", lab.stem("old", "old")),
        sample_file(0x11, 4, true),
    );
    lab.write("session/samples/current/{root}/notes", "");
    for line in ["opreport", "opannotate -s", "oparchive -l", "opgprof"] {
        lab.refuses(line, "version 0x11 is not supported");
        lab.refuses(line, "notes\": not the name of a sample file");
    }
    assert_eq!(rows(&lab.run("opreport -nx").out), ["90 100.000 program"]);
    assert!(lab.path("gmon.out").exists());
}

#[test]
fn files_of_two_builds_are_added_and_only_one_gets_names() {
    let lab = Lab::empty();
    lab.add(
        "program",
        "program",
        "HWSAMPLING.20000.0.all.all.0",
        &[(MAIN, 3)],
    );
    let header = Header {
        mtime: 1,
        is_kernel: true,
        ..lab.header("program")
    };
    let path = format!(
        "{}/HWSAMPLING.20000.0.all.all.1",
        lab.stem("program", "program")
    );
    lab.store(&path, header, [(MAIN, 1)]);
    let outcome = lab.run("opreport -nl -m cpu");
    assert_eq!(
        rows(&outcome.out),
        ["3 75.0000 main", "1 25.0000 (no symbols)"]
    );
    assert!(outcome.err.contains("has changed"), "{outcome:?}");
}

#[test]
fn other_files_are_passed_over_but_no_program_is() {
    let lab = Lab::empty();
    lab.write("session/samples/current/extra", "");
    lab.write(&format!("{}/7.jo", lab.stem("program", "{anon:anon}")), "");
    let inside = "session/samples/current/program";
    lab.add(inside, inside, ALL, &[(MAIN, 2)]);
    assert_eq!(lab.rows("opreport -n"), ["2 100.000 program"]);
}

#[test]
fn a_damaged_image_never_costs_counts() {
    let lab = Lab::empty();
    let program = std::fs::read(lab.path("program")).unwrap();
    for length in [0, 20, 64, program.len() / 2, program.len() - 1] {
        lab.write("program", &program[..length]);
        lab.add("program", "program", ALL, &[(MAIN, 2)]);
        let outcome = lab.run("opreport -nlg");
        assert!(
            outcome.out.starts_with("2 ") && outcome.err.contains("gives no symbols"),
            "{outcome:?}"
        );
        assert_eq!(lab.run("opannotate -sa").status, Some(0));
        lab.refuses("opgprof", "gives no symbols");
    }
}

#[test]
fn generated_code_gets_the_names_that_opjitconv_has_stored() {
    let lab = Lab::empty();
    lab.binutil(
        "objcopy -g --change-section-address=.text=0x3ff00001000 --rename-section=.text=.text.1 \
         --redefine-sym=leaf=LA;run(I)V program.o",
    );
    let anonymous = lab.stem("program", "{anon:anon}");
    lab.rename("program.o", &format!("{anonymous}/7.jo"));
    for (start, offset, count) in [(0x3ff00000000, 0x1000, 1), (0x3ff00001000, 0, 2)] {
        let range = format!("7.{start:#x}.0x3ff00002000");
        let header = Header {
            anon_start: start,
            callee_anon_start: start,
            ..lab.header("none")
        };
        lab.store(
            &format!("{anonymous}/{range}/{ALL}"),
            header,
            [(offset + MIX, count)],
        );
        let arcs = format!("{anonymous}/{range}/{{cg}}/{{anon:anon}}/{range}/{ALL}");
        lab.store(
            &arcs,
            header,
            [(arc_key(offset + CALL, offset + LEAF), count)],
        );
    }
    lab.run("oparchive -o out");
    lab.rename("session", "gone");
    assert_eq!(
        lab.rows("opreport -nd archive:out"),
        [
            "000003ff0000100c 3 100.000 7.jo void A.run(int)",
            "000003ff00001010 3 100.000"
        ]
    );
    assert_eq!(
        lab.rows("opreport -nc archive:out")[1],
        "3 100.000 7.jo main"
    );
    assert!(lab
        .output("opannotate -a archive:out")
        .contains("3 100.000 : 3ff00001010:\taghi"));
}
