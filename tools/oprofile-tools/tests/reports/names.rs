// SPDX-License-Identifier: MIT OR Apache-2.0

//! The names and addresses that reports show, and choosing functions by those names.

use crate::lab::*;
use oprofile_export::pprof::Profile;
use oprofile_store::Header;
use std::fs;

#[test]
fn folded_functions_show_as_such_in_every_format() {
    let lab = Lab::empty();
    lab.fold_twig_into_leaf();
    lab.add("program", "program", ALL, &[(LEAF, 3)]);
    let name = "(folded: leaf | twig)";
    for options in ["-l", "-c", "-lX", "--confidence"] {
        assert!(lab.output(&format!("opreport {options}")).contains(name));
    }
    for format in ["csv", "json", "html", "folded"] {
        let report = lab.output(&format!("opreport --format={format}"));
        assert!(report.contains(name), "{format}");
    }
    for options in ["-s", "-a"] {
        assert!(lab.output(&format!("opannotate {options}")).contains(name));
    }
    lab.output("opreport --format=pprof -o out");
    let profile = Profile::unpack(&fs::read(lab.path("out")).unwrap()).unwrap();
    assert!(profile.strings.iter().any(|text| text == name));
}

#[test]
fn code_without_a_name_has_its_real_addresses() {
    let lab = Lab::empty();
    lab.add("program", "program", ALL, &[(GAP, 3)]);
    assert_eq!(lab.rows("opreport -nd")[1], "01001016 3 100.000");
    assert!(lab
        .output("opreport -dX")
        .contains("vmaoffset=\"01001016\""));

    // The file loses its section headers too.
    let mut program = fs::read(lab.path("program")).unwrap();
    program[40..48].fill(0);
    program[60..64].fill(0);
    lab.write("program", program);
    lab.add("program", "program", ALL, &[(GAP, 3)]);
    assert_eq!(lab.rows("opreport -nd")[1], "01001016 3 100.000");

    let lab = Lab::empty();
    let stem = lab.stem("program", "{anon:anon}/7.0x3ff00000000.0x3ff00001000");
    let header = Header {
        anon_start: 0x3ff00000000,
        ..lab.header("none")
    };
    lab.store(&format!("{stem}/{ALL}"), header, [(0x10, 2)]);
    assert_eq!(lab.rows("opreport -nd")[1], "000003ff00000010 2 100.000");
}
