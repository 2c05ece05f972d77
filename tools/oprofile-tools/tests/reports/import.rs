// SPDX-License-Identifier: MIT OR Apache-2.0

//! opimport.

use crate::{formats::sample_file, lab::*};
use oprofile_store::{describe_abi, SampleFile, Version};
use std::fs;

const IS_BIG_ENDIAN: bool = cfg!(target_endian = "big");

/// With the file `input` of the other byte order, and its `abi`.
fn foreign(version: u64) -> Lab {
    let lab = Lab::empty();
    let native = describe_abi();
    let (layout, _) = native.split_once("little_endian").unwrap();
    let mut abi = format!("{layout}little_endian {}\n", u8::from(IS_BIG_ENDIAN));
    if version == 0x13 {
        abi = abi
            .replace("start 64", "start 56")
            .replace("start 72", "start 64")
            .replace("header 88", "header 72");
    }
    lab.write("abi", abi);
    lab.write("input", sample_file(version, 4, !IS_BIG_ENDIAN));
    lab
}

#[test]
fn a_file_gets_this_byte_order_and_keeps_its_version() {
    for version in [Version::V0x12, Version::V0x13] {
        let lab = foreign(version as u64);
        assert_eq!(lab.output("opimport -a abi -o new/output input"), "");
        let bytes = fs::read(lab.path("new/output")).unwrap();
        assert_eq!(
            bytes[..56],
            sample_file(version as u64, 4, IS_BIG_ENDIAN)[..56]
        );
        assert_eq!(
            SampleFile::decode(&bytes).unwrap().counts,
            [(MAIN, 3), (LEAF, 9)].into()
        );
    }
}

#[test]
fn it_adds_to_an_output_of_the_same_kind_only() {
    let lab = foreign(0x12);
    lab.write("output", "");
    for _ in 0..2 {
        lab.output("opimport --abi=abi --output output input");
    }
    let counts = SampleFile::read(&lab.path("output")).unwrap().counts;
    assert_eq!(counts, [(MAIN, 6), (LEAF, 18)].into());

    for (earlier, reason) in [
        (sample_file(0x13, 4, IS_BIG_ENDIAN), "another version"),
        ("diary".into(), "not a sample file"),
    ] {
        lab.write("output", &earlier);
        lab.refuses("opimport -a abi -o output input", reason);
        assert_eq!(fs::read(lab.path("output")).unwrap(), earlier);
    }
}

#[test]
fn this_machines_layout_needs_force() {
    let lab = Lab::empty();
    lab.write("abi", describe_abi());
    lab.write("input", sample_file(0x12, 4, IS_BIG_ENDIAN));
    lab.refuses("opimport -a abi -o output input", "identical to native");
    assert!(lab
        .run("opimport -fV -a abi -o output input")
        .err
        .contains("has 2 keys"));
    assert!(lab.path("output").exists());
}

#[test]
fn bad_input_is_named_and_writes_nothing() {
    let lab = foreign(0x12);
    lab.write("cut", &sample_file(0x12, 4, !IS_BIG_ENDIAN)[..200]);
    lab.write("short", "little_endian 0\n");
    for (words, reason) in [
        ("-o output input", "--abi"),
        ("-a abi input", "--output"),
        ("-a abi -o output", "INPUT"),
        ("-a abi -o output input cut", "unexpected argument"),
        ("-a none -o output input", "as the abi file"),
        (
            "-a program.s -o output input",
            "line 1 is not a name and a number",
        ),
        ("-a short -o output input", "the abi file has no"),
        ("-a abi -o output cut", "cut short"),
        ("-a abi -o output program", "not a sample file"),
        ("-a abi -o ./input input", "added to itself"),
        ("-a abi -o src input", "not a regular file"),
    ] {
        lab.refuses(&format!("opimport {words}"), reason);
    }
    assert_eq!(lab.output("opimport -a abi -o output 7.jo"), "");
    assert!(!lab.path("output").exists());
}
